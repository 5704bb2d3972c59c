"""Fisher vectors (Perronnin, Sánchez and Mensink 2010).

With the posterior q of a component of weight π, and z = (x − μ) / σ, a descriptor's code holds

    q · z / √π    for every component, and then    q · (z² − 1) / √(2π)

Their mean over the image is the Fisher vector. `power` and `l2` make it the improved one.
"""

from dataclasses import dataclass

import numpy as np

from visword import Coder, RecipeError, Traits, Vocabulary, as_matrix, param
from visword_plugins.residuals import ResidualCodes
from visword_plugins.vocabularies.gmm import GMM


@dataclass(kw_only=True)
class Fisher(Coder):
    """How each descriptor pulls at the means and variances of a mixture."""

    negligible: float = param(
        1e-4, "Posteriors below this share of a descriptor's largest are dropped; 1 keeps the best.", ge=0, le=1
    )

    def check(self, given: Traits, vocabulary: Vocabulary | None = None) -> Traits:
        words = None if vocabulary is None else _mixture(vocabulary).words
        return Traits(signed=True, width=2 * words * given.width if words and given.width else None)

    def encode(self, X: np.ndarray, vocabulary: Vocabulary) -> ResidualCodes:
        X, gmm = as_matrix(X), _mixture(vocabulary)
        mixture = gmm.mixture()
        gains = as_matrix(np.outer([1, 2], gmm.weights_) ** -0.5)
        return ResidualCodes(X, mixture.posteriors(X, self.negligible), mixture.means, mixture.precisions, gains)


def _mixture(vocabulary: Vocabulary) -> GMM:
    if not isinstance(vocabulary, GMM):
        raise RecipeError(
            f"fisher needs the variances and weights of a mixture, and {type(vocabulary).__name__} learns only "
            "words. Use the vocabulary gmm, or the coder vlad."
        )
    return vocabulary
