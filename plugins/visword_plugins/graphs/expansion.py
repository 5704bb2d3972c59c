"""Smooth labels on a graph by expansion moves (Boykov, Veksler and Zabih 2001).

    E(l) = Σᵢ costs[i, lᵢ] + Σᵢⱼ weightᵢⱼ · [lᵢ ≠ lⱼ]

A move lets any set of nodes take one label, and the best such set is a minimum cut. Two labels need one cut, which
is exact. With more, the result is within twice the least energy, for costs of at least 0.
"""

import numpy as np

from visword import ViswordError
from visword_plugins.graphs.max_flow import MaxFlow


def expand_labels(costs: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """An int32 label for each row of finite (nodes, labels) costs, on (edges, 2) pairs that are each listed once."""
    costs, pairs, weights = np.asarray(costs, np.float64), np.reshape(pairs, (-1, 2)), np.asarray(weights, np.float64)
    if costs.ndim != 2 or not costs.shape[1] or not np.isfinite(costs).all():
        raise ViswordError("The costs must be finite, with a row for each node and a column for each label.")
    nodes, count = costs.shape
    if count <= 2:
        return MaxFlow(nodes, pairs, weights).cut(costs[:, 0], costs[:, -1]).astype(np.int32)
    MaxFlow(nodes, pairs, weights)  # checks the graph
    first, second = np.ascontiguousarray(pairs.T, np.intp)
    degrees = np.bincount(first, weights, nodes) + np.bincount(second, weights, nodes)
    labels = costs.argmin(axis=1).astype(np.int32)
    label = idle = 0
    while idle < count:
        gains = costs[np.arange(nodes), labels] - costs[:, label]
        # A node that would lose more than all its edges can give back stays out of the graph.
        movable = (labels != label) & (gains + degrees > 0)
        moved = _best_move(labels, label, gains, movable, first, second, weights)
        labels[moved] = label
        label, idle = (label + 1) % count, 1 if len(moved) else idle + 1
    return labels


def _best_move(
    labels: np.ndarray,
    label: int,
    gains: np.ndarray,
    movable: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The nodes that take `label`; none unless that lowers the energy by more than rounding does."""
    nodes, touched = np.flatnonzero(movable), np.flatnonzero(movable[first] | movable[second])
    first, second, weights = first[touched], second[touched], weights[touched]
    inner, before = movable[first] & movable[second], weights * (labels[first] != labels[second])
    # An edge between unlike movable nodes is saved if both move: half for each, less half if only one does.
    for own, other in ((first, second), (second, first)):
        saved = np.where(inner, before / 2, before - weights * (labels[other] != label))
        gains = gains + np.bincount(own, saved, len(labels))
    number = np.cumsum(movable) - 1
    pairs = np.column_stack([number[first[inner]], number[second[inner]]])
    capacities, gains = (weights - before / 2)[inner], gains[nodes]
    moves = MaxFlow(len(nodes), pairs, capacities).cut(gains)
    won, lost = gains[moves].sum(), capacities[moves[pairs[:, 0]] != moves[pairs[:, 1]]].sum()
    return nodes[moves] if won - lost > 1e-9 * (np.abs(gains[moves]).sum() + before.sum()) else nodes[:0]
