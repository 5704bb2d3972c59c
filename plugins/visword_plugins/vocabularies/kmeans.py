"""Lloyd's k-means: minimise Σ ‖x − b(x)‖², b(x) being the word nearest to x.

Each round assigns the descriptors to their words, then moves each word to the mean of its descriptors.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from visword import Vocabulary, as_matrix, compiled, parallel_blocks, param
from visword_plugins.nearest import WordSearch


@dataclass(kw_only=True)
class KMeans(Vocabulary):
    """Words at the means of clusters of descriptors."""

    rounds: int = param(14, "Rounds of assigning and averaging, after as many on a quarter of the sample.", ge=1)

    def fit(self, X: np.ndarray, y: np.ndarray | None = None, seed: int = 0) -> Self:
        X = as_matrix(X)
        self.require_enough(len(X))
        rng = np.random.default_rng(seed)
        words = X[rng.choice(len(X), self.words, replace=False)]
        # The early rounds move the words far, and a fraction of the descriptors shows them the way.
        rough = X[np.sort(rng.choice(len(X), min(len(X), max(len(X) // 4, 32 * self.words)), replace=False))]
        for rows, rounds in ((rough, self.rounds), (X, self.rounds)):
            for _ in range(rounds):
                previous, words = words, _improve(rows, words)
                if np.array_equal(previous, words):
                    break
        self.words_ = words
        return self


def _improve(X: np.ndarray, words: np.ndarray) -> np.ndarray:
    search = WordSearch(words)
    distances = np.empty(len(X), np.float32)

    def assign(block: slice) -> np.ndarray:
        index, distances[block, None] = search.nearest(X[block])
        return _sums(X[block], index, len(words))

    sums = sum(parallel_blocks(assign, len(X), max(4096, 8 * len(words))), np.zeros(1))
    counts = sums[:, -1:]
    means = (sums[:, :-1] / np.maximum(counts, 1)).astype(np.float32)
    if len(empty := np.flatnonzero(counts == 0)):
        # Words that lost all their descriptors move to those that are served worst.
        means[empty] = X[np.argsort(-distances, kind="stable")[: len(empty)]]
    return means


@compiled
def _sums(X: np.ndarray, index: np.ndarray, words: int) -> np.ndarray:
    """For each word, the sum of its descriptors and then their number."""
    sums = np.zeros((words, X.shape[1] + 1), np.float32)
    for i in range(len(X)):
        total = sums[index[i, 0]]
        for d in range(X.shape[1]):
            total[d] += X[i, d]
        total[-1] += 1
    return sums
