"""The one way for a coder to find the nearest words of any vocabulary, exactly or through a tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from visword import Coder, Vocabulary, as_matrix, param
from visword_plugins.hamming import HammingSearch
from visword_plugins.nearest import WordSearch
from visword_plugins.tree_growth import search_by_cells
from visword_plugins.tree_search import TreeSearch

MOST_PROBES = 1024


@dataclass(frozen=True)
class Descent:
    """The search of a tree with so many nodes kept in each level."""

    tree: TreeSearch
    probes: int

    def nearest(self, X: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
        return self.tree.nearest(X, k, self.probes)

    @property
    def words(self) -> np.ndarray:
        return self.tree.words

    @property
    def padded(self) -> np.ndarray:
        return self.tree.padded


@dataclass(kw_only=True)
class Probed(Vocabulary):
    """A vocabulary that says how it is to be searched."""

    probes: int | None = param(
        None, "Search only so many of the nearest cells of words. By default the search is exact.", ge=1, le=MOST_PROBES
    )

    def tree(self) -> TreeSearch:
        return self.derived(_cells, self.words_)


@dataclass(kw_only=True)
class NearestCoder(Coder):
    """A coder that starts from each descriptor's nearest words."""

    probes: int | None = param(
        None,
        "Search only so many of the nearest cells of words. By default as the vocabulary says.",
        ge=1,
        le=MOST_PROBES,
    )

    def search(self, holder: Any) -> Any:
        """The search among the `words_` of a vocabulary or another component. It is laid out once."""
        words, own = holder.words_, isinstance(holder, Probed)
        if probes := self.probes or (holder.probes if own else None):
            return Descent(holder.tree() if own else holder.derived(_cells, words), probes)
        return holder.derived(HammingSearch if self.accepts_binary and words.dtype == np.uint8 else WordSearch, words)


def _cells(words: np.ndarray) -> TreeSearch:
    return search_by_cells(words if words.dtype == np.uint8 else as_matrix(words))
