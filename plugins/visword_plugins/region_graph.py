"""Which regions of a label image touch, and what lies along their boundaries."""

from typing import NamedTuple

import numpy as np

from visword import compiled


class RegionGraph(NamedTuple):
    nodes: int
    pairs: np.ndarray  #: (edges, 2) int32, the smaller label first
    lengths: np.ndarray  #: (edges,) float32, the pairs of 4-neighbours that lie across each boundary
    means: np.ndarray  #: (edges, channels) float32, the mean of `values` on both sides of each boundary


def region_graph(labels: np.ndarray, values: np.ndarray | None = None) -> RegionGraph:
    """The graph of (H, W) labels from 0. `values` is (H, W) or (H, W, channels)."""
    labels = np.ascontiguousarray(labels, np.int32)
    nodes, flat = int(labels.max()) + 1, labels.ravel()
    rows = np.empty((flat.size, 0)) if values is None else values.reshape(flat.size, -1)
    first, second = crossings(labels)
    edge, pairs = distinct_pairs(flat[first], flat[second], nodes)
    sums = np.zeros((len(pairs), rows.shape[1]), np.float32)
    _add_sides(edge, first, second, np.ascontiguousarray(rows, np.float32), sums)
    lengths = np.bincount(edge, minlength=len(pairs)).astype(np.float32)
    return RegionGraph(nodes, pairs, lengths, sums / (2 * lengths[:, None]))


@compiled
def crossings(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions of all 4-neighbours with unlike labels: the left or upper ones, and the others."""
    height, width = labels.shape
    first, second = np.empty(2 * labels.size + 1, np.int32), np.empty(2 * labels.size + 1, np.int32)
    count = 0
    for y in range(height):
        below = min(y + 1, height - 1)
        for x in range(width):
            # Each pair is written, and kept by counting it: a branch here would be unpredictable.
            first[count], second[count] = y * width + x, y * width + x + 1
            count += labels[y, x] != labels[y, min(x + 1, width - 1)]
            first[count], second[count] = y * width + x, below * width + x
            count += labels[y, x] != labels[below, x]
    return first[:count].copy(), second[:count].copy()


@compiled
def distinct_pairs(a: np.ndarray, b: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """For unordered pairs of nodes: the number of each among the distinct ones, and those."""
    # Each node keeps a chain of the pairs in which it is the larger. Chains are short, also beside a large
    # background, which a scan meets early and so has a small number.
    head, following = np.full(nodes, -1, np.int32), np.empty(len(a), np.int32)
    number, pairs = np.empty(len(a), np.int32), np.empty((len(a), 2), np.int32)
    count = 0
    for i in range(len(a)):
        low, high = min(a[i], b[i]), max(a[i], b[i])
        edge = head[high]
        while edge >= 0 and pairs[edge, 0] != low:
            edge = following[edge]
        if edge < 0:
            edge, count = count, count + 1
            pairs[edge, 0], pairs[edge, 1], following[edge], head[high] = low, high, head[high], edge
        number[i] = edge
    return number, pairs[:count].copy()


@compiled
def _add_sides(edge: np.ndarray, first: np.ndarray, second: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(edge)):
        for channel in range(rows.shape[1]):
            sums[edge[i], channel] += rows[first[i], channel] + rows[second[i], channel]
