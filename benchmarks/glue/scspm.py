"""ScSPM: SPAMS's online dictionary learning and lasso, with absolute codes max-pooled."""

import numpy as np

from glue import kernels
from glue.encode import Encoder
from glue.pyramid import max_pool
from glue.sift import Patches
from harness.blas import import_with_best_kernels
from harness.results import CORES

spams = import_with_best_kernels("spams")
gram = kernels.linear

_LASSO = {"mode": 2, "lambda1": 0.15}


def learn(sample: Patches, count: int) -> Encoder:
    X = sample.descriptors.T
    atoms = spams.trainDL(X, K=count, iter=200, batchsize=512, numThreads=CORES, verbose=False, **_LASSO)

    def encode(patches: Patches) -> np.ndarray:
        codes = spams.lasso(patches.descriptors.T, D=atoms, numThreads=1, **_LASSO).tocoo()
        return max_pool(patches.positions[codes.col], codes.row, np.abs(codes.data), count)

    return encode
