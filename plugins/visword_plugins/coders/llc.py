"""Locality-constrained linear coding (Wang et al. 2010).

    min ‖x − Bc‖² + λ‖d ⊙ c‖²  with  Σc = 1,    d_j = exp((dist_j − max dist) / σ)

With C = (B − x)(B − x)ᵀ the minimiser is c ∝ (C + λ·diag(d²))⁻¹·1. The fast form keeps only the nearest words,
and has a small multiple of trace(C)·I in place of the penalty.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from visword import Codes, DenseCodes, SparseCodes, Traits, Vocabulary, param
from visword_plugins.coders.affine import affine_weights, penalized_weights
from visword_plugins.nearest import WordSearch, checked_rows
from visword_plugins.word_search import Descent, NearestCoder

#: Refinement moves the words whose weight exceeds this.
_SIGNIFICANT = 0.01
#: It chooses those words for this many descriptors at once.
_BATCH = 256


@dataclass(kw_only=True)
class LLC(NearestCoder):
    """Each descriptor as a combination of nearby words whose weights sum to 1."""

    neighbors: int = param(5, "Nearest words that share a descriptor, unless exact.", ge=1, le=1024)
    ridge: float = param(1e-4, "Steadies the weights of the nearest words; a share of trace(C).", ge=1e-6, le=1e6)
    exact: bool = param(False, "Use all words, with a penalty that grows with distance. Far slower.")
    penalty: float = param(500.0, "λ, the weight of the exact form's locality term.", gt=0, le=1e30)
    sigma: float = param(0.2, "σ, the distance over which the exact form's locality grows e-fold.", gt=0)
    refine: bool = param(False, "Move the words so that the codes reconstruct the descriptors better.")
    refine_samples: int = param(20_000, "Descriptors that refinement visits.", ge=1)

    @property
    def learns(self) -> bool:
        return self.refine

    def check(self, given: Traits, vocabulary: Vocabulary | None = None) -> Traits:
        # Weights that sum to 1 are soft counts, though a few of them are negative.
        return Traits(width=vocabulary.words if vocabulary else None)

    def encode(self, X: np.ndarray, vocabulary: Vocabulary) -> Codes:
        holder = self if self.refine else vocabulary
        return self._codes(X, self.search(holder))

    def _codes(self, X: np.ndarray, search: WordSearch | Descent) -> Codes:
        if self.exact:
            return DenseCodes(penalized_weights(checked_rows(X, search.words), search.words, self.penalty, self.sigma))
        index, squares = search.nearest(X, self.neighbors)
        weights = affine_weights(search.padded, index, squares, self.ridge)
        return SparseCodes.from_table(index, weights, len(search.words))

    def fit(
        self, X: np.ndarray, y: np.ndarray | None = None, vocabulary: Vocabulary | None = None, seed: int = 0
    ) -> Self:
        """Refine a copy of the words by stochastic gradient steps on ‖x − Bc‖²."""
        if not self.refine:
            return self
        if vocabulary is None:
            raise TypeError("Refinement starts from a fitted vocabulary: pass it as `vocabulary`.")
        sample = X[np.random.default_rng(seed).permutation(len(X))[: self.refine_samples]]
        words = vocabulary.words_.astype(np.float64)
        # The paper's unit ball, for descriptors of any length.
        radius = float(np.linalg.norm(sample, axis=1).max(initial=1e-30))
        for start in range(0, len(sample), _BATCH):
            batch = sample[start : start + _BATCH]
            chosen = np.abs(self._codes(batch, WordSearch(words)).to_dense()) > _SIGNIFICANT
            for i, (x, row) in enumerate(zip(batch, chosen, strict=True), start + 1):
                if len(used := np.flatnonzero(row)):
                    words[used] = self._stepped(words[used], x, i**-0.5, radius)
        self.words_ = words.astype(np.float32)
        return self

    def _stepped(self, B: np.ndarray, x: np.ndarray, rate: float, radius: float) -> np.ndarray:
        """Refit x on the words B alone, step them against the gradient, and keep them in the ball."""
        C = (B - x) @ (B - x).T
        c = np.linalg.solve(C / max(C.trace(), 1e-300) + self.ridge * np.eye(len(B)), np.ones(len(B)))
        c /= c.sum()
        # A step beyond the one that removes the whole residual would overshoot.
        B = B + min(2 * rate, 1 / (c @ c)) * np.outer(c, x - c @ B)
        return B * (radius / np.maximum(np.linalg.norm(B, axis=1, keepdims=True), radius))
