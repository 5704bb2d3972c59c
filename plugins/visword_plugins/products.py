"""Dot products of many rows with a fixed set of vectors, a tile at a time.

A tile of products stays in the cache for whatever comes next, where a library's matrix product would write
them all to memory first.
"""

import math

import numpy as np

from visword import compiled
from visword_plugins import simd

#: A tile is this many rows by one panel of vectors: twelve registers of sums.
ROWS = 6
PANEL = 2 * simd.LANES


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


@compiled
def aligned_scratch(rows: int, columns: int) -> np.ndarray:
    """The same for compiled code, of float32."""
    raw = np.zeros(rows * columns + 16, np.float32)
    start = -np.int64(raw.ctypes.data) % 64 // 4
    return raw[start : start + rows * columns].reshape(rows, columns)


def pack(vectors: np.ndarray, bias: np.ndarray, padding: float = 0) -> np.ndarray:
    """Lay out vectors, each followed by a bias, as panels of (dimensions + 1, PANEL).

    The spare columns of the last panel give products equal to `padding`.
    """
    count, width = vectors.shape
    table = np.zeros((-(-count // PANEL) * PANEL, width + 1), np.float32)
    table[:count, :width], table[:count, width], table[count:, width] = vectors, bias, padding
    panels = aligned_zeros((len(table) // PANEL, width + 1, PANEL))
    panels[:] = table.reshape(-1, PANEL, width + 1).transpose(0, 2, 1)
    return panels


@compiled
def multiply(X: np.ndarray, start: int, stop: int, panels: np.ndarray, out: np.ndarray) -> None:
    """out[i − start, j] = X[i] · vector j + bias j. `out` has room for whole tiles."""
    width, last = X.shape[1], stop - 1
    for p in range(len(panels)):
        for i in range(start, stop, ROWS):
            i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            i4, i5 = min(i + 4, last), min(i + 5, last)
            s0 = s1 = s2 = s3 = s4 = s5 = simd.load(panels, (p, width, 0), PANEL)
            for d in range(width):
                column = simd.load(panels, (p, d, 0), PANEL)
                s0 += X[i, d] * column
                s1 += X[i1, d] * column
                s2 += X[i2, d] * column
                s3 += X[i3, d] * column
                s4 += X[i4, d] * column
                s5 += X[i5, d] * column
            row, at = i - start, p * PANEL
            simd.store(out, (row, at), s0)
            simd.store(out, (row + 1, at), s1)
            simd.store(out, (row + 2, at), s2)
            simd.store(out, (row + 3, at), s3)
            simd.store(out, (row + 4, at), s4)
            simd.store(out, (row + 5, at), s5)
