"""The nearest words of binary descriptors, by the number of bits that differ."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from visword import ViswordError, compiled


def checked_bits(X: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The rows, if they are packed bits as wide as the words."""
    if X.dtype != np.uint8 or X.shape[1:] != words.shape[1:]:
        raise ViswordError(
            f"The words are {words.shape[1]} bytes of packed bits each; "
            f"the descriptors are {X.dtype} of shape {X.shape}."
        )
    return X


class HammingSearch:
    """Exact search among fixed words of packed bits. Of equally near words the first wins."""

    def __init__(self, words: np.ndarray) -> None:
        self.words = words
        # With one word a column, the distances to many words are counted at once.
        self._columns = np.ascontiguousarray(as_integers(words).T)

    def nearest(self, X: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The `k` nearest words of each row, nearest first, and their distances."""
        X, k = checked_bits(X, self.words), min(k, len(self.words))
        index, distance = np.empty((len(X), k), np.int32), np.empty((len(X), k), np.int32)
        _search(as_integers(X), self._columns, index, distance)
        return index, distance


def as_integers(rows: np.ndarray) -> np.ndarray:
    """The bytes as 64-bit integers, padded with zeros to a multiple of four."""
    padded = np.zeros((len(rows), -(-rows.shape[1] // 32) * 32), np.uint8)
    padded[:, : rows.shape[1]] = rows
    return padded.view(np.int64)


@intrinsic
def count_ones(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


@compiled
def _search(X: np.ndarray, columns: np.ndarray, index: np.ndarray, distance: np.ndarray) -> None:
    # A key holds the distance above the word's number, so one minimum finds both.
    keys = np.empty(columns.shape[1], np.int64)
    for i in range(len(X)):
        best = 1 << 62
        for d in range(0, len(columns), 4):
            a, b, c, e = X[i, d], X[i, d + 1], X[i, d + 2], X[i, d + 3]
            wa, wb, wc, we = columns[d], columns[d + 1], columns[d + 2], columns[d + 3]
            best = 1 << 62
            for j in range(len(keys)):
                bits = count_ones(a ^ wa[j]) + count_ones(b ^ wb[j]) + count_ones(c ^ wc[j]) + count_ones(e ^ we[j])
                keys[j] = key = (keys[j] if d else j) + (bits << 32)
                best = min(best, key)
        index[i, 0], distance[i, 0] = best & 0xFFFFFFFF, best >> 32
        for rank in range(1, index.shape[1]):
            last, best = best, 1 << 62
            for j in range(len(keys)):
                best = min(best, keys[j] if keys[j] > last else 1 << 62)
            index[i, rank], distance[i, rank] = best & 0xFFFFFFFF, best >> 32
