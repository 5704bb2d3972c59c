"""Approximate solves with L + σM for large graphs: multigrid by pairing nodes (Notay 2010).

A Gauss-Seidel sweep removes the error that changes from node to node. What is left is nearly constant across heavy
edges, so it is solved for on a graph in which their ends are one node; and so on, down to a graph that is small.
"""

from typing import NamedTuple

import numpy as np

from visword import ViswordError, compiled
from visword_plugins.graphs.adjacency import INDEFINITE, Graph
from visword_plugins.graphs.envelope import SHIFT, Envelope, solve

#: Columns that a sweep takes at once, with their sums in registers.
WIDTH = 4
# An edge is heavy from this share of a node's heaviest.
_HEAVY = 0.25
# Merged nodes make a graph too stiff, so that its corrections fall short. Under 2, the cycle stays positive definite.
_STRETCH = 1.6


class Level(NamedTuple):
    graph: Graph
    diagonal: np.ndarray  #: of L + σM
    parents: np.ndarray  #: each node's number in the next graph


class Multigrid:
    """Ever coarser versions of a connected graph. The last has at least `fewest` nodes."""

    def __init__(self, graph: Graph, fewest: int) -> None:
        self.shift = SHIFT * graph.scale
        self.levels: list[Level] = []
        while not (envelope := Envelope.if_small(graph)):
            coarse, parents = _coarsened(graph)
            if coarse.nodes < fewest:  # as when all nodes hang on a few hubs
                parents = (np.argsort(np.argsort(parents, kind="stable")) * fewest // graph.nodes).astype(np.int32)
                coarse = _merged(graph, parents)
            self.levels.append(Level(graph, graph.degrees + self.shift * graph.masses, parents))
            graph = coarse
        self.coarsest, self.factor = envelope, envelope.factor(self.shift)

    def solve(self, B: np.ndarray, depth: int = 0) -> np.ndarray:
        """About (L + σM)⁻¹B for (nodes, WIDTH) B, by a symmetric W-cycle."""
        X = np.zeros_like(B)
        if depth == len(self.levels):
            columns = B[self.coarsest.order].T.copy()
            for column in columns:
                solve(self.coarsest.ends, self.factor, column)
            X[self.coarsest.order] = columns.T
            return X
        graph, diagonal, parents = self.levels[depth]
        system = (graph.starts, graph.neighbors, graph.weights, diagonal, B, X)
        nodes = self.levels[depth + 1].graph.nodes if depth + 1 < len(self.levels) else self.coarsest.graph.nodes
        for _ in range(2 if depth else 1):
            _sweep(*system, 0, graph.nodes, 1)
            remainder = np.zeros((nodes, WIDTH))
            _restrict(*system, parents, remainder)
            _correct(self.solve(remainder, depth + 1), parents, X)
            _sweep(*system, graph.nodes - 1, -1, -1)
        return X


def _coarsened(graph: Graph) -> tuple[Graph, np.ndarray]:
    """Pairs of pairs, until the graph has shrunk enough for two visits to cost less than one to the finer."""
    coarse, parents = graph, np.arange(graph.nodes, dtype=np.int32)
    heaviest = np.zeros(graph.nodes)
    while 3 * coarse.nodes > graph.nodes:
        unhindered = not heaviest.any()
        pairs, heaviest = _pair(coarse.starts, coarse.neighbors, coarse.weights, heaviest)
        if unhindered and len(heaviest) == coarse.nodes:
            raise ViswordError(INDEFINITE)
        if len(heaviest) > 0.8 * coarse.nodes:  # too few joined: let any edge do
            heaviest[:] = 0
        coarse, parents = _merged(coarse, pairs), pairs[parents]
    return coarse, parents


def _merged(graph: Graph, parents: np.ndarray) -> Graph:
    masses = np.bincount(parents, graph.masses)
    return Graph(*_merge(graph.starts, graph.neighbors, graph.weights, parents, len(masses)), masses)


@compiled
def _pair(
    starts: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, inner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Join each node to its heaviest free neighbour, or else to its heaviest one's group.

    `inner` is the heaviest edge within each node so far; that of each group is returned. A tight group that hangs on
    light edges stays alone: no sweep could move it, so the coarse graph must.
    """
    parents, heaviest = np.full(len(inner), -1, np.int32), np.zeros(len(inner))
    count = 0
    for i in range(len(inner)):
        if parents[i] >= 0:
            continue
        free = best = i
        free_weight = best_weight = 0.0
        for e in range(starts[i], starts[i + 1]):
            j, weight = neighbors[e], weights[e]
            if weight >= _HEAVY * min(inner[i], inner[j]):
                if weight > best_weight:
                    best, best_weight = j, weight
                if weight > free_weight and parents[j] < 0:
                    free, free_weight = j, weight
        other = free if free_weight >= _HEAVY * best_weight else best
        if parents[other] < 0:
            parents[other] = count
            count += 1
        parents[i] = parents[other]
        heaviest[parents[i]] = max(heaviest[parents[i]], best_weight, inner[i], inner[other])
    return parents, heaviest[:count]


@compiled
def _merge(
    starts: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, parents: np.ndarray, nodes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    head, following = np.full(nodes, -1, np.int32), np.empty(len(parents), np.int32)
    for i in range(len(parents)):
        following[i], head[parents[i]] = head[parents[i]], i
    new_starts, degrees, place = np.zeros(nodes + 1, np.int32), np.zeros(nodes), np.full(nodes, -1, np.int32)
    new_neighbors, new_weights = np.empty(len(weights), np.int32), np.empty(len(weights))
    count = 0
    for group in range(nodes):
        i = head[group]
        while i >= 0:
            for e in range(starts[i], starts[i + 1]):
                other = parents[neighbors[e]]
                if other != group:
                    if place[other] < new_starts[group]:
                        place[other], new_neighbors[count], new_weights[count] = count, other, 0
                        count += 1
                    new_weights[place[other]] += weights[e]
                    degrees[group] += weights[e]
            i = following[i]
        new_starts[group + 1] = count
    return new_starts, new_neighbors[:count], new_weights[:count], degrees


@compiled(inline="always")
def pull(
    starts: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, X: np.ndarray, i: int
) -> tuple[float, float, float, float]:
    """Row i of WX."""
    a = b = c = d = 0.0
    for e in range(np.uint32(starts[i]), np.uint32(starts[i + 1])):  # unsigned: no test for negative indices
        j, weight = np.uint32(neighbors[e]), weights[e]
        a, b, c, d = a + weight * X[j, 0], b + weight * X[j, 1], c + weight * X[j, 2], d + weight * X[j, 3]
    return a, b, c, d


@compiled
def _sweep(
    starts: np.ndarray,
    neighbors: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    B: np.ndarray,
    X: np.ndarray,
    first: int,
    end: int,
    step: int,
) -> None:
    for i in range(first, end, step):
        sums, inverse = pull(starts, neighbors, weights, X, i), 1 / diagonal[i]
        for column in range(WIDTH):
            X[i, column] = (B[i, column] + sums[column]) * inverse


@compiled
def _restrict(
    starts: np.ndarray,
    neighbors: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    B: np.ndarray,
    X: np.ndarray,
    parents: np.ndarray,
    remainder: np.ndarray,
) -> None:
    for i in range(len(parents)):
        sums = pull(starts, neighbors, weights, X, i)
        for column in range(WIDTH):
            remainder[parents[i], column] += B[i, column] + sums[column] - diagonal[i] * X[i, column]


@compiled
def _correct(coarse: np.ndarray, parents: np.ndarray, X: np.ndarray) -> None:
    for i in range(len(parents)):
        for column in range(WIDTH):
            X[i, column] += _STRETCH * coarse[parents[i], column]
