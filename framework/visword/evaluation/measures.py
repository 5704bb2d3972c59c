"""Sets of measures. An image gives counts that add up over images, and a measure is a function of counts."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from visword.errors import DataError
from visword.evaluation.cases import Case
from visword.pipelines.hints import Hints
from visword.readers.labels import size_text
from visword.segmentations import Segmentation


class Measure(NamedTuple):
    key: str
    title: str
    value: Callable[[np.ndarray], np.ndarray]  #: from counts, which lie along the last axis
    lower_is_better: bool = False
    follows: str | None = None  #: the measure that chooses its best setting, if it is not one to optimise
    digits: int = 4
    of_class: int | None = None  #: such measures are listed apart

    def text(self, value: float) -> str:
        return "–" if np.isnan(value) else f"{value:.{self.digits}f}"


class MeasureSet(NamedTuple):
    """The first measure ranks the images in a report."""

    name: str
    measures: Sequence[Measure]
    read_truth: Callable[[Case], Sequence[Any]]  #: each person's answer
    counter: Callable[[Sequence[Any], Hints], Callable[[Any], np.ndarray]]  #: truth, hints → (result → counts)
    legend: str
    take: Callable[[Segmentation], np.ndarray] = attrgetter("labels")  #: what is scored of a pipeline's result
    read_result: Callable[[Any], np.ndarray] | None = None  #: None if a file may hold several

    def values(self, counts: np.ndarray) -> dict[str, float]:
        return {measure.key: float(measure.value(counts)) for measure in self.measures}

    def merit(self, measure: Measure, counts: np.ndarray) -> np.ndarray:
        """Larger where the counts are better for this measure."""
        leader = next(other for other in self.measures if other.key == (measure.follows or measure.key))
        return -leader.value(counts) if leader.lower_is_better else leader.value(counts)


def ratio(part: int, whole: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda counts: counts[..., part] / np.maximum(counts[..., whole], 1)


def averaged(values: Mapping[str, float]) -> np.ndarray:
    """The counts for measures that are means over images: 1, then the values."""
    return np.array([1, *values.values()], float)


def check_shape(what: str, shape: tuple[int, ...], true: tuple[int, ...]) -> None:
    if shape[:2] != true[:2]:
        raise DataError(f"The {what} {size_text(shape)}, but the truth is {size_text(true)}.")
