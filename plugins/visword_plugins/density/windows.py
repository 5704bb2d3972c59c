"""The weighted mean of the points around a place. Lengths are in bandwidths.

A window weighs a point at distance r by 1 up to r = 1 (flat), or by exp(−r² / 2) (normal).
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from visword import parallel_blocks
from visword_plugins.density.balls import RIM, BallSums

_TREE_WIDTH = 10  # in more dimensions a tree rules out too little to beat a matrix product
_PLACES, _POINTS = 128, 1024  # the weights of such a tile stay in the cache


class Window(ABC):
    #: The step at which a climb stops, by default.
    tolerance: ClassVar[float]
    #: Climbs that come this near to each other go on as one.
    grain: ClassVar[float]
    #: How far a stopped point is moved to see whether it returns.
    nudge: ClassVar[float]

    def __init__(self, points: np.ndarray) -> None:
        self._counted = np.column_stack([points, np.ones(len(points))])
        self._squared = np.column_stack([points, -0.5 * np.square(points).sum(axis=1)])

    @property
    def cost(self) -> int:
        """About how many multiplications a mean takes."""
        return len(self._counted) * (2 * self._counted.shape[1] + 50)

    def means(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean in the window at each place, and the weight in it. An empty window stays where it is."""
        sums = np.concatenate(parallel_blocks(lambda rows: self._sums(places[rows]), len(places), _PLACES))
        weights = sums[:, -1:]
        return np.divide(sums[:, :-1], weights, out=places.copy(), where=weights > 0), weights[:, 0]

    def _sums(self, places: np.ndarray) -> np.ndarray:
        """For each place, the weighted sum of the points and then the sum of the weights."""
        extended = np.column_stack([places, np.ones(len(places))])
        own, sums = 0.5 * np.square(places).sum(axis=1, keepdims=True), np.zeros_like(extended)
        for start in range(0, len(self._counted), _POINTS):
            tile = slice(start, start + _POINTS)
            sums += self._weigh(extended @ self._squared[tile].T, own) @ self._counted[tile]
        return sums

    @abstractmethod
    def _weigh(self, products: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The weights, written over `products`, where products − own = −r² / 2."""


class Flat(Window):
    """Climbs the Epanechnikov estimate.

    That is made of concave pieces, so a stop is a mode unless a point lies on the rim, and the least nudge tells.
    """

    tolerance, grain, nudge = 1e-3, 1e-9, 1e-5

    def __init__(self, points: np.ndarray) -> None:
        super().__init__(points)
        self._tree = BallSums(points) if points.shape[1] <= _TREE_WIDTH else None

    @property
    def cost(self) -> int:
        count, width = self._counted.shape
        return super().cost if self._tree is None else int(100 * width * count ** (1 - 1 / (width - 1)))

    def _sums(self, places: np.ndarray) -> np.ndarray:
        return super()._sums(places) if self._tree is None else self._tree(places)

    def _weigh(self, products: np.ndarray, own: np.ndarray) -> np.ndarray:
        np.copyto(products, products >= own - RIM / 2)
        return products


class Normal(Window):
    """Climbs the normal estimate."""

    tolerance, grain, nudge = 1e-5, 1e-4, 0.05

    def _weigh(self, products: np.ndarray, own: np.ndarray) -> np.ndarray:
        products -= own
        # Weights that would be denormal numbers are slow to make and to multiply, so they become zero.
        near = products > -600
        np.exp(np.clip(products, -600, 0, out=products), out=products)
        return np.multiply(products, near, out=products)


WINDOWS: dict[str, type[Window]] = {"flat": Flat, "normal": Normal}
