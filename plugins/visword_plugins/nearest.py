"""The nearest words of many descriptors.

Words are ranked by ‖b‖² − 2 x·b, in 8 bits where the processor is quick at that. Every word that the error
bound of those scores cannot rule out is then measured as Σ (x − b)², so the result is exact.
"""

import numpy as np

from visword import ViswordError, as_matrix, compiled
from visword_plugins import byte_products, simd
from visword_plugins.byte_products import BytePanels, multiply_bytes, pack_bytes
from visword_plugins.products import ROWS, aligned_scratch, aligned_zeros, multiply, pack

_BLOCK = 6 * ROWS
_RUN = 32  # scores that are compared at once


class WordSearch:
    """Exact search among fixed words. Of equally near words the first wins."""

    def __init__(self, words: np.ndarray) -> None:
        self.words = as_matrix(words)
        count, width = self.words.shape
        # Centring shortens the vectors, and with them the errors.
        self._centre = self.words.mean(axis=0)
        #: The centred words, with zeros added to fill whole vectors.
        self.padded = aligned_zeros((-(-count // _RUN) * _RUN, -(-width // 16) * 16))
        self.padded[:count, :width] = self.words - self._centre
        squares = np.square(self.padded).sum(axis=1)
        self._largest = float(squares.max())
        squares[count:] = np.inf
        in_bytes = byte_products.AVAILABLE
        self._floats = None if in_bytes else pack(-2 * self.padded, squares)
        self._bytes = pack_bytes(-2 * self.padded, squares) if in_bytes else None

    def checked(self, X: np.ndarray) -> np.ndarray:
        """The rows as float32, if they are as wide as the words."""
        X = as_matrix(X)
        if X.ndim != 2 or X.shape[1] != self.words.shape[1]:
            raise ViswordError(f"The words have {self.words.shape[1]} values each; the descriptors are {X.shape}.")
        return X

    def nearest(self, X: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest words of each row, nearest first, and their squared distances."""
        X, k = self.checked(X), min(k, len(self.words))
        index, distance = np.empty((len(X), k), np.int32), np.empty((len(X), k), np.float32)
        _search(X, self._centre, self.padded, self._largest, self._floats, self._bytes, index, distance)
        return index, distance


@compiled
def _search(
    X: np.ndarray,
    centre: np.ndarray,
    words: np.ndarray,
    largest: float,
    floats: np.ndarray | None,
    packed: BytePanels | None,
    index: np.ndarray,
    distance: np.ndarray,
) -> None:
    block = aligned_scratch(_BLOCK, words.shape[1])
    scores, errors = aligned_scratch(_BLOCK, len(words)), np.zeros(_BLOCK, np.float32)
    k = index.shape[1]
    for start in range(0, len(X), _BLOCK):
        count = min(_BLOCK, len(X) - start)
        _centre_rows(X, start, count, centre, block)
        if packed is not None:
            multiply_bytes(block, packed, scores, errors)
        if floats is not None:
            multiply(block, 0, count, floats, scores)
        limits = _limits(scores, count, k, errors, 1e-5 * largest)
        _measure(block, words, scores, limits, index[start : start + count], distance[start : start + count])


@compiled
def _centre_rows(X: np.ndarray, start: int, count: int, centre: np.ndarray, block: np.ndarray) -> None:
    whole = X.shape[1] // 16 * 16
    for i in range(count):
        for d in range(0, whole, 16):
            simd.store(block, (i, d), simd.load(X, (start + i, d), 16) - simd.load(centre, d, 16))
        for d in range(whole, X.shape[1]):
            block[i, d] = X[start + i, d] - centre[d]


@compiled
def _limits(scores: np.ndarray, count: int, k: int, errors: np.ndarray, rounding: float) -> np.ndarray:
    """For each row, a score that none of its k nearest words exceeds."""
    limits = np.empty(count, np.float32)
    for i in range(count):
        lows = simd.load(scores, (i, 0), _RUN)
        for at in range(_RUN, scores.shape[1], _RUN):
            lows = simd.minimum(lows, simd.load(scores, (i, at), _RUN))
        # The k-th least of the lanes' minima is no less than the k-th least score.
        low = simd.least(lows)
        for _ in range(k - 1):
            lows = simd.where_less(low, lows, lows, np.inf)
            low = simd.least(lows)
        limits[i] = min(low + 2 * errors[i] + rounding + 1e-5 * abs(low), 3e38)
    return limits


@compiled
def _measure(
    block: np.ndarray,
    words: np.ndarray,
    scores: np.ndarray,
    limits: np.ndarray,
    index: np.ndarray,
    distance: np.ndarray,
) -> None:
    """Measure the words within each row's limit, and keep the nearest in order."""
    last = index.shape[1] - 1
    candidates = np.empty(scores.shape[1] + 1, np.int64)
    for i in range(len(index)):
        for rank in range(last + 1):
            index[i, rank], distance[i, rank] = 0, np.inf
        found = 0
        for at in range(0, scores.shape[1], _RUN):
            bits = simd.lanes_at_most(simd.load(scores, (i, at), _RUN), limits[i])
            # Few runs hold more than two candidates. Taking those without a branch spares mispredictions.
            for _ in range(2):
                candidates[found] = at + simd.lowest_bit(bits)
                found += bits != 0
                bits &= bits - 1
            while bits:
                candidates[found] = at + simd.lowest_bit(bits)
                found += 1
                bits &= bits - 1
        for n in range(found):
            word, squares = candidates[n], simd.full(0, 16)
            for d in range(0, words.shape[1], 16):
                gap = simd.load(block, (i, d), 16) - simd.load(words, (word, d), 16)
                squares += gap * gap
            square = simd.total(squares)
            # An insertion into the sorted list, again without a branch.
            nearer = False
            for rank in range(last + 1):
                held, held_square = index[i, rank], distance[i, rank]
                nearer |= square < held_square
                index[i, rank], distance[i, rank] = word if nearer else held, square if nearer else held_square
                word, square = held if nearer else word, held_square if nearer else square
