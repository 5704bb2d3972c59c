"""A vocabulary tree (Nistér and Stewénius 2006): k-means within the clusters of k-means, whose leaves are the words.

A search descends from the root and keeps the nearest few nodes of each level (Schindler, Brown and Szeliski 2007).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from visword import as_matrix, learned, param
from visword_plugins.tree_growth import grow, level_sizes
from visword_plugins.tree_search import TreeSearch
from visword_plugins.word_search import MOST_PROBES, Probed

_AMPLE = 2_000_000  # beyond this many descriptors, three a word have to do


@dataclass(kw_only=True)
class Tree(Probed):
    """Up to millions of words, by hierarchical k-means on real or binary descriptors."""

    accepts_binary = True

    probes: int = param(8, "Nodes of each level that a search keeps.", ge=1, le=MOST_PROBES)
    branches: int = param(
        256, "Most children of an average node. The tree is as shallow as that allows.", ge=2, le=4096
    )
    rounds: int = param(8, "Most rounds of k-means in each node.", ge=1, le=1000)

    #: The nodes of each level above the words.
    centres_: list[np.ndarray] = learned()
    #: For each level, the words' included, where the children of each node above it start.
    starts_: list[np.ndarray] = learned()

    @property
    def sample_size(self) -> int:
        return max(self.samples, min(10 * self.words, _AMPLE), 3 * self.words)

    def fit(self, X: np.ndarray, y: np.ndarray | None = None, seed: int = 0) -> Self:
        X = X if X.dtype == np.uint8 else as_matrix(X)
        self.require_enough(len(X))
        grown = grow(X, level_sizes(self.words, self.branches), self.rounds, seed, leaves=True)
        self.centres_, self.starts_, self.words_ = grown.centres[:-1], grown.starts, grown.centres[-1]
        return self

    def tree(self) -> TreeSearch:
        return self.derived(self._lay_out, self.words_)

    def _lay_out(self, words: np.ndarray) -> TreeSearch:
        return TreeSearch(words, self.centres_, self.starts_)
