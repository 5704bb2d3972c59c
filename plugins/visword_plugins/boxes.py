"""Sums over the cells of upright patches, from an integral image that holds only the cells' corners.

A descriptor walks down the image and keeps a running sum for each channel and column. At each row where a
cell starts or ends, `integrate_row` turns those into one row of the integral. Any cell is then four look-ups.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from visword import Keypoints, compiled

_MOST_VALUES = 1 << 22  # of an integral, before keypoints are taken band by band


class Edges(NamedTuple):
    """Where cells start and end along one axis."""

    at: np.ndarray  #: the distinct pixel positions, ascending, from 0 to the image's side
    slots: np.ndarray  #: (keypoints, cells + 1) indices into `at`


def cell_edges(keypoints: Keypoints, shape: tuple[int, ...], cells: int) -> tuple[Edges, Edges]:
    """The edges in x and in y, rounded to whole pixels and clipped to an image of this shape."""
    xy, size = keypoints.xy, keypoints.size
    return Edges(*_edges(xy, size, 0, cells, shape[1])), Edges(*_edges(xy, size, 1, cells, shape[0]))


def bands(
    keypoints: Keypoints, shape: tuple[int, ...], cells: int, channels: int
) -> Iterator[tuple[np.ndarray, Edges, Edges]]:
    """The keypoints' numbers and edges, in groups whose integrals stay small."""
    xs, ys = cell_edges(keypoints, shape, cells)
    count = -(-len(xs.at) * len(ys.at) * channels // _MOST_VALUES)
    if count == 1:
        yield np.arange(len(keypoints)), xs, ys
    elif count:
        for which in np.array_split(np.argsort(keypoints.xy[:, 1]), min(count, len(keypoints))):
            yield which, *cell_edges(keypoints[which], shape, cells)


@compiled
def _edges(xy: np.ndarray, size: np.ndarray, axis: int, cells: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    slots, slot_of = np.empty((len(xy), cells + 1), np.int32), np.zeros(length + 1, np.int32)
    for i in range(len(xy)):
        side = max(np.float64(size[i]), cells)
        for k in range(cells + 1):
            # The small excess settles ties, however the division rounds.
            edge = min(max(int(xy[i, axis] + side * (k / cells - 0.5) + 1.000001), 0), length)
            slots[i, k], slot_of[edge] = edge, 1
    at, count = np.empty(length + 1, np.int64), 0
    for edge in range(length + 1):
        if slot_of[edge]:
            at[count], slot_of[edge] = edge, count
            count += 1
    for i in range(len(xy)):
        for k in range(cells + 1):
            slots[i, k] = slot_of[slots[i, k]]
    return at[:count], slots


@compiled
def integrate_row(columns: np.ndarray, xs: np.ndarray, integral: np.ndarray, row: int) -> None:
    """integral[row, j, c] = Σ columns[c, x] for xs[0] ≤ x < xs[j]."""
    for c in range(len(columns)):
        total, j = 0.0, 1
        integral[row, 0, c] = 0
        for x in range(xs[0], xs[-1]):
            total += columns[c, np.uint64(x)]
            integral[row, np.uint64(j), c] = total
            j += x + 1 == xs[np.uint64(j)]


@compiled(forceinline=True)
def box_sum(integral: np.ndarray, top: int, bottom: int, left: int, right: int, channel: int) -> float:
    # Unsigned indices spare the tests for negative ones.
    y0, y1, x0, x1 = np.uint64(top), np.uint64(bottom), np.uint64(left), np.uint64(right)
    return (integral[y1, x1, channel] - integral[y0, x1, channel]) - (
        integral[y1, x0, channel] - integral[y0, x0, channel]
    )
