"""Normalized cuts of any graph (Shi and Malik 2000).

    Ncut(A, B) = cut(A, B) / assoc(A) + cut(A, B) / assoc(B)

assoc is the sum of a part's masses, which are its nodes' degrees unless others are given. With real numbers in
place of the two labels, the second eigenvector of (D − W)y = λDy has the least Ncut, and λ bounds it from below.
"""

from typing import Any

import numpy as np

from visword import ViswordError, compiled, renumber, use_jobs
from visword_plugins.graphs.adjacency import Graph, as_graph, members
from visword_plugins.graphs.rounding import cluster_rows
from visword_plugins.graphs.spectra import connected_spectrum, spectrum

#: The bins of the histogram that tells a smooth vector from a step.
_BINS = 10


def recursive_cut(
    affinity: Any,
    threshold: float = 0.04,
    *,
    stability: float = 0.06,
    vectors: int = 2,
    masses: np.ndarray | None = None,
) -> np.ndarray:
    """A label for each node: the components, split in two again and again.

    Each split is the best one along any of the first `vectors` eigenvectors after the constant. A part stays whole
    if that Ncut is not under `threshold`. A vector is merely smooth, and is passed over, if its histogram's lowest
    bin exceeds `stability` times the highest; a `stability` of 1 accepts all.
    """
    if not (threshold >= 0 and 0 <= stability <= 1 and vectors >= 1):
        raise ViswordError("A recursive cut needs a threshold from 0, a stability from 0 to 1, and 1 or more vectors.")
    whole = as_graph(affinity, masses)
    if (whole.weights < 0).any():  # a part of such a graph, taken alone, may have no least cut
        raise ViswordError("A recursive cut needs affinities that are not negative. Use W.maximum(0).")
    labels, count = np.empty(whole.nodes, np.int32), 0
    pending = [(whole, np.arange(whole.nodes))]
    with use_jobs(None):
        while pending:
            graph, nodes = pending.pop()
            sides = graph.search()[1]
            if graph.nodes > 1 and not sides.any():
                sides = _best_split(graph, threshold, stability, vectors)
            if sides.any():
                pending += [(graph.part(side), nodes[side]) for side in members(sides)]
            else:
                labels[nodes], count = count, count + 1
    return renumber(labels)


def kway_cut(affinity: Any, regions: int, *, masses: np.ndarray | None = None) -> np.ndarray:
    """A label for each node, from as many eigenvectors as `regions`. No label spans two components."""
    graph = as_graph(affinity, masses)
    component = graph.search()[1]
    if 1 <= regions <= component.max() + 1:
        return component
    labels = np.empty(graph.nodes, np.int64)
    with use_jobs(None):
        vectors = spectrum(graph, regions).vectors
        for number, nodes in enumerate(members(component)):
            rows = vectors[nodes]
            own = np.ascontiguousarray(rows[:, rows.any(axis=0)])
            labels[nodes] = number * regions + cluster_rows(own, graph.masses[nodes])
    return renumber(labels)


def ncut_value(affinity: Any, labels: np.ndarray, *, masses: np.ndarray | None = None) -> float:
    """Σ cut(A, rest) / assoc(A) over the parts A that `labels` give."""
    graph, labels = as_graph(affinity, masses), renumber(np.ravel(labels))
    if len(labels) != graph.nodes:
        raise ViswordError(f"A graph of {graph.nodes:,} nodes needs as many labels, not {len(labels):,}.")
    own = np.repeat(labels, np.diff(graph.starts))
    cuts = np.bincount(own, graph.weights * (own != labels[graph.neighbors]), labels.max() + 1)
    return float((cuts / np.bincount(labels, graph.masses)).sum())


def _best_split(graph: Graph, threshold: float, stability: float, vectors: int) -> np.ndarray:
    """1 on one side of the best cut. All 0 if the rules allow none."""
    sides = np.zeros(graph.nodes, np.uint8)
    values, found = connected_spectrum(graph, min(vectors, graph.nodes - 1))
    if values[0] > 2 * threshold:  # the bound, with room for the solver's error
        return sides
    for vector in found.T:
        if stability < 1:
            histogram = np.histogram(vector, _BINS, weights=graph.masses)[0]
            if histogram.min() > stability * histogram.max():
                continue
        order = np.argsort(vector)
        size, value = _sweep(graph.starts, graph.neighbors, graph.weights, graph.masses, order)
        if value < threshold:
            threshold = value
            sides[order[:size]], sides[order[size:]] = 0, 1
    return sides


@compiled
def _sweep(
    starts: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, masses: np.ndarray, order: np.ndarray
) -> tuple[int, float]:
    """Move the nodes across one at a time, in `order`: how many give the least Ncut, and that Ncut."""
    # Summed from its own end: a difference from the total would lose a light remainder.
    remaining = np.zeros(len(order) + 1)
    for i in range(len(order) - 1, -1, -1):
        remaining[i] = remaining[i + 1] + masses[order[i]]
    sign = np.ones(len(order))
    cut = moved = churn = 0.0
    size, least = 0, np.inf
    for i in range(len(order) - 1):
        node = order[i]
        for e in range(starts[node], starts[node + 1]):
            cut += sign[neighbors[e]] * weights[e]
        sign[node] = -1
        moved += masses[node]
        churn = max(churn, cut)
        # The running cut is only as exact as its largest value allows; beside light nodes that error would win.
        value = (max(cut, 0.0) + 1e-13 * churn) * (1 / moved + 1 / remaining[i + 1])
        if value < least:
            size, least = i + 1, value
    return size, least
