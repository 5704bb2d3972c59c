"""Exact solves with L + σM for small graphs: LDLᵀ within the matrix's envelope (George and Liu 1981).

In reverse breadth-first order each row's entries lie close to the diagonal, and elimination fills nothing outside
them. A row is then one run of memory, and every step is a dot product.
"""

import numpy as np

from visword import compiled
from visword_plugins.graphs.adjacency import Graph

#: σ as a share of a typical eigenvalue. It makes L invertible and leaves the small eigenvalues far apart.
SHIFT = 1e-9
# A graph is small if it has at most this many nodes, or if its factor takes at most this many products.
_FEW_NODES, _FEW_PRODUCTS = 1200, 3e7


class Envelope:
    """A graph in an order that suits elimination."""

    def __init__(self, graph: Graph) -> None:
        self.order = graph.search(graph.search()[0][-1])[0][::-1].copy()
        self.graph = graph.part(self.order)
        self.ends = _row_ends(self.graph.starts, self.graph.neighbors)

    @classmethod
    def if_small(cls, graph: Graph) -> "Envelope | None":
        if graph.nodes <= _FEW_NODES:
            return cls(graph)
        if graph.nodes**2 > 2 * _FEW_PRODUCTS:  # too many even for a square grid
            return None
        envelope = cls(graph)
        return envelope if np.square(np.diff(envelope.ends)).sum() <= 2 * _FEW_PRODUCTS else None

    def factor(self, shift: float) -> np.ndarray:
        """The rows of the factor of L + shift·M, each ending in its pivot's reciprocal."""
        graph, rows = self.graph, np.zeros(self.ends[-1])
        # The degrees are rounded sums: a trace more keeps the pivots positive beside very light nodes.
        rows[self.ends[1:] - 1] = graph.degrees * (1 + 1e-13) + shift * graph.masses
        _eliminate(graph.starts, graph.neighbors, graph.weights, self.ends, rows)
        return rows

    def count_below(self, value: float) -> int:
        """How many eigenvalues are smaller: as many as L − value·M has negative pivots (Sylvester's law)."""
        return int(np.count_nonzero(self.factor(-value)[self.ends[1:] - 1] < 0))


@compiled(inline="always")
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled(inline="always")
def subtract(factor: float, a: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(a)):
        target[i] -= factor * a[i]


@compiled
def solve(ends: np.ndarray, rows: np.ndarray, x: np.ndarray) -> None:
    """Turn the right-hand side `x`, in the envelope's order, into the solution."""
    for i in range(len(x)):
        row = rows[ends[i] : ends[i + 1] - 1]
        x[i] -= dot(row, x[i - len(row) : i])
    for i in range(len(x)):
        x[i] *= rows[ends[i + 1] - 1]
    for i in range(len(x) - 1, 0, -1):
        row = rows[ends[i] : ends[i + 1] - 1]
        subtract(x[i], row, x[i - len(row) : i])


@compiled
def _row_ends(starts: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    ends = np.zeros(len(starts), np.int64)
    for i in range(len(starts) - 1):
        first = i
        for e in range(starts[i], starts[i + 1]):
            first = min(first, neighbors[e])
        ends[i + 1] = ends[i] + i - first + 1
    return ends


@compiled
def _eliminate(
    starts: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, ends: np.ndarray, rows: np.ndarray
) -> None:
    for i in range(len(starts) - 1):
        diagonal = ends[i + 1] - 1
        for e in range(starts[i], starts[i + 1]):
            if neighbors[e] < i:
                rows[diagonal - i + neighbors[e]] -= weights[e]
        for at in range(ends[i], diagonal):
            j = i - (diagonal - at)
            above = ends[j + 1] - 1
            shared = min(at - ends[i], above - ends[j])
            rows[at] -= dot(rows[at - shared : at], rows[above - shared : above])
        pivot = rows[diagonal]
        for at in range(ends[i], diagonal):
            scaled = rows[at] * rows[ends[i - (diagonal - at) + 1] - 1]
            pivot -= scaled * rows[at]
            rows[at] = scaled
        rows[diagonal] = 1 / pivot
