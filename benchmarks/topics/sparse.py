"""Sparse coding with 1,024 atoms. The objective is the mean of ½‖x − cB‖² + λ‖c‖₁ on descriptors not learned from."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.blas import import_with_best_kernels
from harness.results import Row
from harness.stages import compare, descriptor_sample
from visword_plugins.lasso import Lasso
from visword_plugins.vocabularies import Dictionary

_ATOMS = 1024
_PENALTY = 0.15
_SPAMS = {"mode": 2, "lambda1": _PENALTY, "numThreads": 1}


def lasso() -> Iterator[Row]:
    """The lasso against SPAMS's LARS, both with their Gram matrix."""
    spams = import_with_best_kernels("spams")
    X, sample = np.split(descriptor_sample(), [10_000])
    B = Dictionary(words=_ATOMS).fit(sample).words_
    yield compare(
        f"lasso, {_ATOMS:,} atoms, a descriptor",
        lambda: Lasso(B).solve(X, _PENALTY),
        "SPAMS",
        lambda: spams.lasso(X.T, D=B.T, **_SPAMS),
        lambda codes: _objective(X, B, codes),
        per=len(X),
    )


def dictionary() -> Iterator[Row]:
    """Dictionary learning against 200 batches of 512 in SPAMS's trainDL."""
    spams = import_with_best_kernels("spams")
    X, sample = np.split(descriptor_sample(), [10_000])
    yield compare(
        f"dictionary, {_ATOMS:,} atoms",
        lambda: Dictionary(words=_ATOMS).fit(sample).words_,
        "SPAMS",
        lambda: spams.trainDL(sample.T, K=_ATOMS, iter=200, batchsize=512, verbose=False, **_SPAMS).T,
        lambda B: _objective(X, B, Lasso(B).solve(X, _PENALTY)),
    )


def _objective(X: np.ndarray, B: np.ndarray, codes: Any) -> str:
    C = (codes.T.toarray() if hasattr(codes, "toarray") else codes.to_dense()).astype(np.float64)
    return f"objective {(0.5 * np.square(X - C @ B).sum() + _PENALTY * np.abs(C).sum()) / len(X):.7f}"
