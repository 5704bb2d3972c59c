"""One-versus-rest libsvm on a precomputed Gram matrix."""

import numpy as np
from sklearn.svm import SVC

from glue.pool import pool_map


def classify(gram: np.ndarray, labels: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The label and score of each test image. `gram` has the training rows first."""
    classes, numbers = np.unique(labels, return_inverse=True)
    train, test = np.split(gram.astype(np.float64), [len(labels)])

    def score(number: int) -> np.ndarray:
        svm = SVC(C=10, kernel="precomputed").fit(train, numbers == number)
        return test[:, svm.support_] @ svm.dual_coef_[0] + svm.intercept_

    scores = np.stack(list(pool_map(score, range(len(classes)))))
    return classes[scores.argmax(axis=0)], scores.max(axis=0)
