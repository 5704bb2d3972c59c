"""Support vector machines, one for each class against the rest, solved by scikit-learn's libsvm.

    score_c(x) = Σ_i α_ci · k(x, x_i) + b_c

All machines share one Gram matrix, and one list of support vectors.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from visword import Classifier, Matrix, as_matrix, parallel_map, param
from visword_plugins.classifiers.labels import class_weights, number_classes
from visword_plugins.classifiers.libsvm import Solver


@dataclass(kw_only=True)
class SVM(Classifier):
    """One-versus-rest SVMs on the recipe's kernel."""

    uses_kernel = True

    C: float = param(10.0, "The cost of a training error; smaller values give smoother rules.", gt=0)
    balanced: bool = param(True, "Weigh the images so that a rare class counts as much as a common one.")

    def fit(self, X: Matrix, y: Any = None, shared: dict[Any, Any] | None = None) -> Self:
        X = as_matrix(X)
        self.classes_, numbers = number_classes(X, y)
        gram = np.ascontiguousarray(self.gram(X, X), np.float64)
        costs = self.C * (class_weights(numbers)[numbers] if self.balanced else np.ones(len(numbers)))
        solver, free = Solver(), ({} if shared is None else shared.setdefault(SVM, {}))

        def solve(number: int) -> np.ndarray:
            # A machine with no coefficient at its bound is the solution for all costs that it stays under.
            if number not in free or (np.abs(free[number][:-1]) > costs).any():
                solution = solver.solve(gram, numbers == number, costs)
                if (np.abs(solution[:-1]) >= (1 - 1e-9) * costs).any():
                    return solution
                free[number] = solution
            return free[number]

        if len(self.classes_) == 2:
            solutions = np.outer(solve(1), [-1, 1])
        else:
            solutions = np.column_stack(list(parallel_map(solve, range(len(self.classes_)))))
        if shared is None:
            support = np.flatnonzero(solutions[:-1].any(axis=1))
            self.support_vectors_, self.coefficients_ = X[support], solutions[support]
        else:  # with all rows kept, the settings share the Gram matrix of the test images too
            self.support_vectors_, self.coefficients_ = X, solutions[:-1]
        self.intercept_ = solutions[-1].copy()
        return self

    def class_scores(self, X: Matrix) -> np.ndarray:
        return self.gram(as_matrix(X), self.support_vectors_) @ self.coefficients_ + self.intercept_
