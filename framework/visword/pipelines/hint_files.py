"""The hints of many images: one for all, a folder matched by name, or a table of boxes."""

import operator
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from visword.errors import DataError, ViswordError, warn
from visword.pipelines.region_files import is_earlier_result
from visword.readers.boxes import ListedBox, parse_box, read_boxes
from visword.readers.companions import Companions
from visword.readers.listing import counted, some

_Matches = tuple[dict[str, Any], dict[str, str]]
_NAMED_AS_HINT = re.compile(r"[._-](scribbles|trimap)\.\w+$", re.IGNORECASE)


@dataclass
class HintFiles:
    """The options as they were typed."""

    box: str | None = None
    scribbles: str | None = None
    trimap: str | None = None
    colors: str | None = None

    def images_among(self, paths: Sequence[str]) -> list[str]:
        """The paths that are not hints, for folders that hold both."""
        kept = list(paths)
        for files in self._companions():
            if files.paths == [files.place] or not (kept := [p for p in kept if not _NAMED_AS_HINT.search(p)]):
                kept = files.outside(kept)
            else:
                kept = files.images_among(kept)
        if paths and not kept:
            raise DataError("These images are all hints. Give the originals too.")
        return kept

    def match(self, paths: Sequence[str]) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
        """The keywords of `segment` for each image that has a hint, or needs none; and for the others the problem."""
        common = {}
        if self.colors is not None:
            from visword.readers.scribbles import parse_colors

            if self.scribbles is None:
                raise ViswordError("--colors names the colours of scribbles. Give those too, with --scribbles.")
            common["colors"] = parse_colors(self.colors)
        kinds = {files.role: _match_files(files, paths) for files in self._companions()}
        if self.box is not None:
            kinds["box"] = _match_boxes(self.box, paths)
        hints, problems = {}, {}
        for path in paths:
            own = {kind: found[path] for kind, (found, _) in kinds.items() if path in found}
            if own or not kinds:
                hints[path] = own | common
            else:
                problems[path] = "; ".join(lacking[path] for _, lacking in kinds.values())
        for kind, (_, lacking) in kinds.items():
            if without := [path for path in hints if path in lacking]:
                warn(f"No {kind} for {counted(len(without), 'image')}, as for {without[0]}: {lacking[without[0]]}.")
        return hints, problems

    def files(self) -> set[str]:
        """The real paths of all the hints' files."""
        return {os.path.realpath(path) for files in self._companions() for path in files.paths}

    def _companions(self) -> list[Companions]:
        found = [
            Companions(place, role) for role in ("scribbles", "trimap") if (place := getattr(self, role)) is not None
        ]
        for files in found:
            if os.path.isdir(files.place):
                files.paths = [path for path in files.paths if not is_earlier_result(path)]
        return found


def _match_files(files: Companions, paths: Sequence[str]) -> _Matches:
    """A single file is for the image of its name, or else for them all."""
    found, problems = files.match(paths)
    return (dict.fromkeys(paths, files.place), {}) if not found and files.paths == [files.place] else (found, problems)


def _match_boxes(box: str, paths: Sequence[str]) -> _Matches:
    if not (os.path.exists(box) or box.lower().endswith((".csv", ".tsv", ".txt"))):
        return dict.fromkeys(paths, parse_box(box)), {}
    rows = defaultdict(list)
    for row in read_boxes(box):
        rows[_parts(row.name)[-1]].append(row)
    best, problems = {}, {}
    for path in paths:
        fits = _rows_for(path, rows, os.path.dirname(box))
        if not fits:
            problems[path] = f"{box} has no box for it"
        elif len({row.box for row in fits}) > 1:
            problems[path] = (
                f"{box} has several boxes for it, on {some([f'line {row.line}' for row in fits])}; keep one"
            )
        else:
            best[path] = fits[0]
    claims = Counter(best.values())
    for path, row in best.items():
        if claims[row] > 1:
            problems[path] = f"{box}, line {row.line}: {row.name} could be several images; give folders and endings"
    return {path: row.box for path, row in best.items() if path not in problems}, problems


def _rows_for(path: str, rows: dict[str, list[ListedBox]], folder: str) -> list[ListedBox]:
    """Those that name the image best: by its whole path from the table's folder, by most folders, with its ending."""
    *folders, name = whole = _parts(os.path.abspath(path))

    def fit(row: ListedBox) -> tuple[bool, int, bool]:
        *others, last = _parts(row.name)
        agreeing = sum(takewhile(bool, map(operator.eq, folders[::-1], others[::-1])))
        return _parts(os.path.abspath(os.path.join(folder, row.name))) == whole, agreeing, last == name

    named = [row for key in {name, os.path.splitext(name)[0]} for row in rows.get(key, ())]
    top = max(map(fit, named), default=None)
    return sorted(row for row in named if fit(row) == top)


def _parts(path: str) -> tuple[str, ...]:
    return PurePath(unicodedata.normalize("NFC", path).casefold()).parts or ("",)
