"""Codes made of the residuals between descriptors and their words, as in VLAD and Fisher vectors.

A descriptor that belongs to word k with the share q, at z = (x − μ_k) / σ_k, has the values

    g₁ₖ · q · z    and, with a second order,    g₂ₖ · q · (z² − 1)

in that word's columns. All words' first orders come first. Only the (descriptor, word, share) triples are kept.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from visword import Cells, Codes, ViswordError, compiled
from visword_plugins import ragged, simd
from visword_plugins.products import aligned_scratch, aligned_zeros
from visword_plugins.simd import LANES


class Shares(NamedTuple):
    """Descriptor `row[n]` belongs to `word[n]` with `share[n]`. No pair comes twice."""

    row: np.ndarray  #: int32
    word: np.ndarray  #: int32
    share: np.ndarray  #: float32


def padded(rows: np.ndarray) -> np.ndarray:
    """Aligned float32 rows, filled up with zeros to whole vectors."""
    table = aligned_zeros((len(rows), -(-rows.shape[1] // LANES) * LANES))
    table[:, : rows.shape[1]] = rows
    return table


@dataclass(frozen=True, eq=False)
class ResidualCodes(Codes):
    X: np.ndarray
    shares: Shares
    means: np.ndarray  #: μ, padded
    precisions: np.ndarray  #: 1 / σ, padded
    gains: np.ndarray  #: g, float32, one row an order
    absolute: bool = False

    @property
    def width(self) -> int:  # type: ignore[override]
        return self.gains.size * self.X.shape[1]

    def __len__(self) -> int:
        return len(self.X)

    def __abs__(self) -> "ResidualCodes":
        return replace(self, absolute=True)

    def to_dense(self) -> np.ndarray:
        return self._pool(Cells(np.arange(len(self))[:, None], len(self)), False)

    def accumulate(self, cells: Cells, reduction: str) -> np.ndarray:
        return self._pool(cells, reduction == "max")

    def _pool(self, cells: Cells, maximum: bool) -> np.ndarray:
        members = np.ascontiguousarray(cells.members, np.int32)
        if len(members) != len(self) or members.max(initial=-1) >= cells.total:
            raise ViswordError(f"Expected cells below {cells.total} for each of {len(self)} keypoints.")
        pooled = np.zeros((cells.total * self.gains.size, self.X.shape[1]), np.float32)
        if cells.total == 1 and members.size and not members.any():
            order, starts = np.arange(len(self.shares.row)), np.array([0, len(self.shares.row)])
        else:
            order, starts = _by_piece(members, cells.total, self.shares.row)
        layout = self.means, self.precisions, self.gains
        _pool(self.X, *self.shares, *layout, members, order, starts, self.absolute, maximum, pooled)
        return pooled.reshape(cells.total, self.width)


@compiled
def _by_piece(members: np.ndarray, cells: int, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The triples in the order of their pieces, and where each piece starts.

    A piece is the keypoints that have all their cells in common: with nested grids, a cell of the finest.
    """
    order = np.arange(len(members))
    for layer in range(members.shape[1]):
        keys = np.empty(len(members), np.int64)
        for i in range(len(members)):
            keys[i] = max(members[i, layer] + 1, 0)
        order, _ = _counting_sort(order, keys, cells + 1)
    piece, pieces = np.zeros(len(members), np.int64), 0
    for n in range(1, len(order)):
        differs = False
        for layer in range(members.shape[1]):
            differs |= members[order[n], layer] != members[order[n - 1], layer]
        pieces += differs
        piece[order[n]] = pieces
    keys = np.empty(len(row), np.int64)
    for n in range(len(row)):
        keys[n] = piece[row[n]]
    return _counting_sort(np.arange(len(row)), keys, pieces + 1)


@compiled
def _counting_sort(items: np.ndarray, keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    starts, ordered = np.zeros(count + 2, np.int64), np.empty(len(items), np.int64)
    for key in keys:
        starts[key + 2] += 1
    for key in range(count):
        starts[key + 2] += starts[key + 1]
    for item in items:
        ordered[starts[keys[item] + 1]] = item
        starts[keys[item] + 1] += 1
    return ordered, starts[:-1]


@compiled
def _pool(
    X: np.ndarray,
    row: np.ndarray,
    word: np.ndarray,
    share: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    gains: np.ndarray,
    members: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    absolute: bool,
    maximum: bool,
    pooled: np.ndarray,
) -> None:
    """Each triple is added once, to its piece. Each piece's words then go to all the cells that hold it."""
    orders, words = gains.shape
    piece, in_piece = aligned_scratch(orders * words, means.shape[1]), np.zeros(words, np.int32)
    in_cell = np.zeros((len(pooled) // gains.size, words), np.int32)
    for p in range(len(starts) - 1):
        if starts[p] == starts[p + 1]:
            continue
        for at in range(starts[p], starts[p + 1]):
            i, k, q = row[order[at]], word[order[at]], share[order[at]]
            larger = maximum and in_piece[k] > 0
            for d in range(0, X.shape[1], LANES):
                z = (ragged.load(X, (i, d)) - simd.load(means, (k, d), LANES)) * simd.load(precisions, (k, d), LANES)
                first, second = q * z, q * z * z - q
                if absolute:
                    first, second = simd.absolute(first), simd.absolute(second)
                simd.store(piece, (orders * k, d), _combine(simd.load(piece, (orders * k, d), LANES), first, larger))
                if orders == 2:
                    simd.store(piece, (2 * k + 1, d), _combine(simd.load(piece, (2 * k + 1, d), LANES), second, larger))
            in_piece[k] += 1
        _empty_piece(piece, in_piece, gains, members[row[order[starts[p]]]], maximum, in_cell, pooled)
    if maximum:
        _count_zeros(members, in_cell, orders, pooled)


@compiled
def _combine(held: Any, value: Any, larger: bool) -> Any:
    return simd.maximum(held, value) if larger else held + value


@compiled
def _empty_piece(
    piece: np.ndarray,
    in_piece: np.ndarray,
    gains: np.ndarray,
    cells: np.ndarray,
    maximum: bool,
    in_cell: np.ndarray,
    pooled: np.ndarray,
) -> None:
    orders, words = gains.shape
    for k in range(words):
        if not in_piece[k]:
            continue
        for o in range(orders):
            for d in range(0, pooled.shape[1], LANES):
                value = gains[o, k] * simd.load(piece, (orders * k + o, d), LANES)
                simd.store(piece, (orders * k + o, d), simd.full(0, LANES))
                for layer in range(len(cells)):
                    if cells[layer] >= 0:
                        at = ((cells[layer] * orders + o) * words + k, d)
                        larger = maximum and in_cell[cells[layer], k] > 0
                        ragged.store(pooled, at, _combine(ragged.load(pooled, at), value, larger))
        for layer in range(len(cells)):
            if cells[layer] >= 0:
                in_cell[cells[layer], k] += in_piece[k]
        in_piece[k] = 0


@compiled
def _count_zeros(members: np.ndarray, in_cell: np.ndarray, orders: int, pooled: np.ndarray) -> None:
    """A keypoint with no share in a word has zeros there, which beat negative maxima."""
    cells, words = in_cell.shape
    keypoints = np.zeros(cells, np.int32)
    for cell in members.ravel():
        if cell >= 0:
            keypoints[cell] += 1
    for at in range(len(pooled)):
        cell = at // (orders * words)
        if in_cell[cell, at % words] < keypoints[cell]:
            for d in range(0, pooled.shape[1], LANES):
                ragged.store(pooled, (at, d), simd.maximum(ragged.load(pooled, (at, d)), 0))
