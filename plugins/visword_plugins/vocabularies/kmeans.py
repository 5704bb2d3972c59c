"""Lloyd's k-means: minimise Σ ‖x − b(x)‖², b(x) being the word nearest to x.

Each round assigns the descriptors to their words, then moves each word to the mean of its descriptors.
With `probes` the assignment is approximate (Philbin et al. 2007).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from visword import RecipeError, as_matrix, parallel_blocks, param
from visword_plugins.nearest import WordSearch
from visword_plugins.tree_growth import search_by_cells, word_sums
from visword_plugins.word_search import Descent, Probed

_MOST_EXACT = 100_000  # the time of exact rounds grows with the square of the words


@dataclass(kw_only=True)
class KMeans(Probed):
    """Words at the means of clusters of descriptors."""

    rounds: int = param(14, "Rounds of assigning and averaging, after as many on a quarter of the sample.", ge=1)

    def validate(self) -> None:
        if self.probes is None and not self.is_automatic and self.words > _MOST_EXACT:
            raise RecipeError(
                f"Exact k-means would take hours for {self.words:,} words. Set its probes to 16, or use tree."
            )

    def fit(self, X: np.ndarray, y: np.ndarray | None = None, seed: int = 0) -> Self:
        X = as_matrix(X)
        self.require_enough(len(X))
        rng = np.random.default_rng(seed)
        words = X[rng.choice(len(X), self.words, replace=False)]
        # The early rounds move the words far, and a fraction of the descriptors shows them the way.
        rough = X[np.sort(rng.choice(len(X), min(len(X), max(len(X) // 4, 32 * self.words)), replace=False))]
        for rows, rounds in ((rough, self.rounds), (X, self.rounds)):
            for _ in range(rounds):
                previous, words = words, _improve(rows, words, self.probes)
                if np.array_equal(previous, words):
                    break
        self.words_ = words
        return self


def _improve(X: np.ndarray, words: np.ndarray, probes: int | None) -> np.ndarray:
    search = Descent(search_by_cells(words), probes) if probes else WordSearch(words)
    distances = np.empty(len(X), np.float32)

    def assign(block: slice) -> np.ndarray:
        index, distances[block, None] = search.nearest(X[block])
        return word_sums(X[block], index, len(words))

    # A descent shares out its rows itself.
    sums = sum(parallel_blocks(assign, len(X), len(X) if probes else max(4096, 8 * len(words))), np.zeros(1))
    counts = sums[:, -1:]
    means = (sums[:, :-1] / np.maximum(counts, 1)).astype(np.float32)
    if len(empty := np.flatnonzero(counts == 0)):
        # Words that lost all their descriptors move to those that are served worst.
        means[empty] = X[np.argsort(-distances, kind="stable")[: len(empty)]]
    return means
