"""What the estimators share. They alone import scikit-learn, so no pipeline waits for it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import exceptions
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

import visword


class NotFittedError(visword.NotFittedError, exceptions.NotFittedError):
    """Both libraries' handlers catch it."""


class PointEstimator(BaseEstimator):
    def _points(self, X: ArrayLike, *, fitting: bool = False) -> np.ndarray:
        """`X` as checked float64 rows; in fitting, a copy that the estimator may keep."""
        if not fitting and not hasattr(self, "bandwidth_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted: call fit first.")
        try:
            return validate_data(self, X, reset=fitting, dtype=np.float64, order="C", copy=fitting)
        except ValueError as error:
            raise visword.DataError(str(error)) from None

    def _require(self, name: str, holds: Any, expected: str) -> None:
        if not holds:
            raise visword.RecipeError(f"expected {expected}, got {getattr(self, name)!r:.80}.", (name,))


def positive(value: Any, shape: tuple[int, ...] = ()) -> bool:
    """Whether it is a finite number above zero, or an array of that shape of them."""
    array = np.asarray(value)
    return array.dtype.kind in "iuf" and array.shape in ((), shape) and bool(((array > 0) & (array < np.inf)).all())
