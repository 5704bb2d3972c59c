"""Sparse rows without their empty columns, so that no work or memory goes by the full width."""

import numpy as np

from visword import Matrix, is_sparse


def narrowed(X: Matrix) -> tuple[np.ndarray, Matrix]:
    """The columns that CSR rows use, and the rows with those alone. The values are not copied."""
    if X.shape[1] <= len(X.indices):
        used = np.zeros(X.shape[1], np.bool_)
        used[X.indices] = True
        columns = np.flatnonzero(used)
        indices = X.indices if used.all() else (np.cumsum(used, dtype=X.indices.dtype) - 1)[X.indices]
    else:
        columns, indices = np.unique(X.indices, return_inverse=True)
    return columns, type(X)((X.data, indices.astype(X.indices.dtype, copy=False), X.indptr), (X.shape[0], len(columns)))


def keep_columns(X: Matrix, columns: np.ndarray) -> Matrix:
    """`X[:, columns]` for sorted columns."""
    if not is_sparse(X):
        return X[:, columns]
    places = np.searchsorted(columns, X.indices)
    kept = np.flatnonzero(columns.take(places, mode="clip") == X.indices) if len(columns) else places[:0]
    return type(X)((X.data[kept], places[kept], np.searchsorted(kept, X.indptr)), (X.shape[0], len(columns)))
