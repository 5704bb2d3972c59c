"""Where a collection's files are. Paths are stored whole, with forward slashes, under the folders that were given."""

import os
import posixpath
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from visword.errors import DataError
from visword.indexes.database import Damage
from visword.outputs import AnyPath
from visword.readers.images import name_of
from visword.readers.listing import find_images


def stored(path: str | Path) -> bytes:
    return os.fsencode(os.fspath(path).replace(os.sep, "/"))


def restored(path: object) -> str:
    if not isinstance(path, bytes) or b"\0" in path:
        raise Damage("a path cannot be read")
    return os.fsdecode(path).replace("/", os.sep)


def below(folder: bytes) -> tuple[bytes, bytes]:
    """The bounds between which the stored paths in a folder sort: "0" follows the slash."""
    return folder.rstrip(b"/") + b"/", folder.rstrip(b"/") + b"0"


def folders_above(path: str) -> Iterator[str]:
    """From the nearest to the farthest."""
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def stamp_of(path: str) -> str:
    """While this stays the same, the file is taken to be unchanged. Once it differs, the file's digest decides."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class Moves:
    """The folders that have moved together with the index since it was last written."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._moves: dict[str, str] = {}
        (home,) = connection.execute("SELECT max(home) FROM about").fetchone()
        if restored(home) == str(folder):
            return
        for edition, root in connection.execute("SELECT edition, path FROM roots").fetchall():
            old = restored(root)
            way = posixpath.relpath(os.fsdecode(b"/" + root), os.fsdecode(b"/" + home))
            new = os.path.normpath(folder / way)
            query = "SELECT path, stamp FROM files WHERE edition = ? AND path > ? AND path < ? LIMIT 20"
            # A folder that merely has the same name does not hold the same files.
            for path, stamp in connection.execute(query, (edition, *below(root))).fetchall():
                with suppress(OSError):
                    if str(stamp).startswith(f"{os.path.getsize(_rebased(restored(path), old, new))} "):
                        self._moves[old] = new
                        break

    def __bool__(self) -> bool:
        return any(old != new for old, new in self._moves.items())

    def __call__(self, path: object) -> str:
        """Where a stored path is now."""
        found = restored(path)
        if self._moves:
            for old in (found, *folders_above(found)):
                if old in self._moves:
                    return _rebased(found, old, self._moves[old])
        return found


def _rebased(path: str, old: str, new: str) -> str:
    return os.path.normpath(os.path.join(new, path[len(old) :].lstrip(os.sep)))


def settled(path: AnyPath) -> str:
    """One spelling for each file. A link to a file keeps its own name."""
    if os.path.isdir(path):
        return os.path.realpath(path)
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)


def as_paths(images: AnyPath | Iterable[AnyPath]) -> list[str]:
    given = [images] if isinstance(images, str | os.PathLike) else list(images)
    for item in given:
        if not isinstance(item, str | os.PathLike) or not os.fspath(item):
            raise DataError(
                f"An index holds files, so it takes their paths or folders, not: {name_of(item) or repr('')}."
            )
    return [os.fspath(item) for item in given]


def find_files(images: AnyPath | Iterable[AnyPath]) -> tuple[list[str], dict[str, bool]]:
    """The image files, and their roots: the folders whose absence means a missing disk rather than deleted files.

    Those that were given are watched. The others are the folders of single files, links and mount points.
    """
    given = [settled(path) for path in as_paths(images)]
    paths = find_images(given)
    watched = {path for path in given if os.path.isdir(path)}
    roots = {os.path.dirname(path) for path in given if path not in watched}
    return paths, {root: root in watched for root in sorted(roots | watched | other_disks(paths, watched))}


def other_disks(paths: Iterable[str], watched: set[str]) -> set[str]:
    """The links and mount points on the way from the watched folders to these files."""
    folders = {folder for parent in set(map(os.path.dirname, paths)) for folder in (parent, *folders_above(parent))}
    inner = (folder for folder in folders if not watched.isdisjoint(folders_above(folder)))
    return {folder for folder in inner if os.path.islink(folder) or os.path.ismount(folder)}
