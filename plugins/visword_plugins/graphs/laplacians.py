"""The Laplacian of an affinity matrix."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from visword_plugins.graphs.adjacency import as_affinity


def laplacian(affinity: Any, *, normalized: bool = False) -> csr_array:
    """D − W, where D holds the sums of W's rows; or D^−½ (D − W) D^−½, with zeros for a node without edges."""
    W = as_affinity(affinity)
    degrees = W.sum(axis=1)
    L = diags_array(degrees) - W
    if normalized:
        scales = diags_array(np.where(degrees > 0, degrees, np.inf) ** -0.5)
        L = scales @ L @ scales
    return csr_array(L)
