"""Histogram intersection (Swain and Ballard 1991): k(a, b) = Σ min(a_i, b_i)."""

from visword_plugins.kernels.additive import AdditiveKernel
from visword_plugins.kernels.sparse import MINIMUM


class Intersection(AdditiveKernel):
    """Σ min(a, b). On a pyramid's weighted cells, this is the pyramid match kernel."""

    term = MINIMUM
