"""Vectors of locally aggregated descriptors (Jégou, Douze, Schmid and Pérez 2010).

A descriptor's code is x − b in the columns of its nearest word b. Once a cell's codes are pooled, each word's
part is scaled to unit length (Arandjelović and Zisserman 2013), so that a burst of one word cannot dominate.
"""

from dataclasses import dataclass

import numpy as np

from visword import Cells, Traits, Vocabulary, as_matrix, param
from visword_plugins.residuals import ResidualCodes, Shares, padded
from visword_plugins.rows import unit_l2
from visword_plugins.word_search import NearestCoder


@dataclass(kw_only=True)
class VLAD(NearestCoder):
    """Each descriptor's offset from its nearest word."""

    unit_words: bool = param(True, "Scale each word's part of a pooled cell to unit length.")

    def check(self, given: Traits, vocabulary: Vocabulary | None = None) -> Traits:
        return Traits(signed=True, width=vocabulary.words * given.width if vocabulary and given.width else None)

    def encode(self, X: np.ndarray, vocabulary: Vocabulary) -> ResidualCodes:
        X = as_matrix(X)
        nearest, _ = self.search(vocabulary).nearest(X)
        shares = Shares(np.arange(len(X), dtype=np.int32), nearest.ravel(), np.ones(len(X), np.float32))
        codes = _UnitWords if self.unit_words else ResidualCodes
        return codes(X, shares, *vocabulary.derived(_unscaled, vocabulary.words_))


class _UnitWords(ResidualCodes):
    def accumulate(self, cells: Cells, reduction: str) -> np.ndarray:
        pooled = super().accumulate(cells, reduction)
        return unit_l2(pooled.reshape(-1, self.X.shape[1])).reshape(pooled.shape)


def _unscaled(words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Means, precisions and gains for plain residuals of the first order."""
    return padded(words), padded(np.ones_like(words)), np.ones((1, len(words)), np.float32)
