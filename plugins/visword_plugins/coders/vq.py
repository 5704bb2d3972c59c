"""Hard assignment: c_j = 1 for the word nearest to the descriptor, and 0 for the others.

Distance is Euclidean, or Hamming's for words of packed bits.
"""

from dataclasses import dataclass

import numpy as np

from visword import SparseCodes, Vocabulary, param
from visword_plugins.word_search import NearestCoder


@dataclass(kw_only=True)
class VQ(NearestCoder):
    """Each descriptor counts once for its nearest word."""

    accepts_binary = True

    query_words: int = param(1, "Nearest words that each descriptor of a search's query counts for.", ge=1, le=64)

    def encode(self, X: np.ndarray, vocabulary: Vocabulary, query: bool = False) -> SparseCodes:
        index, _ = self.search(vocabulary).nearest(X, self.query_words if query else 1)
        return SparseCodes.from_table(index, None, len(vocabulary.words_))
