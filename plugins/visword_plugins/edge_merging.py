"""Greedy merging on any weighted graph (Felzenszwalb and Huttenlocher 2004).

Edges are taken from light to heavy. One of weight w joins the components A and B at its ends if

    w < min(Int(A) + k / |A|, Int(B) + k / |B|)

where Int is the heaviest edge that has joined a component, and k is the scale.
"""

from typing import Any

import numpy as np

from visword import compiled
from visword_plugins.union_find import find, number_sets

_BITS = 11  # sorted in one pass; three passes cover a float32
_DIGITS = 1 << _BITS
_BATCH = 256


def merge_edges(nodes: int, pairs: np.ndarray, weights: np.ndarray, scale: float, min_size: int = 1) -> np.ndarray:
    """Each node's component, numbered from 0, for (edges, 2) `pairs` with `weights` that are not negative.

    Afterwards, components of under `min_size` nodes are joined across their lightest edges.
    """
    pairs, weights = np.ascontiguousarray(pairs, np.int32), np.ascontiguousarray(weights, np.float32)
    parent, sizes = np.arange(nodes, dtype=np.int32), np.ones(nodes, np.int32)
    limits = np.full(nodes, scale, np.float32)
    refused = _merge(parent, sizes, limits, pairs, *sort_edges(weights), np.float32(scale))
    _merge_small(parent, sizes, pairs, refused, min_size)
    return number_sets(parent)


def sort_edges(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stable ascending order of float32 weights that are not negative, and the weights in that order."""
    # Such floats are ordered as their bits are. A key holds those above the edge's number.
    keys, spare = np.empty(len(weights), np.int64), np.empty(len(weights), np.int64)
    _radix_sort(weights.view(np.int32), keys, spare)
    keys = keys.astype("<i8", copy=False)
    return keys.view("<i4")[::2], keys.view("<f4")[1::2]


@compiled
def _radix_sort(bits: np.ndarray, keys: np.ndarray, spare: np.ndarray) -> None:
    """Three passes from the lowest digit up, which end in `keys`."""
    starts = np.zeros((3, _DIGITS + 1), np.uint32)
    for edge in range(len(bits)):
        spare[edge] = np.int64(bits[edge]) << 32 | edge
        for place in range(3):
            starts[place, _digit(spare[edge], place) + np.uint64(1)] += 1
    for place in range(3):
        for digit in range(_DIGITS):
            starts[place, digit + 1] += starts[place, digit]
        for key in spare:
            keys[starts[place, _digit(key, place)]] = key
            starts[place, _digit(key, place)] += 1
        keys, spare = spare, keys


@compiled(forceinline=True)
def _digit(key: int, place: int) -> Any:
    return np.uint64(key >> (30 + _BITS * place) & (_DIGITS - 1))


@compiled
def _merge(
    parent: np.ndarray,
    sizes: np.ndarray,
    limits: np.ndarray,
    pairs: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    scale: np.float32,
) -> np.ndarray:
    """Returns the edges that were refused, which it gathers at the start of `order`."""
    refused = 0
    ends, places = np.empty((_BATCH, 2), np.uint32), np.empty(_BATCH, np.uint32)
    for start in range(0, len(order), _BATCH):
        # Most edges lie within a component. Loops without branches fetch and drop them, so that their loads overlap.
        batch = order[start : start + _BATCH]
        for i in range(len(batch)):
            ends[i, 0], ends[i, 1] = pairs[np.uint32(batch[i]), 0], pairs[np.uint32(batch[i]), 1]
        count = np.uint64(0)
        for i in range(len(batch)):
            a, b = _ancestor(parent, ends[i, 0]), _ancestor(parent, ends[i, 1])
            ends[count, 0], ends[count, 1], places[count] = a, b, start + i
            count += np.uint64(a != b)
        for i in range(count):
            a, b = np.uint32(find(parent, ends[i, 0])), np.uint32(find(parent, ends[i, 1]))
            if a == b:
                continue
            if weights[places[i]] < min(limits[a], limits[b]):
                root = _unite(parent, sizes, a, b)
                limits[root] = weights[places[i]] + scale / np.float32(sizes[root])
            else:
                order[refused] = order[places[i]]
                refused += 1
    return order[:refused]


@compiled(forceinline=True)
def _ancestor(parent: np.ndarray, node: int) -> Any:
    """The node three steps up, which is nearly always the root, and becomes the parent."""
    above = parent[np.uint32(parent[np.uint32(parent[np.uint32(node)])])]
    parent[np.uint32(node)] = above
    return np.uint32(above)


@compiled
def _merge_small(parent: np.ndarray, sizes: np.ndarray, pairs: np.ndarray, order: np.ndarray, min_size: int) -> None:
    ends = np.empty((_BATCH, 2), np.uint32)
    for start in range(0, len(order), _BATCH):
        batch = order[start : start + _BATCH]
        for i in range(len(batch)):
            ends[i, 0], ends[i, 1] = pairs[np.uint32(batch[i]), 0], pairs[np.uint32(batch[i]), 1]
        count = np.uint64(0)
        for i in range(len(batch)):  # a root is at least as large as any node below it
            a, b = _ancestor(parent, ends[i, 0]), _ancestor(parent, ends[i, 1])
            ends[count, 0], ends[count, 1] = a, b
            count += np.uint64((a != b) & (min(sizes[a], sizes[b]) < min_size))
        for i in range(count):
            a, b = np.uint32(find(parent, ends[i, 0])), np.uint32(find(parent, ends[i, 1]))
            if a != b and min(sizes[a], sizes[b]) < min_size:
                _unite(parent, sizes, a, b)


@compiled(forceinline=True)
def _unite(parent: np.ndarray, sizes: np.ndarray, a: Any, b: Any) -> Any:
    """The larger root stays, which keeps paths short."""
    root, other = (a, b) if sizes[a] >= sizes[b] else (b, a)
    parent[other] = root
    sizes[root] += sizes[other]
    return root
