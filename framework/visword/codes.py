"""Codes, one for each keypoint, and how they add up in the cells of a pooler.

A pooler says which cells each keypoint is in. The codes know how to accumulate, so they need never be dense.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from visword.errors import ViswordError
from visword.jit import compiled
from visword.matrices import Matrix, is_sparse

Reduction = Literal["sum", "max"]

#: Sparse codes pool into a sparse vector when it would have more entries than this.
DENSE_LIMIT = 1 << 20


class Cells(NamedTuple):
    """Which cells each keypoint is in: one column for each grid or label map."""

    members: np.ndarray  #: (keypoints, layers) int32 cell numbers, -1 for none
    total: int  #: the number of cells in all layers


class Codes(ABC):
    """A matrix of one row a keypoint and `width` columns, in whatever form suits the coder."""

    width: int

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def to_dense(self) -> np.ndarray: ...

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.to_dense(), dtype, copy=copy)

    def accumulate(self, cells: Cells, reduction: Reduction) -> Matrix:
        """One new float32 row for each cell: the sum or maximum of its keypoints' codes, or zeros."""
        return DenseCodes(self.to_dense()).accumulate(cells, reduction)

    def __abs__(self) -> "Codes":
        return DenseCodes(np.abs(self.to_dense()))


class DenseCodes(Codes):
    def __init__(self, rows: np.ndarray) -> None:
        self.rows = np.ascontiguousarray(rows, np.float32)
        self.width = rows.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def to_dense(self) -> np.ndarray:
        return self.rows

    def accumulate(self, cells: Cells, reduction: Reduction) -> Matrix:
        pooled = np.zeros((cells.total, self.width), np.float32)
        _add_dense(self.rows, cells.members, reduction == "max", np.zeros(cells.total, np.bool_), pooled)
        return pooled


@dataclass(frozen=True, eq=False)
class SparseCodes(Codes):
    """Row i holds `weight[j]` in column `index[j]`, for j from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray  #: int64
    index: np.ndarray  #: int32, distinct within a row
    weight: np.ndarray  #: float32
    width: int

    @classmethod
    def from_table(cls, index: np.ndarray, weight: np.ndarray | None, width: int) -> "SparseCodes":
        """Codes with equally many entries each, from (keypoints, entries) arrays. None weighs all as 1."""
        starts = np.arange(0, index.size + 1, index.shape[1], dtype=np.int64)
        weight = np.ones(index.size, np.float32) if weight is None else weight.astype(np.float32, copy=False)
        return cls(starts, index.astype(np.int32, copy=False).ravel(), weight.ravel(), width)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __abs__(self) -> "SparseCodes":
        return replace(self, weight=np.abs(self.weight))

    def to_dense(self) -> np.ndarray:
        dense = np.zeros((len(self), self.width), np.float32)
        dense[np.repeat(np.arange(len(self)), np.diff(self.starts)), self.index] = self.weight
        return dense

    def accumulate(self, cells: Cells, reduction: Reduction) -> Matrix:
        if cells.total * self.width <= DENSE_LIMIT:
            return self._accumulate_dense(cells, reduction)
        return self._accumulate_sparse(cells, reduction)

    def _accumulate_sparse(self, cells: Cells, reduction: Reduction) -> Matrix:
        """Sort the entries by cell and column and reduce each run, so that nothing is as large as the width."""
        from scipy.sparse import csr_array

        if len(self.index) and not 0 <= self.index.min() <= self.index.max() < self.width:
            raise self._outside()
        members = np.repeat(cells.members, np.diff(self.starts), axis=0)
        inside = members >= 0
        places = (members * np.int64(self.width) + self.index[:, None])[inside]
        order = np.argsort(places)
        places, weights = places[order], np.broadcast_to(self.weight[:, None], inside.shape)[inside][order]
        runs = np.flatnonzero(np.diff(places, prepend=-1))
        cell, columns = np.divmod(places[runs], self.width)
        if reduction == "sum":
            values = np.add.reduceat(weights, runs, dtype=np.float64).astype(np.float32)
        else:
            # A keypoint with no entry in a column has a zero there, which beats negative weights.
            values = np.maximum.reduceat(weights, runs)
            keypoints = np.bincount(cells.members[cells.members >= 0], minlength=cells.total)
            values[(values < 0) & (np.diff(runs, append=len(places)) < keypoints[cell])] = 0
        starts = np.searchsorted(cell, np.arange(cells.total + 1))
        return csr_array((values, columns.astype(np.int32), starts.astype(np.int32)), (cells.total, self.width))

    def _outside(self) -> ViswordError:
        return ViswordError(f"A code names a column outside its width of {self.width}.")

    def _accumulate_dense(self, cells: Cells, reduction: Reduction) -> np.ndarray:
        pooled = np.zeros((cells.total, self.width), np.float32)
        add = _sum_sparse if reduction == "sum" else _max_sparse
        if not add(self.starts, self.index, self.weight, cells.members, pooled):
            raise self._outside()
        return pooled


def as_codes(codes: Any) -> Codes:
    """What a coder returned: Codes, an array or a SciPy sparse matrix."""
    if isinstance(codes, Codes):
        return codes
    if not is_sparse(codes):
        return DenseCodes(np.asarray(codes))
    rows = codes.tocsr().astype(np.float32)
    rows.sum_duplicates()
    return SparseCodes(rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data, rows.shape[1])


@compiled
def _add_dense(rows: np.ndarray, members: np.ndarray, maximum: bool, seen: np.ndarray, pooled: np.ndarray) -> None:
    for i in range(len(rows)):
        for cell in members[i]:
            if cell < 0:
                continue
            if maximum and seen[cell]:
                for j in range(rows.shape[1]):
                    pooled[cell, j] = max(pooled[cell, j], rows[i, j])
            else:
                for j in range(rows.shape[1]):
                    pooled[cell, j] += rows[i, j]
            seen[cell] = True


@compiled
def _sum_sparse(
    starts: np.ndarray, index: np.ndarray, weight: np.ndarray, members: np.ndarray, pooled: np.ndarray
) -> bool:
    for i in range(len(members)):
        for j in range(starts[i], starts[i + 1]):
            if not 0 <= index[j] < pooled.shape[1]:
                return False
            for layer in range(members.shape[1]):
                if members[i, layer] >= 0:
                    pooled[members[i, layer], index[j]] += weight[j]
    return True


@compiled
def _max_sparse(
    starts: np.ndarray, index: np.ndarray, weight: np.ndarray, members: np.ndarray, pooled: np.ndarray
) -> bool:
    keypoints = np.zeros(len(pooled), np.int32)
    entries = np.zeros(pooled.shape, np.int32)
    for i in range(len(members)):
        for layer in range(members.shape[1]):
            cell = members[i, layer]
            if cell < 0:
                continue
            keypoints[cell] += 1
            for j in range(starts[i], starts[i + 1]):
                column = index[j]
                if not 0 <= column < pooled.shape[1]:
                    return False
                best = pooled[cell, column] if entries[cell, column] else weight[j]
                pooled[cell, column] = max(best, weight[j])
                entries[cell, column] += 1
    # A keypoint with no entry in a column has a zero there, which beats negative weights.
    for cell in range(len(pooled)):
        for column in range(pooled.shape[1]):
            if entries[cell, column] < keypoints[cell]:
                pooled[cell, column] = max(pooled[cell, column], np.float32(0))
    return True
