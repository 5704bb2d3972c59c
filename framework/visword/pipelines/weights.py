"""Weights for the channels' kernels, learned from the training images.

Kernel ridge regression on the labels has its leave-one-out predictions in closed form: with
A = (K + λI)⁻¹, leaving out the images g gives Y_g − (A_gg)⁻¹ (AY)_g. The weights minimise the
cross-entropy of those predictions, which is far steadier than their accuracy.
"""

from collections.abc import Sequence

import numpy as np

from visword.errors import warn
from visword.parallel import use_jobs

#: Weights are learned from at most this many images.
MAX_IMAGES = 1500

_RIDGE = 0.05
_SHARPNESS = np.geomspace(1, 60, 24)


def learn_weights(grams: Sequence[np.ndarray], y: np.ndarray | None, groups: np.ndarray) -> np.ndarray:
    """Weights that give the sum of the kernels unit variance. Without labels, each adds an equal share."""
    variances = np.array([gram.diagonal().mean(dtype=np.float64) - gram.mean(dtype=np.float64) for gram in grams])
    varying = variances > 1e-6 * np.array([gram.diagonal().mean() for gram in grams])
    scales = varying / np.where(varying, variances, 1)
    shares = varying / max(varying.sum(), 1)
    if y is not None and np.bincount(y).max() == 1:
        warn("One image a class says nothing about the channels' weights, so all count alike.")
    elif y is not None and varying.sum() > 1:
        loss = _HeldOutLoss([gram * np.float32(scale) for gram, scale in zip(grams, scales, strict=True)], y, groups)
        with use_jobs(None):  # holds the BLAS that SciPy has just brought
            shares = _search(loss, shares)
    return shares * scales


def _search(loss: "_HeldOutLoss", shares: np.ndarray) -> np.ndarray:
    """Raise or lower one share at a time, in ever finer steps. No single channel may beat the result."""
    channels = np.flatnonzero(shares)
    best = loss(shares)
    for step in (4, 4, 2, 1.5):
        for channel in channels:
            for factor in (1 / step, step):
                trial = shares * np.where(np.arange(len(shares)) == channel, factor, 1)
                if (value := loss(trial := trial / trial.sum())) < best:
                    shares, best = trial, value
                    break
    for alone in np.eye(len(shares))[channels]:
        if (value := loss(alone)) < best:
            shares, best = alone, value
    return shares


class _HeldOutLoss:
    def __init__(self, grams: Sequence[np.ndarray], y: np.ndarray, groups: np.ndarray) -> None:
        from scipy.linalg import lapack

        self.lapack, self.grams = lapack, grams
        self.y = np.unique(y, return_inverse=True)[1]
        self.targets = np.eye(self.y.max() + 1)[self.y]
        # What leaves no image of its class behind cannot be predicted, whatever the weights.
        sizes = np.bincount(self.y)[self.y]
        self.importance = (sizes > 1) / sizes
        blocks = (np.flatnonzero(groups == group) for group in np.flatnonzero(np.bincount(groups) > 1))
        self.blocks = [b for b in blocks if (np.bincount(self.y[b])[self.y[b]] < sizes[b]).all()]

    def __call__(self, shares: np.ndarray) -> float:
        kernel = np.ones(self.grams[0].shape)  # the constant stands for an intercept
        for share, gram in zip(shares.tolist(), self.grams, strict=True):
            kernel += share * gram
        kernel.flat[:: len(kernel) + 1] += _RIDGE
        factor, failed = self.lapack.dpotrf(kernel.T, overwrite_a=True)
        if failed:
            return np.inf
        upper = self.lapack.dpotri(factor, overwrite_c=True)[0]
        inverse = upper + np.triu(upper, 1).T
        duals = inverse @ self.targets
        residuals = duals / inverse.diagonal()[:, None]
        for block in self.blocks:
            residuals[block] = np.linalg.solve(inverse[np.ix_(block, block)], duals[block])
        scores = self.targets - residuals
        scores -= scores.max(axis=1, keepdims=True)
        true = scores[np.arange(len(scores)), self.y]
        return min(float(self.importance @ (np.log(np.exp(s * scores).sum(axis=1)) - s * true)) for s in _SHARPNESS)
