"""Greedy merging on any weighted graph (Felzenszwalb and Huttenlocher 2004).

Edges are taken from light to heavy. One of weight w joins the components A and B at its ends if

    w < min(Int(A) + k / |A|, Int(B) + k / |B|)

where Int is the heaviest edge that has joined a component, and k is the scale.
"""

import numpy as np

from visword import compiled
from visword_plugins.union_find import find, number_sets

_DIGIT = 11  # bits sorted in one pass; three passes cover a float32


def merge_edges(nodes: int, pairs: np.ndarray, weights: np.ndarray, scale: float, min_size: int = 1) -> np.ndarray:
    """Each node's component, numbered from 0, for (edges, 2) `pairs` with `weights` that are not negative.

    Afterwards, components of under `min_size` nodes are joined across their lightest edges.
    """
    pairs, weights = np.ascontiguousarray(pairs, np.int32), np.ascontiguousarray(weights, np.float32)
    parent, sizes = np.arange(nodes, dtype=np.int32), np.ones(nodes, np.int32)
    limits = np.full(nodes, scale, np.float32)
    refused = _merge(parent, sizes, limits, pairs, weights, sort_edges(weights), np.float32(scale))
    _merge_small(parent, sizes, pairs, refused, min_size)
    return number_sets(parent)


def sort_edges(weights: np.ndarray) -> np.ndarray:
    """The stable ascending order of float32 weights that are not negative, in time proportional to their number."""
    # Such floats are ordered as their bits are.
    bits = weights.view(np.int32)
    order, spare = np.arange(len(bits), dtype=np.int32), np.empty(len(bits), np.int32)
    for shift in range(0, 31, _DIGIT):
        _sort_by_digit(bits, shift, order, spare)
        order, spare = spare, order
    return order


@compiled
def _sort_by_digit(bits: np.ndarray, shift: int, order: np.ndarray, result: np.ndarray) -> None:
    mask = (0x7FFFFFFF >> shift) & ((1 << _DIGIT) - 1)
    starts = np.zeros(mask + 2, np.uint32)
    for value in bits:
        starts[np.uint32((value >> shift) & mask) + 1] += 1
    for digit in range(mask):
        starts[digit + 1] += starts[digit]
    for edge in order:
        digit = np.uint32((bits[np.uint32(edge)] >> shift) & mask)
        result[starts[digit]] = edge
        starts[digit] += 1


@compiled
def _merge(
    parent: np.ndarray,
    sizes: np.ndarray,
    limits: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    scale: float,
) -> np.ndarray:
    """Returns the edges that were refused, which it gathers at the start of `order`."""
    refused = 0
    for i in range(len(order)):
        edge = np.uint32(order[i])
        a, b = find(parent, pairs[edge, 0]), find(parent, pairs[edge, 1])
        if a == b:
            continue
        if weights[edge] < min(limits[a], limits[b]):
            root = _unite(parent, sizes, a, b)
            limits[root] = weights[edge] + scale / np.float32(sizes[root])
        else:
            order[refused] = edge
            refused += 1
    return order[:refused]


@compiled
def _merge_small(parent: np.ndarray, sizes: np.ndarray, pairs: np.ndarray, order: np.ndarray, min_size: int) -> None:
    for edge in order:
        a, b = find(parent, pairs[edge, 0]), find(parent, pairs[edge, 1])
        if a != b and min(sizes[a], sizes[b]) < min_size:
            _unite(parent, sizes, a, b)


@compiled(inline="always")
def _unite(parent: np.ndarray, sizes: np.ndarray, a: int, b: int) -> int:
    """The larger root stays, which keeps paths short."""
    root, other = (a, b) if sizes[a] >= sizes[b] else (b, a)
    parent[other] = root
    sizes[root] += sizes[other]
    return root
