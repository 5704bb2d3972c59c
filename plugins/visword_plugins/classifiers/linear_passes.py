"""Products with the training rows for all machines in one pass, summed in double precision.

A row is read once and serves every machine. Dense rows skip the machines that give them no weight; sparse rows
take the machines as the innermost axis, so that an entry touches one run of memory.
"""

from collections.abc import Callable

import numpy as np

from visword import Matrix, compiled, is_sparse, parallel_map

#: Sums are split into at most this many parts, whatever the number of jobs.
_PARTS = 4


class Passes:
    """Arguments and results have one row a machine."""

    def __init__(self, X: Matrix) -> None:
        self.X = X
        self.count, self.width = X.shape
        self.entries = len(X.data) if is_sparse(X) else X.size
        parts = max(1, min(_PARTS, self.entries // max(1 << 19, 16 * self.width)))
        self._spans = [(self.count * part // parts, self.count * (part + 1) // parts) for part in range(parts)]

    def scores(self, V: np.ndarray) -> np.ndarray:
        """V·Xᵀ."""
        X, out = self.X, np.empty((len(V), self.count))
        if is_sparse(X):
            across = np.ascontiguousarray(V.T)
            self._each(lambda *span: _sparse_scores(X.indptr, X.indices, X.data, across, out, *span))
        else:
            self._each(lambda *span: _dense_scores(X, V, out, *span))
        return out

    def combine(self, R: np.ndarray, squares: bool = False) -> np.ndarray:
        """R·X, or the same with the squares of the entries of X."""
        X = self.X
        if is_sparse(X):
            parts = self._each(lambda *s: _sparse_combine(X.indptr, X.indices, X.data, self.width, R, squares, *s).T)
        else:
            parts = self._each(lambda *span: _dense_combine(X, R, squares, *span))
        return np.ascontiguousarray(sum(parts[1:], parts[0]))

    def curve(self, V: np.ndarray, H: np.ndarray) -> np.ndarray:
        """(V·Xᵀ ⊙ H)·X."""
        if is_sparse(self.X):
            return self.combine(self.scores(V) * H)
        parts = self._each(lambda *span: _dense_curve(self.X, V, H, *span))
        return sum(parts[1:], parts[0])

    def _each(self, function: Callable[..., np.ndarray | None]) -> list:
        if len(self._spans) == 1:
            return [function(*self._spans[0])]
        return list(parallel_map(lambda span: function(*span), self._spans))


@compiled
def _dense_scores(X: np.ndarray, V: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    for i in range(start, stop):
        for m in range(len(V)):
            total = 0.0
            for j in range(X.shape[1]):
                total += X[i, j] * V[m, j]
            out[m, i] = total


@compiled
def _dense_combine(X: np.ndarray, R: np.ndarray, squares: bool, start: int, stop: int) -> np.ndarray:
    out = np.zeros((len(R), X.shape[1]))
    for i in range(start, stop):
        for m in range(len(R)):
            factor = R[m, i]
            if factor != 0:
                for j in range(X.shape[1]):
                    out[m, j] += factor * X[i, j] * (X[i, j] if squares else 1.0)
    return out


@compiled
def _dense_curve(X: np.ndarray, V: np.ndarray, H: np.ndarray, start: int, stop: int) -> np.ndarray:
    out = np.zeros(V.shape)
    for i in range(start, stop):
        for m in range(len(V)):
            if H[m, i] != 0:
                total = 0.0
                for j in range(X.shape[1]):
                    total += X[i, j] * V[m, j]
                total *= H[m, i]
                for j in range(X.shape[1]):
                    out[m, j] += total * X[i, j]
    return out


@compiled
def _sparse_scores(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, V: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    totals = np.empty(len(out))
    for i in range(start, stop):
        totals[:] = 0
        for n in range(starts[i], starts[i + 1]):
            column, value = np.uint64(columns[n]), values[n]
            for m in range(len(totals)):
                totals[m] += value * V[column, m]
        for m in range(len(totals)):
            out[m, i] = totals[m]


@compiled
def _sparse_combine(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    width: int,
    R: np.ndarray,
    squares: bool,
    start: int,
    stop: int,
) -> np.ndarray:
    out = np.zeros((width, len(R)))
    for i in range(start, stop):
        for m in range(len(R)):
            factor = R[m, i]
            if factor != 0:
                for n in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                    out[np.uint64(columns[n]), m] += factor * values[n] * (values[n] if squares else 1.0)
    return out
