"""The reduction that the built-in poolers share."""

from typing import Literal

import numpy as np

from visword import Cells, Codes, Matrix, is_sparse
from visword_plugins.rows import scale_rows

Reduce = Literal["sum", "avg", "max"]


def merge_tiles(a: Matrix, b: Matrix, share: float, reduce: Reduce) -> Matrix:
    if reduce == "max":
        return a.maximum(b) if is_sparse(a) else np.maximum(a, b)
    return a + b if reduce == "sum" else a * (1 - share) + b * share


def reduce_cells(codes: Codes, cells: Cells, reduce: Reduce, weights: np.ndarray) -> Matrix:
    """One weighted row a cell. `avg` divides by the image's descriptors, not the cell's, so cells add up."""
    pooled = codes.accumulate(cells, "max" if reduce == "max" else "sum")
    return scale_rows(pooled, weights / max(len(codes), 1) if reduce == "avg" else weights)
