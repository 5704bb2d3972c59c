"""The nearest words of many descriptors, by ‖x − b‖² = ‖x‖² + (‖b‖² − 2 x·b)."""

import numpy as np

from visword import ViswordError, as_matrix, compiled
from visword_plugins import simd
from visword_plugins.products import PANEL, ROWS, multiply, pack

_BLOCK = 8 * ROWS


class WordSearch:
    """Exact search among fixed words. Of equally near words the first wins."""

    def __init__(self, words: np.ndarray) -> None:
        self.words = as_matrix(words)
        self._panels = pack(-2 * self.words, np.square(self.words).sum(axis=1), padding=np.inf)

    def nearest(self, X: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest words of each row, nearest first, and their squared distances."""
        X = as_matrix(X)
        if X.ndim != 2 or X.shape[1] != self.words.shape[1]:
            raise ViswordError(f"The words have {self.words.shape[1]} values each; the descriptors are {X.shape}.")
        k = min(k, len(self.words))
        index, distance = np.zeros((len(X), k), np.int32), np.empty((len(X), k), np.float32)
        _search(X, self._panels, index, distance)
        return index, distance


@compiled
def _search(X: np.ndarray, panels: np.ndarray, index: np.ndarray, distance: np.ndarray) -> None:
    scores = np.empty((_BLOCK, len(panels) * PANEL), np.float32)
    for start in range(0, len(X), _BLOCK):
        stop = min(start + _BLOCK, len(X))
        multiply(X, start, stop, panels, scores)
        for i in range(start, stop):
            row = i - start
            norm = np.float32(0)
            for d in range(X.shape[1]):
                norm += X[i, d] * X[i, d]
            for rank in range(index.shape[1]):
                lows = simd.load(scores, (row, 0), PANEL)
                for at in range(PANEL, scores.shape[1], PANEL):
                    lows = simd.minimum(lows, simd.load(scores, (row, at), PANEL))
                low = simd.least(lows)
                lane = simd.lowest_bit(simd.lanes_at_most(lows, low)) % PANEL
                best = 0
                for j in range(lane, scores.shape[1], PANEL):
                    best = j if scores[row, j] == low else best
                index[i, rank], distance[i, rank] = best, max(low + norm, 0)
                scores[row, best] = np.inf
