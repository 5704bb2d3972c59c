"""One octave of Gaussian blurs, made a few rows at a time.

    level k + 1 = G(√(σₖ₊₁² − σₖ²)) ∗ level k

Each level trails the one before it by the radius of its blur, and only a ring of its latest rows exists. So
the rows are still in the cache when they are next needed, and no level is ever whole in float32.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from visword import compiled
from visword_plugins import simd
from visword_plugins.products import aligned_zeros
from visword_plugins.scale_space import PIXELS

#: Rows made in one step.
ROWS = 4


class Octave(NamedTuple):
    """Row y of level k is `ring[k, slots[margin + y]]`. Level 0 is the source."""

    height: int
    width: int
    margin: int  #: how far a blur reads beyond the edges, where the image is mirrored
    ring: np.ndarray
    slots: np.ndarray
    columns: np.ndarray  #: the mirror image of column x, at margin + x
    lines: np.ndarray  #: rows between the two passes of a blur, with their margins
    taps: np.ndarray  #: each level's filter, between ROWS − 1 zeros on either side
    radii: np.ndarray
    lags: np.ndarray  #: by how many rows each level trails the source


def plan_octave(shape: tuple[int, int], sigmas: Sequence[float], history: int) -> Octave:
    """Levels of these blurs, the first being the source's. `history` rows outlast the last level's latest."""
    height, width = shape
    taps, radii, lags = _filters(tuple(sigmas))
    margin = _whole_vectors(int(radii.max()) + ROWS)
    depth = min(height, int(lags[-1]) + max(history, margin) + 2 * ROWS)
    # An odd number of vectors a row keeps the rows of a column out of one set of the cache.
    stride = _whole_vectors(width + PIXELS) | PIXELS
    ring, lines = aligned_zeros((len(sigmas), depth, stride)), aligned_zeros((ROWS, stride + 2 * margin))
    slots, columns = _mirrored(height, margin) % depth, _mirrored(width, margin)
    return Octave(height, width, margin, ring, slots, columns, lines, taps, radii, lags)


def _whole_vectors(pixels: int) -> int:
    return -(-pixels // PIXELS) * PIXELS


@lru_cache(maxsize=64)
def _mirrored(length: int, margin: int) -> np.ndarray:
    period = 2 * length - 2
    places = np.arange(-margin, length + margin) % period
    return np.minimum(places, period - places)


@lru_cache(maxsize=64)
def _filters(sigmas: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    blurs = np.sqrt(np.maximum(np.diff(np.square(sigmas), prepend=sigmas[0] ** 2), 1e-6))
    radii = np.rint(4 * blurs).astype(np.int64)
    taps = np.zeros((len(sigmas), 2 * (radii.max() + ROWS) - 1), np.float32)
    for level, (blur, radius) in enumerate(zip(blurs, radii, strict=True)):
        bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / blur) ** 2)
        taps[level, ROWS - 1 : ROWS + 2 * radius] = bell / bell.sum()
    return taps, radii, np.cumsum(-(-radii // ROWS) * ROWS)


@compiled
def advance(octave: Octave, source: np.ndarray, front: int) -> None:
    """Read ROWS rows from `front` on, and add as many to each level. A smaller source is doubled."""
    height, width, margin, ring, slots, columns, lines, taps, radii, lags = octave
    for y in range(front, min(front + ROWS, height)):
        row = ring[0, slots[margin + y]]
        if len(source) < height:
            _double_row(source, y, lines[0], row)
        else:
            for x in range(width):
                row[x] = source[y, x]
    for level in range(1, len(ring)):
        y = front - lags[level]
        if 0 <= y < height:
            radius = radii[level]
            _blur_down(ring[level - 1], slots[margin + y - radius :], taps[level], radius, lines, margin)
            for i in range(ROWS):
                for x in range(radius):
                    left, right = margin - 1 - x, margin + width + x
                    lines[i, left] = lines[i, margin + columns[left]]
                    lines[i, right] = lines[i, margin + columns[right]]
            rows = slots[margin + y : margin + min(y + ROWS, height)]
            _blur_across(lines, margin, taps[level], radius, ring[level], rows)


@compiled
def _double_row(source: np.ndarray, y: int, line: np.ndarray, row: np.ndarray) -> None:
    """Bilinear interpolation at (x / 2 − ¼, y / 2 − ¼), which blurs every new pixel alike."""
    height, width = source.shape
    near, far = source[y // 2], source[max(0, min(y // 2 + y % 2 * 2 - 1, height - 1))]
    for x in range(width):
        line[x + 1] = np.float32(0.75) * near[x] + np.float32(0.25) * far[x]
    line[0], line[width + 1] = line[1], line[width]
    for x in range(0, width, 8):
        middle = 0.75 * simd.load(line, x + 1, 8)
        even, odd = middle + 0.25 * simd.load(line, x, 8), middle + 0.25 * simd.load(line, x + 2, 8)
        simd.store(row, 2 * x, simd.interleave(even, odd))


@compiled
def _blur_down(
    level: np.ndarray, rows: np.ndarray, taps: np.ndarray, radius: int, lines: np.ndarray, margin: int
) -> None:
    """Four rows at once: each vector, fetched from a slow cache, then serves four sums."""
    for x in range(0, level.shape[1] - PIXELS, 2 * PIXELS):
        a = b = c = d = simd.full(0, 32)
        for i in range(2 * radius + ROWS):
            values = simd.load(level, (rows[i], x), 32)
            a += taps[i + 3] * values
            b += taps[i + 2] * values
            c += taps[i + 1] * values
            d += taps[i] * values
        simd.store(lines, (0, margin + x), a)
        simd.store(lines, (1, margin + x), b)
        simd.store(lines, (2, margin + x), c)
        simd.store(lines, (3, margin + x), d)


@compiled
def _blur_across(
    lines: np.ndarray, margin: int, taps: np.ndarray, radius: int, level: np.ndarray, rows: np.ndarray
) -> None:
    """The filter is symmetric, so the two pixels of a tap share one product."""
    for row in range(len(rows)):
        for x in range(0, level.shape[1] - PIXELS, 2 * PIXELS):
            at = margin + x
            total = taps[ROWS - 1 + radius] * simd.load(lines, (row, at), 32)
            for i in range(radius):
                pair = simd.load(lines, (row, at - radius + i), 32) + simd.load(lines, (row, at + radius - i), 32)
                total += taps[ROWS - 1 + i] * pair
            simd.store(level, (rows[row], x), total)
