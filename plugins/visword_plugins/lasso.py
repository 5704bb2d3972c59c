"""The lasso for many descriptors x and fixed atoms B, one a row:

    min_c ½‖x − cB‖² + λ‖c‖₁

With G = BBᵀ, the residual's correlations with the atoms are g = Bx − Gc. A code is optimal when g_j = λ·sign(c_j)
on its active set A, where c_j ≠ 0, and |g_j| ≤ λ elsewhere.

The atom j that breaks the second condition most enters, with the sign s of g_j. Along the line

    c_j += t·s,    c_A −= t·s·u,    u = G_AA⁻¹ G_Aj

g_A stays as it is, while |g_j| falls at the rate d = G_jj − G_jA·u until it reaches λ. A weight that reaches zero
on the way leaves A, and the line bends. An atom that depends on the active ones has d = 0, so it always pushes one
of them out: G_AA never becomes singular. The objective falls at each step, and the result is exact.
"""

from typing import Any, NamedTuple

import numpy as np

from visword import RecipeError, SparseCodes, ViswordError, as_matrix, compiled
from visword_plugins import simd
from visword_plugins.double_runs import RUN, add_scaled, set_zero
from visword_plugins.products import PANEL, ROWS, aligned_zeros, multiply, pack

#: G has 1 GB at this size.
MAX_ATOMS = 16_384

_BLOCK = 4 * ROWS  # descriptors whose correlations are computed together
_STRIP = 4 * PANEL  # correlations that are held in registers at once
_ROUNDING = 1e-6  # of float32 products, relative to their size

# The steps are short and allocate nothing, so they are inlined and count no references to their arrays.
_step = compiled(_nrt=False, forceinline=True)


def require_few_atoms(count: int) -> None:
    if count > MAX_ATOMS:
        raise RecipeError(
            f"the lasso keeps the products of all pairs of words, so it takes at most {MAX_ATOMS:,}, "
            f"not {count:,}. Lower vocabulary.words."
        )


def as_descriptors(X: np.ndarray, width: int) -> np.ndarray:
    X = as_matrix(X)
    if X.ndim != 2 or X.shape[1] != width:
        raise ViswordError(f"The words have {width} values each; the descriptors are {X.shape}.")
    return X


class _ActiveSet(NamedTuple):
    """The state of one descriptor. The first entries of each array are in use; `inverse` is zero beyond them."""

    atoms: np.ndarray
    weights: np.ndarray
    inverse: np.ndarray  #: G_AA⁻¹
    direction: np.ndarray  #: u, as one row
    gradient: np.ndarray  #: g
    strips: np.ndarray  #: for each lane, where its largest |g| is


class Lasso:
    """Exact sparse codes over fixed atoms, which may be of any length and may repeat."""

    def __init__(self, atoms: np.ndarray) -> None:
        atoms = as_matrix(atoms)
        self._count, self._width = atoms.shape
        require_few_atoms(self._count)
        # Spare columns stay zero, so they never enter.
        self._columns = -(-self._count // _STRIP) * _STRIP
        self._panels = pack(atoms, np.zeros(self._count))
        self._gram = aligned_zeros((self._columns + ROWS, self._columns))
        multiply(atoms, 0, self._count, self._panels, self._gram)

    def solve(self, X: np.ndarray, penalty: float, positive: bool = False) -> SparseCodes:
        """The code of each row for λ = `penalty`. With `positive`, under the constraint c ≥ 0."""
        X = as_descriptors(X, self._width)
        most = min(self._count, self._width)
        room = (most // RUN + 1) * RUN
        active = _ActiveSet(
            np.zeros(most, np.uint32),
            np.zeros(most),
            aligned_zeros((room, room), np.float64),
            aligned_zeros((1, room), np.float64),
            aligned_zeros((self._columns,)),
            aligned_zeros((PANEL,)),
        )
        products = aligned_zeros((_BLOCK, self._columns))
        starts = np.zeros(len(X) + 1, np.int64)
        index, weight = np.empty(0, np.int32), np.empty(0, np.float32)
        problem = (X, self._panels, self._gram, float(penalty), bool(positive))
        done = 0
        while done < len(X):
            more = max(len(index), 12 * len(X) + _BLOCK * most)
            index = np.append(index, np.empty(more, np.int32))
            weight = np.append(weight, np.empty(more, np.float32))
            done = _solve_rows(*problem, done, products, active, starts, index, weight)
        return SparseCodes(starts, index[: starts[-1]], weight[: starts[-1]], self._count)


@compiled
def _solve_rows(
    X: np.ndarray,
    panels: np.ndarray,
    gram: np.ndarray,
    penalty: float,
    positive: bool,
    first: int,
    products: np.ndarray,
    active: _ActiveSet,
    starts: np.ndarray,
    index: np.ndarray,
    weight: np.ndarray,
) -> int:
    """Code rows from `first` on, while `index` and `weight` are sure to have room. Returns the next row."""
    for start in range(first, len(X), _BLOCK):
        if starts[start] + _BLOCK * len(active.atoms) > len(index):
            return start
        stop = min(start + _BLOCK, len(X))
        multiply(X, start, stop, panels, products)
        for i in range(start, stop):
            size = _solve(products, i - start, gram, penalty, positive, active)
            for a in range(size):
                index[starts[i] + a], weight[starts[i] + a] = active.atoms[a], active.weights[a]
            starts[i + 1] = starts[i] + size
    return len(X)


@_step
def _solve(products: np.ndarray, i: int, gram: np.ndarray, penalty: float, positive: bool, active: _ActiveSet) -> int:
    """Fill the active set for row i of `products`, which holds Bx. Returns its size."""
    size: Any = np.int64(0)  # a plain 0 would have the steps compiled a second time, for that constant
    for _ in range(100 + 50 * len(active.atoms)):  # only rounding could bring it this far
        j = _most_correlated(products, i, gram, positive, active, size)
        # The search is in float32. The steps are in float64, which keeps the updated inverse accurate.
        g = np.float64(products[i, j])
        for a in range(size):
            g -= active.weights[a] * gram[active.atoms[a], j]
        excess = (g if positive else abs(g)) - penalty
        if not _ROUNDING * (penalty + abs(products[i, j])) < excess < np.inf:
            break
        size, entered = _enter(j, np.sign(g), excess, gram, active, size)
        if not entered:
            break
    for a in range(size):
        _clear(active.inverse, a, size)
    return size


@_step
def _most_correlated(
    products: np.ndarray, i: int, gram: np.ndarray, positive: bool, active: _ActiveSet, size: int
) -> int:
    """The j of the largest |g_j|, or of the largest g_j if `positive`.

    A strip of g stays in registers while the active rows of G, which the last search left in the cache, are
    taken off it. Each lane remembers its best strip, so no branch depends on the values.
    """
    mirror = np.float32(0 if positive else -1)
    gradient, best, strips = active.gradient, simd.full(0, PANEL), simd.full(0, PANEL)
    for at in range(0, len(gradient), _STRIP):
        at1, at2, at3 = at + PANEL, at + 2 * PANEL, at + 3 * PANEL
        g0, g1 = simd.load(products, (i, at), PANEL), simd.load(products, (i, at1), PANEL)
        g2, g3 = simd.load(products, (i, at2), PANEL), simd.load(products, (i, at3), PANEL)
        for a in range(size):
            atom, weight = active.atoms[a], active.weights[a]
            g0 -= weight * simd.load(gram, (atom, at), PANEL)
            g1 -= weight * simd.load(gram, (atom, at1), PANEL)
            g2 -= weight * simd.load(gram, (atom, at2), PANEL)
            g3 -= weight * simd.load(gram, (atom, at3), PANEL)
        g0, g1 = simd.maximum(g0, mirror * g0), simd.maximum(g1, mirror * g1)
        g2, g3 = simd.maximum(g2, mirror * g2), simd.maximum(g3, mirror * g3)
        simd.store(gradient, at, g0)
        simd.store(gradient, at1, g1)
        simd.store(gradient, at2, g2)
        simd.store(gradient, at3, g3)
        peaks = simd.maximum(simd.maximum(g0, g1), simd.maximum(g2, g3))
        strips, best = simd.where_less(best, peaks, at, strips), simd.maximum(peaks, best)
    simd.store(active.strips, 0, strips)
    top = simd.greatest(best)
    lane = simd.lowest_bit(simd.lanes_at_most(0 - best, -top)) % PANEL
    j = first = int(active.strips[lane]) + lane
    for other in range(first + PANEL, first + _STRIP, PANEL):
        j = other if gradient[other] > gradient[j] else j
    return j


@_step
def _enter(j: int, sign: float, excess: float, gram: np.ndarray, active: _ActiveSet, size: int) -> tuple[int, bool]:
    """Grow c_j until |g_j| has fallen by `excess`. Returns the new size, and False if rounding forbids it."""
    atoms, weights, inverse, u = active.atoms, active.weights, active.inverse, active.direction
    for a in range(size):
        if atoms[a] == j:
            return size, False
    weight = 0.0
    while True:
        rate = _direction(j, gram, active, size)
        independent = rate > _ROUNDING * gram[j, j] and size < len(atoms)
        step, leaving = excess / rate if independent else np.inf, -1
        for a in range(size):
            to_zero = weights[a] / (sign * u[0, a])
            sooner = (to_zero > 0) & (to_zero < step)
            step, leaving = to_zero if sooner else step, a if sooner else leaving
        if leaving < 0 and not independent:
            if weight == 0:
                return size, False
            step, rate = 0.0, _ROUNDING * gram[j, j]  # it has taken another's place, so it has to stay
        for a in range(size):
            weights[a] -= step * sign * u[0, a]
        weight, excess = weight + step * sign, max(excess - step * rate, 0.0)
        if leaving < 0:
            break
        _leave(leaving, active, size)
        size -= 1
    # The inverse with one more row and column is the old one plus vvᵀ / d, with v = (u, −1).
    atoms[size], weights[size], u[0, size] = j, weight, -1
    _add_outer(inverse, 1 / rate, u, size + 1)
    return size + 1, True


@_step
def _direction(j: int, gram: np.ndarray, active: _ActiveSet, size: int) -> float:
    """Set u, and return d."""
    u, rate = active.direction, np.float64(gram[j, j])
    _clear(u, 0, size + 1)
    for at in range(0, size, RUN):
        for a in range(size):
            add_scaled(u, (0, at), np.float64(gram[active.atoms[a], j]), active.inverse, (a, at))
    for a in range(size):
        rate -= u[0, a] * gram[active.atoms[a], j]
    return rate


@_step
def _leave(gone: int, active: _ActiveSet, size: int) -> None:
    """Eliminate one atom from the inverse, and move the last one into its place."""
    inverse, column, last = active.inverse, active.direction, size - 1
    _clear(column, 0, size)
    for at in range(0, size, RUN):
        add_scaled(column, (0, at), 1.0, inverse, (gone, at))
    _add_outer(inverse, -1 / column[0, gone], column, size)
    _clear(inverse, gone, size)
    for at in range(0, size, RUN):
        add_scaled(inverse, (gone, at), 1.0, inverse, (last, at))
    _clear(inverse, last, size)
    for a in range(last):
        inverse[a, gone] = inverse[a, last]
        inverse[a, last] = 0
    active.atoms[gone], active.weights[gone] = active.atoms[last], active.weights[last]


@_step
def _add_outer(matrix: np.ndarray, factor: float, v: np.ndarray, size: int) -> None:
    for at in range(0, size, RUN):
        for a in range(size):
            add_scaled(matrix, (a, at), factor * v[0, a], v, (0, at))


@_step
def _clear(matrix: np.ndarray, row: int, size: int) -> None:
    for at in range(0, size, RUN):
        set_zero(matrix, (row, at))
