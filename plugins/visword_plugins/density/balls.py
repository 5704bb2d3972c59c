"""Sums of the points within unit balls, by a k-d tree that keeps the sum of each of its nodes.

A node that lies inside a ball is added whole and one outside it is skipped, so only the rim costs time.
"""

import numpy as np

from visword import compiled

#: The squared radius. A point on the rim is inside, however its distance is rounded.
RIM = 1 + 1e-9
_LEAF = 64
_NOWHERE = 1e150


class BallSums:
    """A balanced tree in which node i has the children 2i + 1 and 2i + 2."""

    def __init__(self, points: np.ndarray) -> None:
        from scipy.spatial import KDTree

        # Its median splits put the points in an order in which each half, quarter and so on is compact.
        points = points[KDTree(points, leafsize=_LEAF // 2, compact_nodes=False).indices]
        edges = np.array([0, len(points)])
        while np.diff(edges).max() > _LEAF:
            edges = np.sort(np.concatenate([edges, (edges[:-1] + edges[1:]) // 2]))
        starts, sizes = edges[:-1], np.diff(edges)
        self._low, self._high = _nodes(np.minimum, points, starts), _nodes(np.maximum, points, starts)
        self._sums = _nodes(np.add, np.column_stack([points, np.ones(len(points))]), starts)
        leaves = np.full((len(starts), _LEAF, points.shape[1]), _NOWHERE)
        leaves[np.arange(_LEAF) < sizes[:, None]] = points
        self._leaves = np.ascontiguousarray(leaves.transpose(0, 2, 1))

    def __call__(self, centres: np.ndarray) -> np.ndarray:
        """For each ball, the sum of its points and then their number."""
        sums = np.zeros((len(centres), self._sums.shape[1]))
        _search(centres, self._low, self._high, self._sums, self._leaves, sums)
        return sums


def _nodes(combine: np.ufunc, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The rows of each node combined, the root first."""
    levels = [combine.reduceat(rows, starts)]
    while len(levels[-1]) > 1:
        levels.append(combine(levels[-1][::2], levels[-1][1::2]))
    return np.ascontiguousarray(np.concatenate(levels[::-1]))


@compiled
def _search(
    centres: np.ndarray, low: np.ndarray, high: np.ndarray, sums: np.ndarray, leaves: np.ndarray, out: np.ndarray
) -> None:
    width, first_leaf = centres.shape[1], len(leaves) - 1
    stack, scratch = np.empty(64, np.int64), np.empty(_LEAF)
    for i in range(len(centres)):
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node, nearest, farthest = stack[depth], 0.0, 0.0
            for d in range(width):
                below, above = low[node, d] - centres[i, d], centres[i, d] - high[node, d]
                nearest += max(below, above, 0.0) ** 2
                farthest += min(below, above) ** 2
            if nearest > RIM:
                continue
            if farthest <= RIM:
                for d in range(width + 1):
                    out[i, d] += sums[node, d]
            elif node >= first_leaf:
                _add_leaf(centres, i, leaves, node - first_leaf, scratch, out)
            else:
                stack[depth], stack[depth + 1] = 2 * node + 1, 2 * node + 2
                depth += 2


@compiled(inline="always")
def _add_leaf(centres: np.ndarray, i: int, leaves: np.ndarray, leaf: int, scratch: np.ndarray, out: np.ndarray) -> None:
    """Every loop runs over a whole leaf without a branch, so that it vectorises."""
    width = centres.shape[1]
    for j in range(_LEAF):
        scratch[j] = 0
    for d in range(width):
        centre = centres[i, d]
        for j in range(_LEAF):
            scratch[j] += (leaves[leaf, d, j] - centre) ** 2
    count = 0.0
    for j in range(_LEAF):
        scratch[j] = 1.0 if scratch[j] <= RIM else 0.0
        count += scratch[j]
    if count:
        out[i, width] += count
        for d in range(width):
            total = 0.0
            for j in range(_LEAF):
                total += scratch[j] * leaves[leaf, d, j]
            out[i, d] += total
