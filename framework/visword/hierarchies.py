"""Nested segmentations of one image."""

from dataclasses import dataclass

import numpy as np

from visword.errors import ViswordError
from visword.labels import renumber


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A binary tree over the n finest regions. As in SciPy's linkage, merge i makes the node n + i."""

    leaves: np.ndarray  #: (H, W) int32, from 0 to n − 1
    merges: np.ndarray  #: (n − 1, 2) integers, the nodes that each merge joins
    levels: np.ndarray  #: (n − 1,) the level of each merge, from 0 to 1 and never falling

    def cut(self, level: float | None = None, *, regions: int | None = None) -> np.ndarray:
        """The labels after all merges up to `level`, or with that many `regions` (at most the leaves)."""
        return renumber(self.groups(level, regions=regions)[self.leaves])

    def groups(self, level: float | None = None, *, regions: int | None = None) -> np.ndarray:
        """The node that each leaf belongs to in such a cut."""
        count = len(self.merges) + 1
        if regions is None:
            if level is None:
                raise ViswordError("A cut needs a level or a number of regions.")
            done = int(np.searchsorted(self.levels, level, side="right"))
        elif level is not None or regions < 1:
            raise ViswordError("A cut takes either a level, or a number of regions of at least 1.")
        else:
            done = max(count - regions, 0)
        node = np.arange(count + done, dtype=np.int32)
        node[self.merges[:done]] = np.arange(count, count + done)[:, None]
        while not np.array_equal(above := node[node], node):
            node = above
        return node[:count]

    def contours(self) -> np.ndarray:
        """For each pixel, the level at which its boundary to the right or below vanishes; 0 inside a leaf."""
        count = len(self.merges) + 1
        strength = np.zeros(self.leaves.shape, np.float32)
        for here, there in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
            differ = self.leaves[here] != self.leaves[there]
            levels = self.levels[self._joints(self.leaves[here][differ], self.leaves[there][differ]) - count]
            strength[here][differ] = np.maximum(strength[here][differ], levels)
        return strength

    def _joints(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The lowest node above each pair. A parent's number is larger than its children's."""
        count = len(self.merges) + 1
        parent = np.arange(2 * count - 1)
        parent[self.merges] = np.arange(count, 2 * count - 1)[:, None]
        pairs, which = np.unique(a.astype(np.int64) * count + b, return_inverse=True)
        a, b = np.divmod(pairs, count)
        while (a != b).any():
            a, b = np.where(a < b, parent[a], a), np.where(b < a, parent[b], b)
        return a[which]
