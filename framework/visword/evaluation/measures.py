"""Sets of measures. An image gives counts that add up over images, and a measure is a function of counts."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Measure(NamedTuple):
    key: str
    title: str
    value: Callable[[np.ndarray], np.ndarray]  #: from counts, which lie along the last axis
    lower_is_better: bool = False
    follows: str | None = None  #: the measure that chooses its best setting, if it is not one to optimise
    digits: int = 4

    def text(self, value: float) -> str:
        return f"{value:.{self.digits}f}"


class MeasureSet(NamedTuple):
    """The first measure ranks the images in a report."""

    measures: Sequence[Measure]
    read_truth: Callable[[Any], Sequence[np.ndarray]]  #: from a file or arrays to each person's answer
    counter: Callable[[Sequence[np.ndarray]], Callable[[np.ndarray], np.ndarray]]  #: truth → (result → counts)
    legend: str

    def values(self, counts: np.ndarray) -> dict[str, float]:
        return {measure.key: float(measure.value(counts)) for measure in self.measures}

    def merit(self, measure: Measure, counts: np.ndarray) -> np.ndarray:
        """Larger where the counts are better for this measure."""
        leader = next(other for other in self.measures if other.key == (measure.follows or measure.key))
        return -leader.value(counts) if leader.lower_is_better else leader.value(counts)
