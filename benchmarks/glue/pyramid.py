"""Pooling over 1×1, 2×2 and 4×4 grids. The coarse cells are made from the fine ones."""

import numpy as np


def pool(
    reduce: np.ufunc, positions: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int
) -> list[np.ndarray]:
    """The three levels, coarsest first. Each code entry has a position, a column and a value."""
    row, column = (4 * positions).astype(np.intp).T
    fine = np.zeros(16 * width, np.float32)
    reduce.at(fine, (4 * row + column) * width + columns, values)
    middle = reduce.reduce(fine.reshape(2, 2, 2, 2, width), axis=(1, 3))
    return [reduce.reduce(middle, axis=(0, 1)), middle.ravel(), fine]


def max_pool(positions: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int) -> np.ndarray:
    """The joined maxima, at unit length."""
    vector = np.concatenate(pool(np.maximum, positions, columns, values, width))
    return vector / (np.linalg.norm(vector) or 1)
