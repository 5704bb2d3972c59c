"""What is scored: pipelines at their settings, or the files that another program wrote."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from visword.errors import ImageError, NotFittedError, RecipeError, ViswordError
from visword.evaluation.cases import Case
from visword.hierarchies import Hierarchy
from visword.pipelines.hints import read_strokes
from visword.pipelines.segmentation import SegmentationPipeline
from visword.readers.images import ReadSettings, inspect_image, name_of, read_picture
from visword.readers.labels import read_segmentations, size_text
from visword.readers.matlab import level_name
from visword.readers.settings import DEFAULT_SETTINGS
from visword.segmentations import Segmentation

#: The setting of a recipe as it stands, or of results that have only one.
OWN = "as given"


class Attempt(NamedTuple):
    setting: str
    result: Any  #: an array, or a clip's stream; the same object as in the attempt before, if nothing has changed
    seconds: Sequence[float] = ()  #: to be added up once the result is used; none if no pipeline ran


class Contender(Protocol):
    @property
    def read(self) -> ReadSettings: ...

    def check(self, case: Case, shape: tuple[int, ...]) -> None:
        """Raise ImageError if the case cannot give results of the truth's shape."""

    def attempts(self, case: Case) -> Iterator[Attempt]:
        """One result for each setting, in the same order for every case."""


@dataclass(frozen=True)
class Pipelines:
    """`pipelines` are by setting, the recipe's own first. A hierarchy is also cut at the `levels`."""

    pipelines: dict[str, SegmentationPipeline]
    levels: Sequence[float]
    take: Callable[[Segmentation], np.ndarray]

    @property
    def read(self) -> ReadSettings:
        return self.pipelines[OWN].read.settings()

    def check(self, case: Case, shape: tuple[int, ...]) -> None:
        _check_image(case, self.read, shape)
        if case.hints.get("scribbles") is not None:
            read_strokes(case.hints["scribbles"], read_picture(case.image, self.read).pixels, case.hints.get("colors"))

    def attempts(self, case: Case) -> Iterator[Attempt]:
        done: dict[int, Attempt] = {}
        for setting, pipeline in self.pipelines.items():
            if id(pipeline) in done:
                yield done[id(pipeline)]._replace(setting=setting)
                continue
            start = time.perf_counter()
            found = segment_case(pipeline, case)
            attempt = Attempt(setting, self.take(found), [time.perf_counter() - start])
            done = done or {id(pipeline): attempt}  # only the recipe's own can come again
            yield attempt
            if found.hierarchy is not None:
                yield from self._cuts(found.hierarchy)

    def _cuts(self, hierarchy: Hierarchy) -> Iterator[Attempt]:
        previous = None
        for level in self.levels:
            groups = hierarchy.groups(level)
            if previous is None or not np.array_equal(groups, previous):
                previous, labels = groups, groups.take(hierarchy.leaves)
            yield Attempt(level_name(level), labels)


@dataclass(frozen=True)
class Results:
    levels: Sequence[float]
    read_one: Callable[[Any], np.ndarray] | None
    read: ReadSettings = DEFAULT_SETTINGS

    def check(self, case: Case, shape: tuple[int, ...]) -> None:
        if case.image is not None:
            _check_image(case, self.read, shape)
        first = next(iter(self._read(case, self.levels[:1]).values()))
        _check_shape(name_of(case.result), first.shape, case, shape)

    def attempts(self, case: Case) -> Iterator[Attempt]:
        for name, labels in self._read(case, self.levels).items():
            yield Attempt(name or OWN, labels)

    def _read(self, case: Case, levels: Sequence[float]) -> dict[str, np.ndarray]:
        return read_segmentations(case.result, levels) if self.read_one is None else {"": self.read_one(case.result)}


def segment_case(pipeline: SegmentationPipeline, case: Case) -> Segmentation:
    """A segmenter's refusal says which image it is about."""
    try:
        return pipeline.segment(case.image, **case.hints)
    except (ImageError, RecipeError, NotFittedError):
        raise
    except ViswordError as error:
        raise ImageError(case.name, str(error).rstrip(".")) from error


def _check_image(case: Case, read: ReadSettings, shape: tuple[int, ...]) -> None:
    _check_shape(name_of(case.image), inspect_image(case.image, read, thorough=True).size[::-1], case, shape)


def _check_shape(name: str, own: tuple[int, ...], case: Case, shape: tuple[int, ...]) -> None:
    if own != shape:
        truth = f"its truth, {case.truth}," if isinstance(case.truth, str) else "its truth"
        turned = "; one is turned, perhaps by an EXIF orientation that the other lacks" if own == shape[::-1] else ""
        raise ImageError(name, f"it is {size_text(own)} pixels, but {truth} is {size_text(shape)}{turned}")
