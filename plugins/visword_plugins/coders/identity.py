"""No coding: c = x. Packed bits become one value of 0 or 1 each."""

from typing import Any

import numpy as np

from visword import Coder, DenseCodes, Traits


class Identity(Coder):
    """The descriptors are their own codes, so histograms can be pooled with no vocabulary."""

    accepts_binary = True
    needs_vocabulary = False

    def check(self, given: Traits) -> Traits:
        return Traits(width=given.width and 8 * given.width) if given.binary else given

    def encode(self, X: np.ndarray, vocabulary: Any = None) -> DenseCodes:
        return DenseCodes(np.unpackbits(X, axis=1, bitorder="little") if X.dtype == np.uint8 else X)
