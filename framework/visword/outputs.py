"""Writing results: checked before the long work, and whole or not at all."""

import csv
import os
import re
import secrets
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from visword.errors import ViswordError

AnyPath = str | os.PathLike[str]

REPORT_MARK = '<meta name="generator" content="visword">'
RECIPE_MARK = "# Tuned by visword"
PICTURE_MARK = "drawn by visword"

PREDICTION_COLUMNS = ("path", "label", "score", "unusual")
GROUP_COLUMNS = ("group", "label", "score", "unusual", "images", "agreeing")
PROBABILITY_PREFIX = "p_"  # then the class, in the columns that follow either
SPLIT_COLUMNS = ("split", "part", "path", "label", "group")
REGION_COLUMNS = ("label", "area", "x0", "y0", "x1", "y1", "x", "y", "red", "green", "blue")
SCORE_COLUMNS = ("setting", "path")  # then the measures
OUTLINE_COLUMNS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
SEARCH_COLUMNS = ("query", "rank", "path", "score", "verified", "inliers", "page", "mirrored", *OUTLINE_COLUMNS)
DUPLICATE_COLUMNS = ("group", "path", "page", "width", "height", "identical_to")
RESULT_COLUMNS = ("setting", "split", "path", "label", "predicted", "correct")

INDEX_DATABASE, INDEX_LOCK = "visword-index.sqlite", "visword-index.lock"
#: The models and the inverted lists in an index's folder.
INDEX_PART = r"visword-index\.[0-9a-f]{16}\.(?:vw|lists)"
TEMPORARY = r"\.visword-[0-9a-f]{12}\.part"
_REPLACED = "replaced"  # in a scratch folder

#: Temporary files being written now.
_unfinished: set[Path] = set()


def _starts(pattern: str, size: int = 500) -> Callable[[Path], bool]:
    def test(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern.encode(), file.read(size), re.DOTALL))

    return test


def _table(columns: Sequence[str]) -> Callable[[Path], bool]:
    # Saved again from a spreadsheet, a table has other line ends or a byte order mark, and is the user's.
    return _starts(",".join(columns) + "\n")


def _is_predictions(path: Path) -> bool:
    # A column that the user added, after however many classes, makes the table theirs.
    own = "|".join(",".join(columns) for columns in (PREDICTION_COLUMNS, PREDICTION_COLUMNS[:3], GROUP_COLUMNS))
    probability = f'{PROBABILITY_PREFIX}[^,"\r\n]*|"{PROBABILITY_PREFIX}(?:[^"]|"")*"'
    return _starts(f"(?:{own})(?:,(?:{probability}))*\n", 1 << 20)(path)


def _archive(mark: bytes) -> Callable[[Path], bool]:
    def test(path: Path) -> bool:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return archive.comment == mark
        return False

    return test


def _is_video(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(PICTURE_MARK), 0))
        return file.read() == PICTURE_MARK.encode()


MODEL_MARK, VECTORS_MARK = b"visword model", b"visword vectors"

#: How an earlier result of each kind is recognised.
_IS_KIND = {
    "model": _archive(MODEL_MARK),
    "set of vectors": _archive(VECTORS_MARK),
    "table of predictions": _is_predictions,
    "table of splits": _table(SPLIT_COLUMNS),
    "table of results": _table(RESULT_COLUMNS),
    "tuned recipe": _starts(RECIPE_MARK),
    "table of scores": _table([*SCORE_COLUMNS, r"(?:covering|error|sad|accuracy|mean_iou|map),[\w,]+"]),
    "table of hits": _table(SEARCH_COLUMNS),
    "table of duplicates": _table(DUPLICATE_COLUMNS),
    "table of regions": _table(REGION_COLUMNS),
    "picture": _starts(f".*{PICTURE_MARK}"),
    "video": _is_video,
    "report": _starts(f".*{re.escape(REPORT_MARK)}"),
}


def is_result(path: AnyPath, kind: str) -> bool:
    """Whether a file is an earlier result of this kind."""
    return os.path.isfile(path) and _IS_KIND[kind](Path(path))


def is_index(path: AnyPath) -> bool:
    """It goes by the name alone: to open and close the database would drop this process's locks on it."""
    return os.path.isfile(os.path.join(path, INDEX_DATABASE))


def check_output(path: AnyPath, kind: str, *, inputs: Iterable[AnyPath] = (), force: bool = False) -> None:
    """Refuse a path that cannot be written, or whose file is an input or not an earlier result of this kind."""
    target = Path(os.path.realpath(path))
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        raise ViswordError(f"{path} is not an ordinary file, so the {kind} cannot replace it.")
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise ViswordError(f"{path} is a folder. Give the name of a file for the {kind}.")
    if target.name.lower().startswith("visword-index.") and is_index(target.parent):
        raise ViswordError(f"{path} is part of an index. Choose another name.")
    folder = next(parent for parent in target.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ViswordError(f"{path} cannot be written: {folder} is not a writable folder.")
    if force or not target.exists():
        return
    status = target.stat()
    if any(_is_same(status, source) for source in inputs):
        raise ViswordError(f"{path} is one of the inputs. Choose another name, or replace it with --force.")
    if status.st_size and not is_result(target, kind):
        raise ViswordError(
            f"{path} exists and is not a {kind} from visword. Choose another name, or replace it with --force."
        )


def _is_same(status: os.stat_result, path: AnyPath) -> bool:
    try:
        return os.path.samestat(status, os.stat(path))
    except (OSError, ValueError):
        return False


@contextmanager
def writing(path: AnyPath, *, text: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` once the block ends well, and vanishes otherwise."""
    target = Path(os.path.realpath(path))
    if not any(re.fullmatch(TEMPORARY, name) for name in target.parts):  # a discarded scratch folder stays gone
        target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".visword-{secrets.token_hex(6)}.part")
    options: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""} if text else {}
    _unfinished.add(temporary)
    try:
        with open(temporary, "x" if text else "xb", **options) as file:
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)


@contextmanager
def scratch_folder(path: AnyPath) -> Iterator[Path]:
    """A hidden folder beside `path`, which vanishes with what is left in it."""
    folder = Path(os.path.realpath(path)).with_name(f".visword-{secrets.token_hex(6)}.part")
    _unfinished.add(folder)
    try:
        folder.mkdir(parents=True)
        yield folder
    finally:
        _put_back(folder)
        shutil.rmtree(folder, ignore_errors=True)
        _unfinished.discard(folder)


def replace_folder(new: Path, path: AnyPath) -> None:
    """Put a folder from within a scratch folder in the place of `path`. The old one vanishes with the scratch."""
    target = Path(os.path.realpath(path))
    if target.exists():
        (new.parent / _REPLACED).mkdir()
        target.rename(new.parent / _REPLACED / target.name)
    new.rename(target)


def _put_back(scratch: Path) -> None:
    """Undo a replacement that was interrupted between its two moves."""
    for old in scratch.glob(f"{_REPLACED}/*"):
        if not (target := scratch.with_name(old.name)).exists():
            old.rename(target)


def discard_unfinished() -> None:
    """Remove the temporary files, for a process that is about to end abruptly."""
    for temporary in list(_unfinished):
        with suppress(OSError):
            if temporary.is_dir():
                _put_back(temporary)
                # Under another name, threads that still write cannot add to it.
                shutil.rmtree(temporary.rename(temporary.with_suffix(".gone")))
            else:
                temporary.unlink()


def write_table(
    file: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]], visible: Callable[[str], str] = str
) -> None:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(columns)
    for row in rows:
        table.writerow([visible(_spreadsheet_text(cell)) if isinstance(cell, str) else cell for cell in row])


def _spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = re.match(r"\s*[=+\-@]", text) and not re.fullmatch(r"[+-]+|[+-][0-9.]+", text)
    return f"'{text}" if risky else text
