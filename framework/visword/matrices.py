"""Rows of vectors, as a NumPy array or a SciPy CSR array. SciPy is imported only for the latter."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

#: A 2-D NumPy array or a `scipy.sparse.csr_array`.
Matrix: TypeAlias = Any


def is_sparse(matrix: Matrix) -> bool:
    return hasattr(matrix, "tocsr")


def as_matrix(rows: Any) -> Matrix:
    """Rows as C-ordered float32 or as float32 CSR, copied only if need be."""
    if is_sparse(rows):
        from scipy.sparse import csr_array

        return csr_array(rows, dtype=np.float32)
    return np.ascontiguousarray(rows, np.float32)


def stack_rows(rows: Iterable[Matrix], count: int) -> Matrix:
    """Gather `count` one-row matrices, without holding the dense ones twice."""
    stream = iter(rows)
    first = next(stream)
    if is_sparse(first):
        from scipy.sparse import vstack

        return vstack([first, *stream], format="csr")
    stacked = np.empty((count, first.shape[1]), first.dtype)
    stacked[0] = first
    for i, row in enumerate(stream, 1):
        stacked[i] = row
    return stacked


def all_finite(matrix: Matrix) -> bool:
    return bool(np.isfinite(matrix.data if is_sparse(matrix) else matrix).all())
