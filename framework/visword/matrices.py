"""Rows of vectors, as a NumPy array or a SciPy CSR array. SciPy is imported only for the latter."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

#: A 2-D NumPy array or a `scipy.sparse.csr_array`.
Matrix: TypeAlias = Any


def is_sparse(matrix: Matrix) -> bool:
    return hasattr(matrix, "tocsr")


def as_matrix(rows: Any) -> Matrix:
    """Rows as C-ordered float32 or as float32 CSR. If they are that already, the same object."""
    if is_sparse(rows):
        from scipy.sparse import csr_array

        return rows if isinstance(rows, csr_array) and rows.dtype == np.float32 else csr_array(rows, dtype=np.float32)
    return np.ascontiguousarray(rows, np.float32)


class RowStack:
    """Gathers up to `count` one-row matrices, without holding the dense ones twice."""

    def __init__(self, count: int) -> None:
        self._room, self._filled = count, 0
        self._rows: Any = []

    def add(self, row: Matrix) -> None:
        if is_sparse(row):
            self._rows.append(row)
            return
        if not self._filled:
            self._rows = np.empty((self._room, row.shape[1]), row.dtype)
        self._rows[self._filled] = row
        self._filled += 1

    def matrix(self) -> Matrix:
        if self._filled:
            return self._rows[: self._filled]
        from scipy.sparse import vstack

        return vstack(self._rows, format="csr")


def stack_rows(rows: Iterable[Matrix], count: int) -> Matrix:
    stack = RowStack(count)
    for row in rows:
        stack.add(row)
    return stack.matrix()


def join_columns(parts: Sequence[Matrix], scales: np.ndarray) -> Matrix:
    """The scaled matrices side by side; sparse if any is."""
    factors = scales.astype(np.float32)
    if any(map(is_sparse, parts)):
        from scipy.sparse import csr_array, hstack

        return hstack([csr_array(part) * factor for part, factor in zip(parts, factors, strict=True)], format="csr")
    joined, start = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), np.float32), 0
    for part, factor in zip(parts, factors, strict=True):
        np.multiply(part, factor, out=joined[:, start : (start := start + part.shape[1])])
    return joined


def byte_size(matrix: Matrix) -> int:
    return matrix.data.nbytes + matrix.indices.nbytes if is_sparse(matrix) else matrix.nbytes


def all_finite(matrix: Matrix) -> bool:
    return bool(np.isfinite(matrix.data if is_sparse(matrix) else matrix).all())
