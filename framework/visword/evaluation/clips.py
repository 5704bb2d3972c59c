"""Clips to score, each with the truth of its frames, and their results as streams."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from visword.errors import DataError
from visword.evaluation.cases import Case, Cases, in_order
from visword.evaluation.contenders import OWN, Attempt, Pipelines
from visword.evaluation.measures import check_shape
from visword.pipelines.clip_files import find_clips
from visword.pipelines.clips import segment_clip
from visword.readers.clips import Clip, frame_files
from visword.readers.labels import read_labels
from visword.readers.listing import Lister, counted
from visword.readers.settings import DEFAULT_SETTINGS, ReadSettings
from visword.segmentations import Segmentation

# About as many frames of a clip are in memory at once.
_FRAMES_HELD = 32


class ClipTruth(NamedTuple):
    frames: list[Any]  #: for each frame a file, an array or None
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return _FRAMES_HELD * self.shape[0] * self.shape[1]


class ClipCases(Cases):
    """`truth` and `results` are each one clip's folder, a folder with one for each clip, or a list in their order."""

    unit = "clip"

    def __init__(self, clips: Any, truth: Any, results: Any, read: ReadSettings, *, skip_bad: bool) -> None:
        super().__init__(skip_bad)
        leading = _listed(results, _result_folders) if clips is None else _listed(clips, find_clips)
        names = [each if isinstance(each, str) else f"clip {i}" for i, each in enumerate(leading)]
        sources, truths = [None] * len(names) if clips is None else leading, _own(truth, names, "truth")
        found = leading if clips is None else [None] * len(names) if results is None else _own(results, names, "result")
        self.all = list(map(Case, names, sources, truths, found))
        self.all = self.check(lambda case: self._opened(case, read))

    def _opened(self, case: Case, read: ReadSettings) -> Case:
        clip = None if case.image is None else Clip(case.image, read)
        results = None if case.result is None else _frames(case.result)
        shapes = [read_labels(each).shape for each in results or ()] if clip is None else [f.shape[:2] for f in clip]
        if results is not None and len(results) != len(shapes):
            raise DataError(f"it has {counted(len(shapes), 'frame')}, but its results have {len(results)}")
        truth = _frames(case.truth)
        if isinstance(case.truth, str | os.PathLike):
            named: Any = results if clip is None else clip.frames
            truth = self._placed(truth, [] if named is None else named, len(shapes), case)
        given = [each for each in in_order(truth, "truth", len(shapes), "frame") if each is not None]
        if not shapes or not sum(self._has_labels(each, shapes[0]) for each in given):
            raise DataError("its truth labels no pixel: 0 means unlabelled")
        if len(given) < len(truth):
            self.notes.append(f"{case.name} has truth for {len(given)} of its {len(truth)} frames.")
        return case._replace(image=clip, truth=ClipTruth(truth, shapes[0]), result=results)

    @staticmethod
    def _has_labels(source: Any, shape: tuple[int, ...]) -> bool:
        true = read_labels(source)
        check_shape("frames are", shape, true.shape)
        return bool(true.any())

    def _placed(self, files: list[str], frames: Sequence[Any], length: int, case: Case) -> list[str | None]:
        """The files at their frames: by name, else in order if there is one for each, else by their numbers."""
        by_name = {_stem(frame): i for i, frame in enumerate(frames) if isinstance(frame, str | os.PathLike)}
        places = [by_name.get(_stem(file), -1) for file in files]
        if min(places) < 0 and len(files) == length:
            return list(files)
        if min(places) < 0:
            places = [int([-1, *re.findall("[0-9]+", _stem(file))][-1]) for file in files]
            self.notes.append(f"The numbers of the files in {case.truth} are taken to count the frames from 0.")
        elif case.image is None and len(files) < length:
            self.notes.append("The truth is matched to the results' names. If it has the frames' names, give the clip.")
        if len(set(places)) < len(files) or min(places) < 0 or max(places) >= length:
            raise DataError(
                f"the {counted(len(files), 'file')} in {case.truth} do not fit its {counted(length, 'frame')}; "
                "give one for each, or name each like its frame or by the frame's number from 0"
            )
        return list(map(dict(zip(places, files, strict=True)).get, range(length)))


@dataclass(frozen=True)
class ClipPipelines(Pipelines):
    def check(self, case: Case, shape: tuple[int, ...]) -> None:
        """ClipCases has read the frames."""

    def attempts(self, case: Case) -> Iterator[Attempt]:
        for setting, pipeline in self.pipelines.items():
            seconds: list[float] = []
            yield Attempt(setting, _timed(segment_clip(pipeline, case.image), seconds), seconds)


@dataclass(frozen=True)
class ClipResults:
    read: ReadSettings = DEFAULT_SETTINGS

    def check(self, case: Case, shape: tuple[int, ...]) -> None:
        check_shape("results are", read_labels(case.result[0]).shape, shape)

    def attempts(self, case: Case) -> Iterator[Attempt]:
        pairs = zip(case.result, repeat(None) if case.image is None else case.image, strict=False)
        yield Attempt(OWN, (Segmentation(read_labels(labels), image=frame) for labels, frame in pairs))


def _timed(results: Iterator[Segmentation], seconds: list[float]) -> Iterator[Segmentation]:
    start = time.perf_counter()
    for found in results:
        seconds.append(time.perf_counter() - start)
        yield found
        start = time.perf_counter()


def _listed(items: Any, find: Any) -> list[Any]:
    if isinstance(items, np.ndarray):
        raise DataError("Expected a list of clips. For a single one, write [clip].")
    items = [items] if isinstance(items, str | os.PathLike) else list(items)
    if not items:
        raise DataError("There are no clips to score.")
    return find(items) if all(isinstance(item, str | os.PathLike) for item in items) else items


def _result_folders(folders: list[Any]) -> list[str]:
    """Each folder of label images, and of the others their subfolders."""
    listed = [(os.fspath(folder), *Lister().entries(os.fspath(folder))) for folder in folders]
    return [
        each
        for folder, images, inner in listed
        for each in ([folder] if images or not inner else [os.path.join(folder, name) for name in inner])
    ]


def _own(place: Any, names: list[str], role: str) -> Sequence[Any]:
    """For each clip, what `place` holds under its name. A single clip may have all of it."""
    if not isinstance(place, str | os.PathLike):
        return in_order(place, role, len(names), "clip")
    if not os.path.isdir(place):
        raise DataError(f"{place}: expected a folder with the {role} of each frame as a label image.")
    paths = [Path(os.path.abspath(name)) for name in names]
    folders = [os.path.join(place, path.name if path.is_dir() else path.stem) for path in paths]
    if len(set(folders)) < len(folders):
        raise DataError(f"Several clips have one name, and would share their {role}. Score them one by one.")
    return [os.fspath(place)] if len(folders) == 1 and not os.path.isdir(folders[0]) else folders


def _frames(source: Any) -> list[Any]:
    return list(frame_files(os.fspath(source)) if isinstance(source, str | os.PathLike) else source)


def _stem(path: str | os.PathLike) -> str:
    return Path(path).stem.removesuffix(".labels")
