"""Term frequency times inverse document frequency (Sivic and Zisserman 2003).

    t_i = (n_id / n_d) · ln(N / n_i)

for N training images, n_i of which hold word i. A word in all of them weighs 0, and so does a word in none.
"""

from typing import Self

import numpy as np

from visword import Matrix, RecipeError, Traits, Transform, as_matrix, is_sparse
from visword_plugins.rows import map_values, require_non_negative, unit_l1


class TfIdf(Transform):
    """Weigh each word's share of an image by how rare the word is among the training images."""

    def check(self, given: Traits) -> Traits:
        if given.signed:
            raise RecipeError("tfidf weighs counts, and an earlier stage gives negative values.")
        return given

    def fit(self, X: Matrix, y: np.ndarray | None = None) -> Self:
        X = as_matrix(X)
        require_non_negative(X, "tfidf")
        holders = np.asarray((X > 0).sum(axis=0)).ravel()
        self.idf_ = (np.log(X.shape[0] / np.maximum(holders, 1)) * (holders > 0)).astype(np.float32)
        return self

    def transform(self, X: Matrix) -> Matrix:
        shares = unit_l1(as_matrix(X))
        idf = self.idf_[shares.indices] if is_sparse(shares) else self.idf_
        return map_values(shares, lambda values: values * idf)
