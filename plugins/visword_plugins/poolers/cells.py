"""The reduction that the built-in poolers share."""

from typing import Literal

import numpy as np

from visword import Cells, Codes, Matrix
from visword_plugins.rows import scale_rows

Reduce = Literal["sum", "avg", "max"]


def reduce_cells(codes: Codes, cells: Cells, reduce: Reduce, weights: np.ndarray) -> Matrix:
    """One weighted row a cell. `avg` divides by the image's descriptors, not the cell's, so cells add up."""
    pooled = codes.accumulate(cells, "max" if reduce == "max" else "sum")
    return scale_rows(pooled, weights / max(len(codes), 1) if reduce == "avg" else weights)
