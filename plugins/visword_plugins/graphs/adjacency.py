"""Weighted graphs as rows of neighbours: the form in which the solvers take an affinity matrix."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from visword import ViswordError, compiled

INDEFINITE = "Negative affinities outweigh the others. Affinities are similarities, such as exp(−d²)."


class Graph(NamedTuple):
    """The CSR arrays of a symmetric matrix W without its diagonal and its zeros, and a mass for each node."""

    starts: np.ndarray  #: (nodes + 1,) int32
    neighbors: np.ndarray  #: int32
    weights: np.ndarray  #: float64
    degrees: np.ndarray  #: (nodes,) the sums of the rows, which are the diagonal of the Laplacian L
    masses: np.ndarray  #: (nodes,) positive, the diagonal of M in Ly = λMy

    @property
    def nodes(self) -> int:
        return len(self.masses)

    @property
    def scale(self) -> float:
        """The size of a typical eigenvalue."""
        return float(self.degrees.sum() / self.masses.sum())

    def part(self, nodes: np.ndarray) -> "Graph":
        """The graph of these nodes, in this order. They keep their masses."""
        return Graph(*_select(self.starts, self.neighbors, self.weights, nodes), self.masses[nodes])

    def search(self, first: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The nodes in breadth-first order from `first`, and the number of each node's component."""
        return _breadth_first(self.starts, self.neighbors, first)

    def laplacian_times(self, Y: np.ndarray) -> np.ndarray:
        """L·Y for (nodes, columns) Y."""
        W = csr_array((self.weights, self.neighbors, self.starts), (self.nodes, self.nodes))
        return self.degrees[:, None] * Y - W @ Y


def from_edges(nodes: int, pairs: np.ndarray, weights: np.ndarray) -> csr_array:
    """The affinity matrix of (edges, 2) pairs, each listed in one direction."""
    both = np.concatenate([weights, weights], dtype=np.float64)
    return csr_array((both, (pairs.T.ravel(), pairs.T[::-1].ravel())), (nodes, nodes))


def as_affinity(affinity: Any) -> csr_array:
    """A checked affinity matrix, given sparse or dense."""
    matrix = affinity if issparse(affinity) else np.asarray(affinity)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise ViswordError(f"An affinity matrix is square and not empty. This one has the shape {matrix.shape}.")
    if matrix.dtype.kind not in "biuf" or not np.isfinite((W := csr_array(matrix, dtype=np.float64)).data).all():
        raise ViswordError("Affinities must be finite real numbers.")
    # One product shows asymmetry at a fraction of the cost of a transposed copy.
    probe = np.sin(np.arange(1, W.shape[0] + 1))
    if np.abs(W @ probe - probe @ W).max() > 1e-5 * np.abs(W.data).max(initial=0):
        raise ViswordError("An affinity matrix must be symmetric. Use (W + W.T) / 2.")
    return W


def as_graph(affinity: Any, masses: np.ndarray | None = None) -> Graph:
    """The graph of an affinity matrix. The masses default to the sums of its rows."""
    W = as_affinity(affinity)
    nodes = W.shape[0]
    starts, neighbors = W.indptr.astype(np.int32, copy=False), W.indices.astype(np.int32, copy=False)
    starts, neighbors, weights, degrees = _select(starts, neighbors, W.data, np.arange(nodes))
    if degrees.min() < 0:
        raise ViswordError(INDEFINITE)
    if masses is None:
        masses = degrees + W.diagonal()
        masses[masses <= 0] = 1  # a node without edges is a component, whatever its mass
    masses = np.array(masses, np.float64)
    if masses.shape != (nodes,) or not (np.isfinite(masses) & (masses > 0)).all():
        raise ViswordError(f"The masses must be {nodes:,} positive numbers, one for each node.")
    return Graph(starts, neighbors, weights, degrees, masses)


def between_parts(W: csr_array, labels: np.ndarray, parts: int, pairs: np.ndarray) -> np.ndarray:
    """For each of the (edges, 2) pairs of labels, the sum of W between the nodes that have them."""
    if not len(pairs):
        return np.zeros(0)
    inside = csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (len(labels), parts))
    return csr_array(inside.T @ (W @ inside))[pairs[:, 0], pairs[:, 1]]


def members(labels: np.ndarray) -> list[np.ndarray]:
    """The positions of each label from 0, in ascending order."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


@compiled
def _select(
    starts: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    place, room = np.zeros(len(starts), np.int32), 0
    for i in range(len(nodes)):
        place[nodes[i]] = i + 1
        room += starts[nodes[i] + 1] - starts[nodes[i]]
    new_starts, degrees = np.zeros(len(nodes) + 1, np.int32), np.zeros(len(nodes))
    new_neighbors, new_weights = np.empty(room, np.int32), np.empty(room)
    count = 0
    for i in range(len(nodes)):
        for e in range(starts[nodes[i]], starts[nodes[i] + 1]):
            j = place[neighbors[e]] - 1
            if j >= 0 and j != i and weights[e] != 0:
                new_neighbors[count], new_weights[count] = j, weights[e]
                degrees[i] += weights[e]
                count += 1
        new_starts[i + 1] = count
    return new_starts, new_neighbors[:count], new_weights[:count], degrees


@compiled
def _breadth_first(starts: np.ndarray, neighbors: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
    nodes = len(starts) - 1
    order, component = np.empty(nodes, np.int64), np.zeros(nodes, np.int32)
    seen = count = 0
    for head in range(nodes):
        if head == seen:
            while component[first]:
                first = (first + 1) % nodes
            count += 1
            order[seen], component[first] = first, count
            seen += 1
        for e in range(starts[order[head]], starts[order[head] + 1]):
            if not component[neighbors[e]]:
                order[seen], component[neighbors[e]] = neighbors[e], count
                seen += 1
    for i in range(nodes):
        component[i] -= 1
    return order, component
