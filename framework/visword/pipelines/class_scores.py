"""A classifier's scores, held to the contract before a label is taken from them."""

import numpy as np

from visword.components import call
from visword.contracts import Classifier
from visword.errors import DataError
from visword.matrices import Matrix


def scores_of(classifier: Classifier, vectors: Matrix, classes: int) -> np.ndarray:
    """One row a vector and one column a class. Logarithms of probabilities may be infinite."""
    scores, name = np.asarray(call(classifier.class_scores, vectors), np.float64), type(classifier).__name__
    if scores.shape != (shape := (vectors.shape[0], classes)):
        raise DataError(
            f"The classifier {name} gave scores of shape {scores.shape}, not {shape}. "
            "Make class_scores return one column a class, also for two classes."
        )
    if np.isnan(scores).any():
        raise DataError(f"The classifier {name} gave scores that are NaN, so there is no label.")
    return scores
