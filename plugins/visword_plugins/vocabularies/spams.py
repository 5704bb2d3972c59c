"""The problem of the `dictionary` vocabulary, solved by `trainDL` of the SPAMS library."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from visword import as_matrix, param
from visword_plugins.spams_library import PENALISED, import_spams, require_spams
from visword_plugins.vocabularies.dictionary import Dictionary


@dataclass(kw_only=True)
class SPAMS(Dictionary):
    """The dictionary learning of the SPAMS library: the reference for `dictionary`."""

    rounds: int = param(200, "Batches to learn from.", ge=1, le=1_000_000)
    batch: int = param(512, "Descriptors in a batch.", ge=1, le=1_000_000)

    def validate(self) -> None:
        require_spams()
        super().validate()

    def fit(self, X: np.ndarray, y: np.ndarray | None = None, seed: int = 0) -> Self:
        X = as_matrix(X)
        order, atoms = self._start(X, np.random.default_rng(seed))
        if X.any():
            # With more threads, or with `clean`, the result would change from run to run.
            atoms = (
                import_spams()
                .trainDL(
                    np.asfortranarray(X[order].T),
                    D=np.asfortranarray(atoms.T),
                    mode=PENALISED,
                    lambda1=self.penalty,
                    posAlpha=self.positive,
                    iter=self.rounds,
                    batchsize=self.batch,
                    clean=False,
                    numThreads=1,
                    verbose=False,
                )
                .T
            )
        self.words_ = as_matrix(atoms)
        return self
