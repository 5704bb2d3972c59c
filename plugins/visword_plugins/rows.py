"""Arithmetic that treats dense and sparse rows alike."""

from collections.abc import Callable

import numpy as np

from visword import Matrix, as_matrix, compiled, is_sparse
from visword_plugins import ragged, simd
from visword_plugins.simd import LANES

_BLOCK = 16  # rows that are measured before any is scaled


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
    return divide_rows(X, row_sums(abs(X))) if is_sparse(X) else _unit_dense(X, 1, False)


def unit_l2(X: Matrix) -> Matrix:
    return divide_rows(X, np.sqrt(squared_norms(X))) if is_sparse(X) else _unit_dense(X, 2, False)


def signed_root(X: Matrix) -> Matrix:
    return map_values(X, lambda values: _unit_dense(values.reshape(1, -1), 0, True).reshape(values.shape))


def root_of_unit_l1(X: Matrix) -> Matrix:
    return signed_root(unit_l1(X)) if is_sparse(X) else _unit_dense(X, 1, True)


def _unit_dense(X: np.ndarray, norm: int, root: bool) -> np.ndarray:
    """Rows divided by their L1 or L2 norm (0: neither), and then perhaps their signed square roots."""
    X = as_matrix(X)
    out = np.empty_like(X)
    _scale(X, norm, root, out)
    return out


@compiled
def _scale(X: np.ndarray, norm: int, root: bool, out: np.ndarray) -> None:
    factors = np.ones(_BLOCK, np.float32)
    for start in range(0, len(X), _BLOCK):
        count = min(_BLOCK, len(X) - start)
        # With the norms of a block found first, no row waits for its own sum and division.
        for i in range(count if norm else 0):
            sums = simd.full(0, LANES)
            for d in range(0, X.shape[1], LANES):
                x = ragged.load(X, (start + i, d))
                sums += simd.absolute(x) if norm == 1 else x * x
            length = simd.total(sums) if norm == 1 else np.sqrt(simd.total(sums))
            factors[i] = np.float32(1) / length if length > 1e-30 else np.float32(1)
        for i in range(count):
            for d in range(0, X.shape[1], LANES):
                x = ragged.load(X, (start + i, d)) * factors[i]
                if root:
                    size = simd.sqrt(simd.absolute(x))
                    x = simd.where_less(x, 0, 0 - size, size)
                ragged.store(out, (start + i, d), x)
