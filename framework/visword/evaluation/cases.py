"""The images to score, each with its truth, checked before the long work."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from visword.errors import DataError, ImageError
from visword.parallel import parallel_map
from visword.pipelines.hint_files import HintFiles
from visword.pipelines.hints import Hints, read_hints
from visword.progress import track
from visword.readers.companions import Companions
from visword.readers.listing import counted, find_images, some

_PROBLEMS_SHOWN = 5
_RESULT_ENDING = re.compile(r"\.(labels|alpha)(?=\.\w+$)")


class Case(NamedTuple):
    name: str
    image: Any  #: a file or an array, or a Clip; None beside finished results
    truth: Any
    result: Any = None  #: what another program made of it
    hints: Mapping[str, Any] = MappingProxyType({})  #: as `segment` takes them

    def scored_area(self, shape: tuple[int, ...]) -> Hints:
        """Its box and its trimap, for truth of this shape."""
        blank = np.broadcast_to(np.uint8(0), shape)
        return read_hints(blank, self.hints.get("box"), trimap=self.hints.get("trimap"))


class Cases:
    """What is scored, and what is left out and why."""

    unit = "image"

    def __init__(self, skip_bad: bool) -> None:
        self.all: list[Case] = []
        self.notes: list[str] = []
        self._skip_bad, self._problems = skip_bad, dict[str, str]()

    def check(self, inspect: Callable[[Case], Any]) -> list[Any]:
        """Keep the cases for which `inspect` finds no fault, and give its answers for them."""

        def attempt(case: Case) -> Any:
            try:
                return inspect(case)
            except ImageError as error:
                self._problems[case.name] = error.cause if error.name == case.name else str(error)
            except DataError as error:
                self._problems[case.name] = str(error)

        answers = list(track(parallel_map(attempt, self.all), len(self.all), "Checking"))
        answers = [answer for case, answer in zip(self.all, answers, strict=True) if case.name not in self._problems]
        self.all = [case for case in self.all if case.name not in self._problems]
        if not self._problems:
            return answers
        lines = [f"{name}: {problem}" for name, problem in sorted(self._problems.items())]
        shown = "".join(f"\n  {line}" for line in lines[:_PROBLEMS_SHOWN])
        shown += f"\n  and {len(lines) - _PROBLEMS_SHOWN} more" if len(lines) > _PROBLEMS_SHOWN else ""
        if not (self._skip_bad and self.all):
            advice = f"\nTo score the other {len(self.all)}, add --skip-bad." if self.all else ""
            raise DataError(f"{counted(len(lines), self.unit)} cannot be scored:{shown}{advice}")
        self.notes.append(f"Left out {counted(len(lines), self.unit)}:{shown}")
        self._problems.clear()
        return answers


class ImageCases(Cases):
    """`truth` and `results` are folders, matched by name, or lists in the order of the images.

    Of x.labels.png and x.alpha.png, `mattes` chooses the second.
    """

    def __init__(
        self, images: Any, truth: Any, results: Any, hints: Mapping[str, Any], *, skip_bad: bool, mattes: bool = False
    ) -> None:
        super().__init__(skip_bad)
        given = {"truth": truth} | ({} if results is None else {"result": results})
        folders = {role: Companions(place, role, mattes=mattes) for role, place in given.items() if _is_path(place)}
        leading = _listed(results if images is None else images, folders, are_results=images is None)
        named = {name: os.fspath(hint) for name, hint in hints.items() if _is_path(hint) and name != "colors"}
        files, direct = HintFiles(**named), {name: hint for name, hint in hints.items() if name not in named}
        if direct["colors"] is not None and hints["scribbles"] is None:
            raise DataError("--colors names the colours of scribbles. Give those too, with --scribbles.")
        if images is not None and "truth" in folders:
            leading = files.images_among(leading)
        names = [os.fspath(item) if _is_path(item) else f"image {i}" for i, item in enumerate(leading)]
        if images is None:
            given["result"] = leading
            folders.pop("result", None)
            if "truth" in folders and names == folders["truth"].paths:
                given["truth"] = leading  # the truth against itself, as a check
                del folders["truth"]
        columns = [
            self._matched(folders[role], names) if role in folders else in_order(items, role, len(names))
            for role, items in given.items()
        ]
        rows = zip(names, [None] * len(names) if images is None else leading, *columns, strict=True)
        originals = {name: name if images is not None else _RESULT_ENDING.sub("", name) for name in names}
        matched, problems = files.match(list(originals.values()))
        self._problems = {name: problems[key] for name, key in originals.items() if key in problems} | self._problems
        for i, row in enumerate(rows):
            if row[0] not in self._problems:
                own = {name: _own_hint(name, hint, i, len(names)) for name, hint in direct.items() if hint is not None}
                self.all.append(Case(*row)._replace(hints=matched[originals[row[0]]] | own))

    def _matched(self, folder: Companions, names: list[str]) -> list[str | None]:
        found, problems = folder.match(names)
        self._problems |= problems
        if unused := sorted(set(folder.without_originals()) - set(found.values()) - set(names)):
            self.notes.append(f"Not scored: {counted(len(unused), f'{folder.role} file')}, {some(unused)}.")
        return [found.get(name) for name in names]


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _own_hint(name: str, hint: Any, index: int, count: int) -> Any:
    """A list has one for each image, unless it is one of colours or of a box's numbers."""
    if name == "colors" or not isinstance(hint, list | tuple) or (name == "box" and all(map(np.isscalar, hint))):
        return hint
    return in_order(hint, name, count)[index]


def _listed(items: Any, folders: dict[str, Companions], *, are_results: bool) -> list[Any]:
    """The images, or without them the results."""
    if isinstance(items, np.ndarray):
        raise DataError("Expected a list of images. For a single one, write [image].")
    items = [items] if _is_path(items) else list(items)
    if not items:
        raise DataError("There are no images to score.")
    if not all(map(_is_path, items)):
        if "truth" in folders:
            raise DataError("Arrays have no names to match in a folder. Give the truth as a list, in their order.")
        return items
    if are_results:
        items = folders["result"].without_originals() if "result" in folders else list(map(os.fspath, items))
        return (folders["truth"].outside(items) if "truth" in folders else items) or items
    if folders or any(map(os.path.isdir, items)):
        items = find_images(items)
    for folder in folders.values():
        items = folder.images_among(items) or items
    return items


def in_order(items: Sequence[Any], role: str, count: int, unit: str = "image") -> Sequence[Any]:
    if len(items) != count:
        raise DataError(f"Expected one {role} for each {unit}, but got {len(items)} for {counted(count, unit)}.")
    return items
