"""Power laws, sign(x) · |x|^p, which damp the bursts of one word or one gradient."""

from dataclasses import dataclass

import numpy as np

from visword import Matrix, Transform, as_matrix, param
from visword_plugins.rows import map_values, unit_l1


@dataclass(kw_only=True)
class Power(Transform):
    """Raise each value to a power, keeping its sign."""

    exponent: float = param(0.5, "The power; 0.5 is the signed square root.", gt=0, le=8)

    def transform(self, X: Matrix) -> Matrix:
        return _signed_power(as_matrix(X), self.exponent)


class Root(Transform):
    """L1, then the signed square root. It turns SIFT into RootSIFT (Arandjelović and Zisserman 2012)."""

    def transform(self, X: Matrix) -> Matrix:
        return _signed_power(unit_l1(as_matrix(X)), 0.5)


def _signed_power(X: Matrix, exponent: float) -> Matrix:
    return map_values(X, lambda values: np.copysign(np.abs(values) ** exponent, values))
