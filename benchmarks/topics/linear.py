"""The linear SVM against scikit-learn's LinearSVC, on generated classes. Accuracy is on rows held out."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

from harness.results import Row
from harness.stages import compare
from visword import Matrix
from visword_plugins.classifiers import LinearSVM
from visword_plugins.rows import unit_l2

_CLASSES, _HELD_OUT = 4, 1000


def linear_svm_wide() -> Iterator[Row]:
    """Training on 400 rows of 100,000 dimensions."""
    yield _training("400 × 100,000", *_dense(400, 100_000), rows=400)


def linear_svm_tall() -> Iterator[Row]:
    """Training on 100,000 dense rows."""
    yield _training("100,000 × 128", *_dense(100_000, 128), rows=100_000)


def linear_svm_sparse() -> Iterator[Row]:
    """Training on 100,000 sparse rows."""
    yield _training("100,000 × 50,000 sparse", *_sparse(100_000, 50_000), rows=100_000)


def _dense(rows: int, width: int) -> tuple[Matrix, np.ndarray]:
    """Unit rows without negative values and with correlated columns, as pooled codes are."""
    rng = np.random.default_rng(0)
    y = np.arange(rows + _HELD_OUT) % _CLASSES
    factors = rng.normal(size=(len(y), 64)) + 0.45 * rng.normal(size=(_CLASSES, 64))[y]
    X = factors.astype(np.float32) @ rng.standard_normal((64, width), np.float32)
    for row in X:
        row += 8 * rng.standard_normal(width, np.float32)
    return unit_l2(np.maximum(X, 0, out=X)), y


def _sparse(rows: int, width: int) -> tuple[Matrix, np.ndarray]:
    """Bags of 50 words of very unequal frequency; a class has its own order of them for a tenth of the draws."""
    rng = np.random.default_rng(0)
    y = np.arange(rows + _HELD_OUT) % _CLASSES
    words = (width ** rng.random((len(y), 50))).astype(np.int32)
    words = np.where(rng.random(words.shape) < 0.1, (words + 97 * y[:, None]) % width, words).astype(np.int32)
    starts = np.arange(0, words.size + 1, 50, dtype=np.int32)
    X = csr_array((np.ones(words.size, np.float32), words.ravel(), starts), (len(y), width))
    X.sum_duplicates()
    return unit_l2(X), y


def _training(shape: str, X: Matrix, y: np.ndarray, rows: int) -> Row:
    train, labels = X[:rows], y[:rows]
    return compare(
        f"linear SVM, {shape}",
        lambda: LinearSVM(C=1).fit(train, labels),
        "LinearSVC",
        lambda: LinearSVC(C=1).fit(train, labels),
        lambda model: f"accuracy {100 * np.mean(model.predict(X[rows:]) == y[rows:]):.1f} %",
    )
