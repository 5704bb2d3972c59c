"""Spatial pyramids (Lazebnik, Schmid and Ponce 2006).

Codes are pooled in each cell of several grids. With levels 0 to L from coarse to fine, the match kernel

    κ = I_L + Σ_{l<L} 2^(l−L) · (I_l − I_{l+1})

is the plain intersection of the joined levels, weighted 2^−L for level 0 and 2^(l−L−1) for the others.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from visword import Cells, Codes, Keypoints, Matrix, Pooler, RecipeError, Traits, compiled, param
from visword_plugins.poolers.cells import Reduce, merge_tiles, reduce_cells

MAX_CELLS = 65_536


@dataclass(kw_only=True)
class Pyramid(Pooler):
    """Pool in the cells of several grids, grid after grid and row after row."""

    grids: Sequence[int | str | Sequence[int]] = param(
        (1, 2, 4), "Each grid as n for n×n, or as rows by columns: 3x1 or [3, 1] gives three stripes.", ge=1
    )
    reduce: Reduce = param("avg", "How a cell's codes are combined; avg divides by the image's count.")
    weights: Sequence[float] | None = param(
        None, "One for each grid. By default the pyramid match weights, or all 1 with max.", ge=0
    )
    absolute: bool = param(False, "Pool the codes' absolute values.")

    def validate(self) -> None:
        if self.weights is not None and len(self.weights) != len(self.grids):
            raise RecipeError(f"expected {len(self.grids)} weights, one for each grid.", ("weights",))
        self._layout()

    def check(self, given: Traits) -> Traits:
        return given.but(signed=given.signed and not self.absolute, width=None)

    def pool(self, codes: Codes, keypoints: Keypoints) -> Matrix:
        shapes, weights = self._layout()
        cells = Cells(_cell_numbers(keypoints.xy, *keypoints.image_size, shapes), len(weights))
        return reduce_cells(abs(codes) if self.absolute else codes, cells, self.reduce, weights)

    def merge(self, a: Matrix, b: Matrix, share: float) -> Matrix:
        return merge_tiles(a, b, share, self.reduce)

    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        weights = self.weights or ([1] * len(self.grids) if self.reduce == "max" else [])
        return _layout(tuple(map(_shape, self.grids)), tuple(weights))


def _shape(grid: int | str | Sequence[int]) -> tuple[int, ...]:
    if isinstance(grid, int | np.integer):
        return grid, grid
    sides = re.split(r"\s*[xX×]\s*", grid) if isinstance(grid, str) else [str(side) for side in grid]
    if len(sides) != 2 or not all(re.fullmatch("0*[1-9][0-9]{0,8}", side) for side in sides):
        raise RecipeError(f"expected a grid such as 2, 3x1 or [3, 1], got {grid!r}.", ("grids",))
    return tuple(map(int, sides))


@lru_cache
def _layout(shapes: tuple[tuple[int, ...], ...], weights: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The grids' rows and columns, and each cell's weight."""
    counts = [rows * columns for rows, columns in shapes]
    if not 1 <= sum(counts) <= MAX_CELLS:
        raise RecipeError(f"expected from 1 to {MAX_CELLS:,} cells in all, got {sum(counts):,}.", ("grids",))
    levels = np.unique(counts, return_inverse=True)[1]
    match_weights = 2.0 ** (np.maximum(levels - 1, 0) - levels.max())
    return np.array(shapes, np.int64), np.repeat(weights or match_weights, counts).astype(np.float32)


@compiled
def _cell_numbers(xy: np.ndarray, width: int, height: int, shapes: np.ndarray) -> np.ndarray:
    cells = np.empty((len(xy), len(shapes)), np.int32)
    first = 0
    for level in range(len(shapes)):
        rows, columns = shapes[level, 0], shapes[level, 1]
        for i in range(len(xy)):
            # The small excess keeps a point on a border in the later cell, however the division rounds.
            column = min(max(int((xy[i, 0] + 0.500001) * columns / width), 0), columns - 1)
            row = min(max(int((xy[i, 1] + 0.500001) * rows / height), 0), rows - 1)
            cells[i, level] = first + row * columns + column
        first += rows * columns
    return cells
