"""Hierarchical k-means (Nistér and Stewénius 2006): each node's rows are clustered into its children.

A level's nodes are dealt out among their parents by the parents' numbers of rows, so a tree may have any number of
leaves, and they hold about equally many rows. Many parents go through Lloyd's rounds together.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from visword import compiled, parallel_blocks, parallel_map
from visword_plugins.branches import Level, centred
from visword_plugins.tree_search import TreeSearch, centre_of

_GROUP = 16_384  # parents are taken together until they hold about this many rows
_ROWS_A_CHILD = 64  # the rounds use no more than this
_CROWDED = 4  # a parent counts for at most this many average ones: its rows may all be equal
_CELL_ROUNDS = 6


class Growth(NamedTuple):
    centres: list[np.ndarray]  #: the nodes of each level
    starts: list[np.ndarray]  #: for each level, where each parent's children start, and where the last end
    order: np.ndarray  #: the rows, sorted by their node in the last level
    ends: np.ndarray  #: where each of those nodes' rows start in `order`, and where the last end


def level_sizes(leaves: int, branches: int) -> list[int]:
    """The nodes in each of the fewest levels that need no more than `branches` children a node, on average."""
    depth = max(1, math.ceil(math.log(leaves, branches) - 1e-9))
    return [round(leaves ** (level / depth)) for level in range(1, depth)] + [leaves]


def grow(X: np.ndarray, sizes: Sequence[int], rounds: int, seed: int, *, leaves: bool) -> Growth:
    """Levels of these sizes, less the nodes that get no rows.

    With `leaves`, the last level has exactly its size and the type of `X`, and the rows are not sorted into it.
    """
    tree = Growth([], [], np.random.default_rng(seed).permutation(len(X)), np.array([0, len(X)]))
    for depth, size in enumerate(sizes, 1):
        tree = _deepened(tree, X, size, rounds, leaves and depth == len(sizes))
    return tree


def search_by_cells(words: np.ndarray) -> TreeSearch:
    """A search of flat words, which are clustered into cells for it (an inverted file; Jégou et al. 2011)."""
    cells = grow(words, level_sizes(len(words), 512)[:-1], _CELL_ROUNDS, 0, leaves=False)
    order = cells.order[np.lexsort((cells.order, _numbered(cells.ends)))].astype(np.int32)
    return TreeSearch(words, cells.centres, [*cells.starts, cells.ends], order)


def _deepened(tree: Growth, X: np.ndarray, size: int, rounds: int, leaves: bool) -> Growth:
    ends, starts = tree.ends, _dealt(np.diff(tree.ends), size)
    bits = leaves and X.dtype == np.uint8
    centres = np.empty((size, X.shape[1] if bits else len(centre_of(X[:1]))), np.uint8 if bits else np.float32)
    homes = np.empty(len(X), np.int32)

    def split(group: tuple[int, int]) -> None:
        parents = slice(group[0], group[1] + 1)
        (low, high), (first, last) = ends[parents][[0, -1]], starts[parents][[0, -1]]
        family = _Families(X, tree.order[low:high], ends[parents] - low, starts[parents] - first)
        means = family.means(rounds, bits)
        centres[first:last] = np.packbits(means > 0.5, axis=1) if bits else means
        if not leaves:
            homes[low:high] = first + family.homes(means)

    cuts = [*np.unique(ends[:-1] // _GROUP, return_index=True)[1], len(ends) - 1]
    list(parallel_map(split, list(pairwise(cuts))))
    if leaves:
        return Growth([*tree.centres, centres], [*tree.starts, starts], tree.order, ends)
    counts = np.bincount(homes, minlength=size)
    used = counts > 0
    # A stable sort leaves each node's rows shuffled.
    order = tree.order[np.argsort(homes, kind="stable")]
    return Growth([*tree.centres, centres[used]], [*tree.starts, _running(used)[starts]], order, _running(counts[used]))


def _dealt(counts: np.ndarray, size: int) -> np.ndarray:
    """Where each parent's children start, when each gets one and the others go by its further rows."""
    spare, weights = size - len(counts), counts - 1
    capped = np.minimum(weights, _CROWDED * int(counts.mean()))
    running = _running(capped if capped.sum() >= spare else weights)
    return np.arange(len(running)) + running * spare // max(running[-1], 1)


def _running(counts: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(counts))


def _numbered(ends: np.ndarray) -> np.ndarray:
    """For each item, the number of its run."""
    return np.repeat(np.arange(len(ends) - 1, dtype=np.int32), np.diff(ends))


class _Families:
    """Some parents. Parent p has the shuffled rows `rows[ends[p] : ends[p + 1]]`, and children from `starts[p]`."""

    def __init__(self, X: np.ndarray, rows: np.ndarray, ends: np.ndarray, starts: np.ndarray) -> None:
        self.X, self.rows, self.starts, self.parents = X, rows, starts, _numbered(ends)
        self.centre = centre_of(X[rows[:: 1 + len(rows) // 256]])
        self.ranks = np.arange(len(rows)) - ends[self.parents]

    def means(self, rounds: int, bits: bool) -> np.ndarray:
        """The children after Lloyd's rounds from each parent's first rows. With `bits` they are zeros and ones."""
        children, origin = np.diff(self.starts)[self.parents], np.zeros_like(self.centre)
        used = self.ranks < _ROWS_A_CHILD * children
        points, parents = centred(self.X[self.rows[used]], self.centre), self.parents[used, None]
        means = centred(self.X[self.rows[self.ranks < children]], origin)[:, : len(origin)].copy()
        previous = np.empty(0, np.int32)
        for _ in range(rounds):
            homes = Level(means, self.starts, self.centre).descend(points, parents, 1)
            if np.array_equal(homes, previous):
                break
            sums, previous = word_sums(points, homes, len(means)), homes
            counts = sums[:, -1:]
            # A child without rows stays where it is, and so does a tied bit.
            moved = np.where(counts > 0, sums[:, : len(origin)] / np.maximum(counts, 1) + self.centre, means)
            means = np.rint(0.999 * moved + 0.001 * means) if bits else moved
        return means

    def homes(self, means: np.ndarray) -> np.ndarray:
        """Each row's nearest child."""
        level = Level(means, self.starts, self.centre)

        def assign(block: slice) -> np.ndarray:
            return level.descend(centred(self.X[self.rows[block]], self.centre), self.parents[block, None], 1)[:, 0]

        return np.concatenate(parallel_blocks(assign, len(self.rows), 4096))


@compiled
def word_sums(X: np.ndarray, index: np.ndarray, words: int) -> np.ndarray:
    """For each word, the sum of its descriptors and then their number."""
    sums = np.zeros((words, X.shape[1] + 1), np.float32)
    for i in range(len(X)):
        total = sums[index[i, 0]]
        for d in range(X.shape[1]):
            total[d] += X[i, d]
        total[-1] += 1
    return sums
