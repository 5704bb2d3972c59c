"""The problem of the `sparse` coder, solved by LARS in the SPAMS library (Mairal, Bach, Ponce and Sapiro 2010)."""

from dataclasses import dataclass

import numpy as np

from visword import SparseCodes, Vocabulary
from visword_plugins.coders.sparse import Sparse
from visword_plugins.lasso import as_descriptors
from visword_plugins.spams_library import PENALISED, import_spams, require_spams


@dataclass(kw_only=True)
class SPAMS(Sparse):
    """The lasso of the SPAMS library: the reference for `sparse`."""

    def validate(self) -> None:
        require_spams()

    def encode(self, X: np.ndarray, vocabulary: Vocabulary) -> SparseCodes:
        count, width = vocabulary.words_.shape
        X = as_descriptors(X, width)  # SPAMS answers a wrong width by ending the process
        if not len(X):
            return SparseCodes.from_table(np.empty((0, 1), np.int32), None, count)
        kept, atoms = vocabulary.derived(_distinct_atoms, vocabulary.words_)
        columns = np.asfortranarray(X.T, np.float64)
        codes = import_spams().lasso(
            columns, D=atoms, mode=PENALISED, lambda1=self.penalty, pos=self.positive, numThreads=1
        )
        return SparseCodes(codes.indptr.astype(np.int64), kept[codes.indices], codes.data.astype(np.float32), count)


def _distinct_atoms(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the distinct words, and those words as columns. LARS cannot choose between equal atoms."""
    kept = np.sort(np.unique(words, axis=0, return_index=True)[1]).astype(np.int32)
    return kept, np.asfortranarray(words[kept].T, np.float64)
