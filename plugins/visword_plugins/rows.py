"""Arithmetic that treats dense and sparse rows alike."""

from collections.abc import Callable

import numpy as np

from visword import Matrix, ViswordError, is_sparse


def map_values(X: Matrix, function: Callable[[np.ndarray], np.ndarray]) -> Matrix:
    """Apply a function that takes zero to zero to every entry."""
    return type(X)((function(X.data), X.indices, X.indptr), X.shape) if is_sparse(X) else function(X)


def row_sums(X: Matrix) -> np.ndarray:
    return np.asarray(X.sum(axis=1)).ravel()


def squared_norms(X: Matrix) -> np.ndarray:
    return row_sums(map_values(X, np.square)) if is_sparse(X) else np.einsum("ij,ij->i", X, X)


def scale_rows(X: Matrix, factors: np.ndarray) -> Matrix:
    factors = factors.astype(np.float32, copy=False)
    spread = np.repeat(factors, np.diff(X.indptr)) if is_sparse(X) else factors[:, None]
    return map_values(X, lambda values: values * spread)


def divide_rows(X: Matrix, divisors: np.ndarray) -> Matrix:
    """Rows whose divisor is zero stay as they are."""
    return scale_rows(X, 1 / np.where(divisors > 1e-30, divisors, 1))


def unit_l1(X: Matrix) -> Matrix:
    return divide_rows(X, row_sums(abs(X)))


def unit_l2(X: Matrix) -> Matrix:
    return divide_rows(X, np.sqrt(squared_norms(X)))


def require_non_negative(X: Matrix, who: str) -> None:
    values = X.data if is_sparse(X) else X
    if values.size and values.min() < 0:
        raise ViswordError(f"{who} needs vectors without negative values, and an earlier stage gave some.")
