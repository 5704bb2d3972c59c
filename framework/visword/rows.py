"""Checks the arrays that users hand to a stage. scikit-learn's estimator checks look for some of the wording."""

import warnings
from typing import Any

import numpy as np

from visword.errors import DataError
from visword.matrices import Matrix, all_finite, as_matrix, is_sparse


def as_rows(X: Any, owner: str, *, sparse: bool = False, bits: bool = False) -> Matrix:
    """A table of float32. With `sparse` it may be CSR; with `bits`, bytes stay bytes."""
    if not is_sparse(X):
        X = np.asarray(X)
    elif not sparse:
        raise DataError(f"{owner} needs dense rows, and these are sparse.")
    if X.dtype.kind == "c":
        raise DataError(f"Complex data not supported: {owner} works on real numbers.")
    if X.dtype.kind in "US":
        raise DataError(f"{owner} works on numbers, and these are text.")
    if X.ndim != 2:
        raise DataError(f"{owner} needs a table of rows, not shape {X.shape}. Reshape your data to (rows, columns).")
    return np.ascontiguousarray(X) if bits and X.dtype == np.uint8 else as_matrix(X)


def as_bytes(X: np.ndarray, owner: str) -> np.ndarray:
    """Whole numbers from 0 to 255, of any type, as the bytes of packed bits."""
    if (X < 0).any():
        raise DataError(f"Negative values in data: {owner} needs binary descriptors, packed into bytes.")
    if (X > 255).any() or (X % 1).any():
        raise DataError(f"{owner} needs binary descriptors, packed into bytes: whole numbers from 0 to 255.")
    return X.astype(np.uint8, copy=False)


def require_finite(X: Matrix) -> None:
    if not all_finite(X):
        raise DataError("The rows hold NaN or infinity, or a number too large for float32.")


def require_content(X: Matrix, owner: str) -> None:
    for count, noun in zip(X.shape, ("sample", "feature"), strict=True):
        if not count:
            raise DataError(
                f"{owner} has no rows to learn from: 0 {noun}(s) (shape={X.shape}) while a minimum of 1 is required."
            )


def distances(X: np.ndarray, words: np.ndarray) -> np.ndarray:
    """From each row to each word: Euclidean, or Hamming's where the words are packed bits."""
    if bits := words.dtype == np.uint8:
        X, words = np.unpackbits(X, axis=1), np.unpackbits(words, axis=1)
    centre = 0.0 if bits else words.mean(axis=0, dtype=np.float64)  # far from the origin, the squares would cancel
    X, words = X - centre, words - centre
    squares = np.maximum(np.square(X).sum(axis=1)[:, None] + np.square(words).sum(axis=1) - 2 * X @ words.T, 0)
    return as_matrix(squares if bits else np.sqrt(squares))


def as_labels(y: Any, count: int) -> np.ndarray:
    """One class label for each of `count` rows."""
    if y is None:
        raise DataError("A classifier needs one label for each row: y should be a 1d array, not None.")
    labels = np.asarray(y)
    if labels.shape == (count, 1):
        from sklearn.exceptions import DataConversionWarning

        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=4)
        labels = labels[:, 0]
    if labels.shape != (count,):
        raise DataError(f"Expected one label for each of the {count:,} vectors, got shape {labels.shape}.")
    if labels.dtype.kind == "f" and not (np.isfinite(labels).all() and (labels == labels.round()).all()):
        raise DataError("The labels are continuous or missing. A classifier needs names or whole numbers.")
    return labels
