"""Hard assignment: c_j = 1 for the word nearest to the descriptor, and 0 for the others."""

import numpy as np

from visword import Coder, SparseCodes, Vocabulary
from visword_plugins.nearest import WordSearch


class VQ(Coder):
    """Each descriptor counts once for its nearest word."""

    def encode(self, X: np.ndarray, vocabulary: Vocabulary) -> SparseCodes:
        index, _ = vocabulary.derived(WordSearch, vocabulary.words_).nearest(X)
        return SparseCodes.from_table(index, None, len(vocabulary.words_))
