"""Hard assignment: c_j = 1 for the word nearest to the descriptor, and 0 for the others.

Distance is Euclidean, or Hamming's for words of packed bits.
"""

from dataclasses import dataclass

import numpy as np

from visword import Coder, SparseCodes, Vocabulary, param
from visword_plugins.hamming import HammingSearch
from visword_plugins.nearest import WordSearch


@dataclass(kw_only=True)
class VQ(Coder):
    """Each descriptor counts once for its nearest word."""

    accepts_binary = True

    query_words: int = param(1, "Nearest words that each descriptor of a search's query counts for.", ge=1, le=64)

    def encode(self, X: np.ndarray, vocabulary: Vocabulary, query: bool = False) -> SparseCodes:
        words, k = vocabulary.words_, self.query_words if query else 1
        if words.dtype == np.uint8:
            index, _ = vocabulary.derived(HammingSearch, words).nearest(X, k)
        else:
            index, _ = vocabulary.derived(WordSearch, words).nearest(X, k)
        return SparseCodes.from_table(index, None, len(words))
