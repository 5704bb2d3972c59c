"""Linear support vector machines with the squared hinge loss, one for each class against the rest.

    min ½‖w‖² + Σ_i C_i · max(0, 1 − y_i (w·x_i + b))²

The intercept b is free. Few rows are solved in the dual, on one Gram matrix for all classes. Many rows, and
problems that are too ill-conditioned for that, are solved by Newton's method in double precision.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from visword import Classifier, Matrix, ViswordError, as_matrix, is_sparse, parallel_blocks, param
from visword_plugins.classifiers import linear_dual, linear_primal
from visword_plugins.classifiers.labels import class_weights, number_classes
from visword_plugins.sparse_columns import keep_columns, narrowed


@dataclass(kw_only=True)
class LinearSVM(Classifier):
    """One-versus-rest linear SVMs, for long vectors or many images; the model holds only their weights."""

    C: float = param(10.0, "The cost of a training error; smaller values give smoother rules.", gt=0)
    balanced: bool = param(True, "Weigh the images so that a rare class counts as much as a common one.")

    def fit(self, X: Matrix, y: Any = None, shared: dict[str, Any] | None = None) -> Self:
        """`shared` keeps work for other fits to the same rows."""
        X = as_matrix(X)
        self.classes_, numbers = number_classes(X, y)
        self.width_ = int(X.shape[1])
        # Sparse rows get weights only for the columns that they use.
        self.columns_: np.ndarray | None
        self.columns_, X = narrowed(X) if is_sparse(X) else (None, X)
        costs = self.C * (class_weights(numbers)[numbers] if self.balanced else np.ones(len(numbers)))
        binary = len(self.classes_) == 2
        signs = np.where(numbers == np.arange(binary, len(self.classes_))[:, None], 1.0, -1.0)

        solution = linear_dual.solve(X, signs, costs, {} if shared is None else shared)
        weights, intercept = solution or linear_primal.solve(X, signs, costs)
        if binary:
            weights, intercept = np.concatenate([-weights, weights]), np.concatenate([-intercept, intercept])
        self.weights_, self.intercept_ = np.ascontiguousarray(weights.T, np.float32), intercept
        return self

    def class_scores(self, X: Matrix) -> np.ndarray:
        X = as_matrix(X)
        if X.ndim != 2 or X.shape[1] != self.width_:
            raise ViswordError(f"The classifier learned from vectors of {self.width_} values; these are {X.shape}.")
        scores = np.empty((X.shape[0], len(self.classes_)))

        def fill(block: slice) -> None:
            rows = X[block] if self.columns_ is None else keep_columns(X[block], self.columns_)
            scores[block] = rows @ self.weights_ + self.intercept_

        parallel_blocks(fill, len(scores), 256)
        return scores
