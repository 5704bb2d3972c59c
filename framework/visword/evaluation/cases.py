"""The images to score, each with its truth, checked before the long work."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from visword.errors import DataError, ImageError
from visword.parallel import parallel_map
from visword.progress import track
from visword.readers.companions import Companions
from visword.readers.images import Source
from visword.readers.listing import counted, find_images, some

_PROBLEMS_SHOWN = 5


class Case(NamedTuple):
    name: str
    image: Source | None
    truth: Any
    result: Any = None  #: what another program made of it


class Cases:
    """`truth` and `results` are folders, matched by name, or lists in the order of the images."""

    def __init__(self, images: Any, truth: Any, results: Any = None, *, skip_bad: bool = False) -> None:
        self.notes: list[str] = []
        self._skip_bad, self._problems = skip_bad, dict[str, str]()
        given = {"truth": truth} | ({} if results is None else {"result": results})
        folders = {role: Companions(place, role) for role, place in given.items() if _is_path(place)}
        leading = _listed(results if images is None else images, folders, are_results=images is None)
        names = [os.fspath(item) if _is_path(item) else f"image {i}" for i, item in enumerate(leading)]
        if images is None:
            given["result"] = leading
            folders.pop("result", None)
            if "truth" in folders and names == folders["truth"].paths:
                given["truth"] = leading  # the truth against itself, as a check
                del folders["truth"]
        columns = [
            self._matched(folders[role], names) if role in folders else _in_order(items, role, len(names))
            for role, items in given.items()
        ]
        rows = zip(names, [None] * len(names) if images is None else leading, *columns, strict=True)
        self.all = [Case(*row) for row in rows if row[0] not in self._problems]

    def check(self, inspect: Callable[[Case], Any]) -> list[Any]:
        """Keep the cases for which `inspect` raises no ImageError, and give its answers for them."""

        def attempt(case: Case) -> Any:
            try:
                return inspect(case)
            except ImageError as error:
                self._problems[case.name] = error.cause if error.name == case.name else str(error)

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
            raise DataError(f"{counted(len(lines), 'image')} cannot be scored:{shown}{advice}")
        self.notes.append(f"Left out {counted(len(lines), 'image')}:{shown}")
        return answers

    def _matched(self, folder: Companions, names: list[str]) -> list[str | None]:
        found, problems = folder.match(names)
        self._problems |= problems
        if unused := sorted(set(folder.without_originals()) - set(found.values()) - set(names)):
            self.notes.append(f"Not scored: {counted(len(unused), f'{folder.role} file')}, {some(unused)}.")
        return [found.get(name) for name in names]


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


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


def _in_order(items: Sequence[Any], role: str, count: int) -> Sequence[Any]:
    if len(items) != count:
        raise DataError(f"Expected one {role} for each image, but got {len(items)} for {counted(count, 'image')}.")
    return items
