"""Words at the modes of the descriptors' density (Jurie and Triggs 2005).

A few very dense places draw in most descriptors, so one run of mean shift finds few modes. Each round therefore
takes the heaviest modes as words and sets aside the descriptors that they serve, which lets the next
round find the lesser ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from visword import Vocabulary, as_matrix, parallel_blocks, param
from visword_plugins.density.bandwidth import estimate_bandwidth
from visword_plugins.density.climbing import Climber
from visword_plugins.nearest import WordSearch

_POINTS = 6000  # a round judges the density by this many descriptors
_ROUNDS = 16  # a round gives at most one in this many of the words


@dataclass(kw_only=True)
class MeanShift(Vocabulary):
    """Words at the modes of the descriptors' density."""

    bandwidth: float | None = param(
        None, "The window's radius. By default each round takes one that holds a word's share.", ge=1e-30
    )

    def fit(self, X: np.ndarray, y: np.ndarray | None = None, seed: int = 0) -> Self:
        X = as_matrix(X)
        self.require_enough(len(X))
        rng = np.random.default_rng(seed)
        words, gaps = X[:0], np.full(len(X), np.inf)
        while (missing := self.words - len(words)) and gaps.any():
            wanted = min(-(-self.words // _ROUNDS), missing)
            points = X[rng.permutation(self._unserved(gaps, missing))[: max(_POINTS, 4 * wanted)]]
            radius = self.bandwidth or estimate_bandwidth(points, 1 / missing, samples=_POINTS // 3)
            found = _heaviest_modes(points, radius, wanted)
            if len(words) and len(found):
                found = found[_distances(found, words) > 0]
            if not len(found):  # the radius spans nothing or everything
                found = points[:1]
            words, gaps = np.concatenate([words, found]), np.minimum(gaps, _distances(X, found))
        # With fewer distinct descriptors than words, words repeat, and the copies stay unused.
        self.words_ = np.resize(words, (self.words, X.shape[1]))
        return self

    def _unserved(self, gaps: np.ndarray, missing: int) -> np.ndarray:
        """The descriptors beyond the bandwidth from all words; without any, the missing words' share of the worst."""
        if self.bandwidth and gaps.max() > self.bandwidth:
            return np.flatnonzero(gaps > self.bandwidth)
        worst = np.argsort(-gaps, kind="stable")[: len(gaps) * missing // self.words]
        return worst[gaps[worst] > 0]


def _heaviest_modes(shuffled: np.ndarray, radius: float, count: int) -> np.ndarray:
    points = shuffled.astype(np.float64)
    climber = Climber(points, radius, tolerance=0.01, max_steps=30, escape=False)
    return as_matrix(climber.modes(climber.climb(points[: max(4 * count, 32)]))[0][:count])


def _distances(X: np.ndarray, words: np.ndarray) -> np.ndarray:
    search = WordSearch(words)
    squares = parallel_blocks(lambda block: search.nearest(X[block])[1][:, 0], len(X), 4096)
    return np.sqrt(np.concatenate(squares))
