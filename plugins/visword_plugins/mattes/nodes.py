"""The coarse levels of the matting solver: grids whose nodes hold α = a·I + b, a linear function of the colour.

The matting Laplacian hardly sees such functions, so sweeps over the pixels leave them as the error, and a grid of
plain alpha values could not hold them. Each grid's matrix is PᵀAP, of the finer one's A and the interpolation P.
"""

from typing import NamedTuple

import numpy as np

from visword import compiled
from visword_plugins.double_runs import add_scaled
from visword_plugins.graphs.stencils import pixel_numbers

# Added to a node's own block, which is singular where its pixels are grey, flat or few.
_RIDGE = 1e-10
# A coarser grid is too stiff where colours change, so that its corrections fall short. A V-cycle stays positive
# definite however far they are stretched.
_STRETCH = 1.4


class Grid(NamedTuple):
    """Node (y, x) lies at [y + 1, x + 1] of its arrays, inside a rim of nothing."""

    numbers: np.ndarray  #: (rows, columns) int32: the nodes that reach an unknown pixel, by rows, and −1 elsewhere
    places: np.ndarray  #: (nodes, 2) int32: where they are in `numbers`
    blocks: np.ndarray  #: (nodes, 3, 3, 16): the 4×4 entries towards each neighbour

    @classmethod
    def of(cls, used: np.ndarray) -> "Grid":
        """An empty matrix for the nodes in a mask, which has no rim."""
        places = np.ascontiguousarray(np.argwhere(used) + 1, np.int32)
        return cls(pixel_numbers(np.pad(used, 1)), places, np.zeros((len(places), 3, 3, 16)))

    def values(self) -> np.ndarray:
        return np.zeros((*self.numbers.shape, 4))


class Cycle:
    """Approximate solves on a grid, by a symmetric V-cycle through ever coarser ones."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.coarser = grid, None
        own = grid.blocks[:, 1, 1].reshape(-1, 4, 4)
        self.inverses = own + _RIDGE * (1 + own[:, 3:, 3:]) * np.eye(4)
        _invert(self.inverses)
        if max(grid.numbers.shape) > 4:
            used = np.zeros([side // 2 for side in grid.numbers.shape], np.bool_)
            for dy, dx in np.ndindex(2, 2):
                used[(grid.places[:, 0] - dy) // 2, (grid.places[:, 1] - dx) // 2] = True
            coarse = Grid.of(used)
            _coarsen(grid.places, grid.blocks, coarse.numbers, coarse.blocks)
            self.coarser = Cycle(coarse)

    def solve(self, b: np.ndarray) -> np.ndarray:
        places, blocks, x = self.grid.places, self.grid.blocks, self.grid.values()
        _sweep(places, blocks, self.inverses, b, x, 0, len(places), 1)
        if self.coarser:
            remainder = self.coarser.grid.values()
            _restrict(places, blocks, b, x, remainder)
            _correct(places, self.coarser.solve(remainder), x)
        _sweep(places, blocks, self.inverses, b, x, len(places) - 1, -1, -1)
        x *= _STRETCH
        return x


@compiled(inline="always")
def _parent(place: int, side: int) -> int:
    """One of the two coarse nodes that share a node equally. Under a coarse node, both are the same."""
    return (place + 1 + side) >> 1


@compiled
def _coarsen(places: np.ndarray, blocks: np.ndarray, numbers: np.ndarray, coarse: np.ndarray) -> None:
    for i in range(len(places)):
        y, x = places[i, 0], places[i, 1]
        for k in range(9):
            v, u = y + k // 3 - 1, x + k % 3 - 1
            share = (1 + y % 2) * (1 + x % 2) * (1 + v % 2) * (1 + u % 2) / 16
            for py in range(_parent(y, 0), _parent(y, 1) + 1):
                for px in range(_parent(x, 0), _parent(x, 1) + 1):
                    for pv in range(_parent(v, 0), _parent(v, 1) + 1):
                        for pu in range(_parent(u, 0), _parent(u, 1) + 1):
                            to = (numbers[py, px], pv - py + 1, pu - px + 1, 0)
                            add_scaled(coarse, to, share, blocks, (i, k // 3, k % 3, 0))


@compiled
def _invert(matrices: np.ndarray) -> None:
    """Gauss-Jordan in place. Positive definite matrices need no pivoting."""
    for i in range(len(matrices)):
        for k in range(4):
            scale, matrices[i, k, k] = 1 / matrices[i, k, k], 1
            for c in range(4):
                matrices[i, k, c] *= scale
            for r in range(4):
                if r != k:
                    factor, matrices[i, r, k] = matrices[i, r, k], 0
                    for c in range(4):
                        matrices[i, r, c] -= factor * matrices[i, k, c]


@compiled(inline="always")
def _residual(
    blocks: np.ndarray, b: np.ndarray, values: np.ndarray, i: int, y: int, x: int
) -> tuple[float, float, float, float]:
    """The four entries of b − Ax at a node."""
    r0, r1, r2, r3 = b[y, x, 0], b[y, x, 1], b[y, x, 2], b[y, x, 3]
    for dy in range(3):
        for dx in range(3):
            for c in range(4):
                value = values[np.uint32(y + dy - 1), np.uint32(x + dx - 1), c]
                r0 -= blocks[i, dy, dx, c] * value
                r1 -= blocks[i, dy, dx, 4 + c] * value
                r2 -= blocks[i, dy, dx, 8 + c] * value
                r3 -= blocks[i, dy, dx, 12 + c] * value
    return r0, r1, r2, r3


@compiled
def _sweep(
    places: np.ndarray,
    blocks: np.ndarray,
    inverses: np.ndarray,
    b: np.ndarray,
    values: np.ndarray,
    start: int,
    stop: int,
    step: int,
) -> None:
    for i in range(start, stop, step):
        y, x = places[i, 0], places[i, 1]
        r0, r1, r2, r3 = _residual(blocks, b, values, i, y, x)
        for c in range(4):
            change = inverses[i, c, 0] * r0 + inverses[i, c, 1] * r1 + inverses[i, c, 2] * r2 + inverses[i, c, 3] * r3
            values[y, x, c] += change


@compiled
def _restrict(places: np.ndarray, blocks: np.ndarray, b: np.ndarray, values: np.ndarray, coarse: np.ndarray) -> None:
    for i in range(len(places)):
        y, x = places[i, 0], places[i, 1]
        residual = _residual(blocks, b, values, i, y, x)
        for k in range(4):
            for c in range(4):
                coarse[_parent(y, k // 2), _parent(x, k % 2), c] += residual[c] / 4


@compiled
def _correct(places: np.ndarray, coarse: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(places)):
        y, x = places[i, 0], places[i, 1]
        for k in range(4):
            for c in range(4):
                values[y, x, c] += coarse[_parent(y, k // 2), _parent(x, k % 2), c] / 4
