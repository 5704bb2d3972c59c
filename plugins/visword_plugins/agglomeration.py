"""Greedy merging of a region graph: the two regions across the weakest boundary become one, again and again.

Regions and boundaries are rows of sums, which add up as they merge. What makes a boundary weak is left to the caller,
whose loop is

    for edge in range(len(graph.ends)):
        set_score(graph, edge, score(graph, edge))
    for step in range(steps):
        for edge in merge_weakest(graph, step):
            set_score(graph, edge, score(graph, edge))

A merge takes time in proportion to the boundaries of its two regions.
"""

from typing import NamedTuple

import numpy as np

from visword import compiled


class Agglomeration(NamedTuple):
    """A merged region keeps the row of one of its parts, and so does a merged boundary."""

    regions: np.ndarray  #: (n, any) float32 sums over each region
    boundaries: np.ndarray  #: (edges, any) float32 sums along each boundary
    outlines: np.ndarray  #: (n, any) the sum of the boundaries around each region
    ends: np.ndarray  #: (edges, 2) the regions on both sides; −1 once the boundary is gone
    scores: np.ndarray  #: a binary tree: [edges + e] is the score of edge e, and [i] the lesser of [2i] and [2i + 1]
    nodes: np.ndarray  #: (n,) each row's node in the tree of merges; −1 once it is absorbed
    merges: np.ndarray  #: (n − 1, 2) the nodes that merge i joins into the node n + i
    costs: np.ndarray  #: (n − 1,) the score of each merge
    links: np.ndarray  #: [2·edges + r] starts the list of region r's sides, 2e or 2e + 1; [side] is the next, or −1
    work: np.ndarray  #: (2, n) the edge to each neighbour during a merge, and the edges that it changed


def agglomeration(pairs: np.ndarray, regions: np.ndarray, boundaries: np.ndarray) -> Agglomeration:
    """The state before the first merge, for distinct (edges, 2) `pairs`. The arguments are copied."""
    count, edges = len(regions), len(pairs)
    graph = Agglomeration(
        regions=np.array(regions, np.float32, order="C"),
        boundaries=np.array(boundaries, np.float32, order="C"),
        outlines=np.zeros((count, boundaries.shape[1]), np.float32),
        ends=np.array(pairs, np.int32, order="C"),
        scores=np.full(2 * edges, np.inf, np.float32),
        nodes=np.arange(count, dtype=np.int32),
        merges=np.zeros((count - 1, 2), np.int32),
        costs=np.zeros(count - 1, np.float32),
        links=np.full(2 * edges + count, -1, np.int32),
        work=np.full((2, count), -1, np.int32),
    )
    _link(graph.ends, graph.links, graph.boundaries, graph.outlines)
    return graph


@compiled
def set_score(graph: Agglomeration, edge: int, score: float) -> None:
    """Give a boundary a finite score."""
    _put(graph.scores, edge, score)


@compiled
def merge_weakest(graph: Agglomeration, step: int) -> np.ndarray:
    """Make merge number `step`, for which a boundary must be left. Returns the new region's boundaries."""
    scores, ends, nodes = graph.scores, graph.ends, graph.nodes
    at = 1
    while at < len(ends):
        at = 2 * at + (scores[2 * at + 1] < scores[2 * at])
    edge = at - len(ends)
    a, b = ends[edge, 0], ends[edge, 1]
    graph.merges[step, 0], graph.merges[step, 1], graph.costs[step] = nodes[a], nodes[b], scores[at]
    nodes[a], nodes[b] = len(nodes) + step, -1
    _add(graph.regions, a, b)
    _add(graph.outlines, a, b)
    for column in range(graph.outlines.shape[1]):
        graph.outlines[a, column] -= 2 * graph.boundaries[edge, column]
    _remove(ends, scores, edge)
    return _unite_boundaries(graph, a, b)


@compiled
def _unite_boundaries(graph: Agglomeration, a: int, b: int) -> np.ndarray:
    """Make a's list anew from both lists. Two boundaries with the same neighbour become one."""
    ends, links, edge_to, changed = graph.ends, graph.links, graph.work[0], graph.work[1]
    heads, first, count = 2 * len(ends), -1, 0
    for region in (a, b):
        following = links[heads + region]
        while following >= 0:
            side, following = following, links[following]
            edge, neighbor = side >> 1, ends[side >> 1, 1 - (side & 1)]
            if neighbor >= 0 and edge_to[neighbor] >= 0:
                _add(graph.boundaries, edge_to[neighbor], edge)
                _remove(ends, graph.scores, edge)
            elif neighbor >= 0:
                ends[edge, side & 1], edge_to[neighbor], changed[count], links[side] = a, edge, edge, first
                first, count = side, count + 1
    links[heads + a] = first
    for edge in changed[:count]:
        edge_to[ends[edge, 0] + ends[edge, 1] - a] = -1
    return changed[:count]


@compiled
def _link(ends: np.ndarray, links: np.ndarray, boundaries: np.ndarray, outlines: np.ndarray) -> None:
    for side in range(2 * len(ends)):
        region = ends[side >> 1, side & 1]
        links[side], links[2 * len(ends) + region] = links[2 * len(ends) + region], side
        for column in range(outlines.shape[1]):
            outlines[region, column] += boundaries[side >> 1, column]


@compiled
def _add(rows: np.ndarray, target: int, source: int) -> None:
    for column in range(rows.shape[1]):
        rows[target, column] += rows[source, column]


@compiled
def _remove(ends: np.ndarray, scores: np.ndarray, edge: int) -> None:
    ends[edge, 0] = ends[edge, 1] = -1
    _put(scores, edge, np.inf)


@compiled
def _put(scores: np.ndarray, edge: int, score: float) -> None:
    at = len(scores) // 2 + edge
    scores[at] = score
    while at > 1:
        at >>= 1
        scores[at] = min(scores[2 * at], scores[2 * at + 1])
