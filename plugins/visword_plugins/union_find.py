"""Disjoint sets, as an int32 array of parents in which a root is its own parent."""

import numpy as np

from visword import compiled


@compiled(inline="always")
def find(parent: np.ndarray, i: int) -> int:
    """The root of `i`. It halves the path on the way."""
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@compiled(inline="always")
def join(parent: np.ndarray, a: int, b: int) -> int:
    """Unite the sets of `a` and `b` under the smaller root, and return it."""
    a, b = find(parent, a), find(parent, b)
    parent[max(a, b)] = min(a, b)
    return min(a, b)


@compiled
def number_sets(parent: np.ndarray) -> np.ndarray:
    """Each element's set, numbered from 0 in the order of their first elements."""
    numbers = np.full(len(parent), -1, np.int32)
    count = 0
    for i in range(len(parent)):
        root = find(parent, i)
        if numbers[root] < 0:
            numbers[root] = count
            count += 1
        numbers[i] = numbers[root]
    return numbers


@compiled
def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """The numbered components of a graph of `count` nodes with the (edges, 2) `pairs`."""
    parent = np.empty(count, np.int32)
    for i in range(count):
        parent[i] = i
    for edge in range(len(pairs)):
        join(parent, pairs[edge, 0], pairs[edge, 1])
    return number_sets(parent)
