"""Sparse coding (Yang, Yu, Gong and Huang 2009): with the words as the rows of B,

c = argmin ½‖x − cB‖² + λ‖c‖₁, optionally with c ≥ 0
"""

from dataclasses import dataclass

import numpy as np

from visword import Coder, SparseCodes, Traits, Vocabulary, param
from visword_plugins.lasso import Lasso, require_few_atoms


@dataclass(kw_only=True)
class Sparse(Coder):
    """Each descriptor as a weighted sum of a few words, chosen by the lasso."""

    penalty: float = param(0.15, "λ: more gives fewer words. The default suits descriptors of unit length.", gt=0)
    positive: bool = param(False, "Allow no negative weights.")

    def check(self, given: Traits, vocabulary: Vocabulary | None = None) -> Traits:
        if vocabulary is not None:
            require_few_atoms(vocabulary.words)
        return Traits(signed=not self.positive)

    def encode(self, X: np.ndarray, vocabulary: Vocabulary) -> SparseCodes:
        return vocabulary.derived(Lasso, vocabulary.words_).solve(X, self.penalty, self.positive)
