"""Gram matrices of all the vectors against the first `training` of them, on all cores."""

import numpy as np

from glue.pool import pool_map

_BLOCK = 50


def linear(vectors: np.ndarray, training: int) -> np.ndarray:
    train = vectors[:training]
    return np.vstack([train @ train.T, vectors[training:] @ train.T])  # NumPy exploits the first's symmetry


def intersection(vectors: np.ndarray, training: int) -> np.ndarray:
    """Skips a histogram's zeros, and the upper half of the training block, which is symmetric."""
    columns = np.ascontiguousarray(vectors[:training].T)

    def row(i: int) -> np.ndarray:
        used, sums = np.flatnonzero(vectors[i]), np.zeros(training, np.float32)
        others = columns[used, : i + 1]
        sums[: i + 1] = np.minimum(others, vectors[i, used, None], out=others).sum(axis=0)
        return sums

    gram = np.stack(list(pool_map(row, range(len(vectors)), _BLOCK)))
    gram[:training] += np.tril(gram[:training], -1).T
    return gram
