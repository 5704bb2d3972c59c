"""The additive χ² kernel: k(a, b) = Σ 2 a_i b_i / (a_i + b_i), with 0 / 0 = 0."""

from visword_plugins.kernels.additive import AdditiveKernel
from visword_plugins.kernels.sparse import HARMONIC


class Chi2(AdditiveKernel):
    """Σ 2ab / (a + b), for histograms."""

    term = HARMONIC
