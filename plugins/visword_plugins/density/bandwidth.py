"""A bandwidth from the data: the mean distance from a point to its k-th nearest point, itself being the first."""

import numpy as np
from numpy.typing import ArrayLike

from visword import ViswordError, parallel_blocks


def estimate_bandwidth(X: ArrayLike, quantile: float = 0.3, samples: int = 5000, seed: int = 0) -> float:
    """The mean radius of the balls around the points that hold `quantile` of them, judged on `samples` points.

    It is never zero: where all those balls are empty of other places, it is half the least distance there is.
    """
    points = np.asarray(X)
    if points.ndim != 2 or not points.size or points.dtype.kind not in "biuf" or not np.isfinite(points).all():
        raise ViswordError(f"Expected rows of finite numbers, got a {points.dtype} array of shape {points.shape}.")
    if not 0 < quantile <= 1 or samples < 1:
        raise ViswordError(f"Expected a quantile above 0 and up to 1, and samples ≥ 1, got {quantile} and {samples}.")
    if len(points) > samples:
        points = points[np.random.default_rng(seed).choice(len(points), samples, replace=False)]
    points = points - np.median(points, axis=0).astype(np.float64)
    squares, rank = np.square(points).sum(axis=1), min(max(int(quantile * len(points)), 2), len(points)) - 1

    def radii(rows: slice) -> np.ndarray:
        scores = -2 * points[rows] @ points.T
        scores += squares
        scores.partition(rank, axis=1)
        squared = scores[:, rank] + squares[rows]
        return np.sqrt(np.where(squared > 1e-13 * squares[rows], squared, 0))

    return float(np.concatenate(parallel_blocks(radii, len(points), 64)).mean()) or _half_gap(points)


def _half_gap(points: np.ndarray) -> float:
    """For points that repeat a few places many times."""
    from scipy.spatial.distance import pdist

    gaps = pdist(np.unique(points, axis=0))
    return float(gaps.min() / 2) if gaps.any() else 1.0
