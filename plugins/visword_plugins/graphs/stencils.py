"""Sparse matrices over pixels, from one value for each pixel and offset."""

import numpy as np
from scipy.sparse import csr_array

from visword import ViswordError, compiled

#: The most entries of a matrix over pixels, which then takes about half a gigabyte.
MOST_ENTRIES = 40_000_000


def disc(radius: float) -> np.ndarray:
    """The (offsets, 2) steps (dy, dx) within `radius`, in the order of a scan by rows; the middle one is (0, 0)."""
    if not 1 <= radius <= 50:
        raise ViswordError(f"The radius must be from 1 to 50 pixels, not {radius}.")
    steps = np.indices((2 * int(radius) + 1,) * 2).reshape(2, -1).T - int(radius)
    return steps[np.square(steps).sum(axis=1) <= radius**2]


def refuse_large(pixels: int, offsets: int) -> None:
    if pixels * offsets > MOST_ENTRIES:
        raise ViswordError(
            f"A graph of {pixels:,} pixels with {offsets - 1} neighbours each is too large. "
            f"Resize the image to at most {MOST_ENTRIES // offsets:,} pixels."
        )


def stencil_matrix(stencil: np.ndarray, offsets: np.ndarray, mask: np.ndarray) -> csr_array:
    """The matrix among the pixels of `mask`, by rows, of (pixels in the mask, offsets) values. Zeros are left out."""
    starts, columns, values = _gather(stencil, offsets, pixel_numbers(mask))
    return csr_array((values, columns, starts), (len(stencil), len(stencil)))


def pixel_numbers(mask: np.ndarray) -> np.ndarray:
    """(H, W) int32: the pixels of the mask counted by rows, and −1 elsewhere."""
    numbers = np.full(mask.shape, -1, np.int32)
    numbers[mask] = np.arange(np.count_nonzero(mask), dtype=np.int32)
    return numbers


@compiled
def _gather(stencil: np.ndarray, offsets: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    height, width = numbers.shape
    starts = np.zeros(len(stencil) + 1, np.int32)
    columns, values = np.empty(stencil.size, np.int32), np.empty(stencil.size)
    count = 0
    for y in range(height):
        for x in range(width):
            row = numbers[y, x]
            if row < 0:
                continue
            for k in range(len(offsets)):
                v, u = y + offsets[k, 0], x + offsets[k, 1]
                if 0 <= v < height and 0 <= u < width and numbers[v, u] >= 0 and stencil[row, k] != 0:
                    columns[count], values[count] = numbers[v, u], stencil[row, k]
                    count += 1
            starts[row + 1] = count
    return starts, columns[:count], values[:count]
