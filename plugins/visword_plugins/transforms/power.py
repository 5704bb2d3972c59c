"""Power laws, sign(x) · |x|^p, which damp the bursts of one word or one gradient."""

from dataclasses import dataclass

import numpy as np

from visword import Matrix, Transform, as_matrix, param
from visword_plugins.rows import map_values, root_of_unit_l1, signed_root


@dataclass(kw_only=True)
class Power(Transform):
    """Raise each value to a power, keeping its sign."""

    exponent: float = param(0.5, "The power; 0.5 is the signed square root.", gt=0, le=8)

    def transform(self, X: Matrix) -> Matrix:
        if self.exponent == 0.5:
            return signed_root(as_matrix(X))
        return map_values(as_matrix(X), lambda values: np.copysign(np.abs(values) ** self.exponent, values))


class Root(Transform):
    """L1, then the signed square root. It turns SIFT into RootSIFT (Arandjelović and Zisserman 2012)."""

    def transform(self, X: Matrix) -> Matrix:
        return root_of_unit_l1(as_matrix(X))
