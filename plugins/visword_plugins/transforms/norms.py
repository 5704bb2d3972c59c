"""Scale each row to unit length. A row of zeros stays one."""

from visword import Matrix, Transform, as_matrix
from visword_plugins.rows import unit_l1, unit_l2


class L1(Transform):
    """Divide each row by the sum of its absolute values."""

    def transform(self, X: Matrix) -> Matrix:
        return unit_l1(as_matrix(X))


class L2(Transform):
    """Divide each row by its Euclidean length."""

    def transform(self, X: Matrix) -> Matrix:
        return unit_l2(as_matrix(X))
