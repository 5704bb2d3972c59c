"""Hard assignment: c_j = 1 for the word nearest to the descriptor, and 0 for the others.

Distance is Euclidean, or Hamming's for words of packed bits.
"""

import numpy as np

from visword import Coder, SparseCodes, Vocabulary
from visword_plugins.hamming import HammingSearch
from visword_plugins.nearest import WordSearch


class VQ(Coder):
    """Each descriptor counts once for its nearest word."""

    accepts_binary = True

    def encode(self, X: np.ndarray, vocabulary: Vocabulary) -> SparseCodes:
        words = vocabulary.words_
        if words.dtype == np.uint8:
            index, _ = vocabulary.derived(HammingSearch, words).nearest(X)
        else:
            index, _ = vocabulary.derived(WordSearch, words).nearest(X)
        return SparseCodes.from_table(index, None, len(words))
