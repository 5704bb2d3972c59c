"""The Parzen estimate (Parzen 1962): f(x) = Σ K((x − xᵢ) / h) / (n Π h).

With V the volume of the unit ball in d dimensions, the radial kernels, of which the first two end at ‖u‖ = 1, are

    uniform 1 / V,    Epanechnikov (d + 2)(1 − ‖u‖²) / 2V,    normal exp(−‖u‖² / 2) / (2π)^(d/2)

A product kernel multiplies the one-dimensional kernel over the dimensions.
"""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin

from visword import compiled, parallel_blocks
from visword_plugins.density.estimator import PointEstimator, positive

_KERNELS = ["uniform", "epanechnikov", "normal"]
_UNIFORM, _EPANECHNIKOV, _NORMAL = range(3)


@dataclass(eq=False, repr=False, kw_only=True)
class Parzen(DensityMixin, PointEstimator):
    """A kernel density estimate and its gradient. `fit` sets `points_`, and `bandwidth_`, one for each dimension."""

    #: The kernel's radius, or the normal one's σ: one number, or one for each dimension.
    bandwidth: ArrayLike = 1.0
    kernel: Literal["epanechnikov", "uniform", "normal"] = "normal"
    form: Literal["radial", "product"] = "radial"

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self._require("kernel", self.kernel in _KERNELS, "epanechnikov, uniform or normal")
        self._require("form", self.form in ("radial", "product"), "radial or product")
        points = self._points(X, fitting=True)
        width = points.shape[1]
        self._require("bandwidth", positive(self.bandwidth, (width,)), f"a number > 0, or a list of {width} such")
        self.points_, self.bandwidth_ = points, np.full(width, self.bandwidth, np.float64)
        return self

    def density(self, X: ArrayLike) -> np.ndarray:
        """f at each row."""
        return np.exp(self.score_samples(X))

    def gradient(self, X: ArrayLike) -> np.ndarray:
        """∇f at each row. The uniform estimate is made of steps, and its gradient is zero."""
        logs, slopes = self._evaluate(X, slopes=True)
        return np.exp(logs)[:, None] * slopes

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """log f at each row, also where f itself underflows."""
        return self._evaluate(X, slopes=False)[0]

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The log-likelihood of the rows, by which a cross-validated search can choose the bandwidth."""
        return float(self.score_samples(X).sum())

    def _evaluate(self, X: ArrayLike, *, slopes: bool) -> tuple[np.ndarray, np.ndarray]:
        """log f and, if asked for, its gradient."""
        places = self._points(X)
        count, width = self.points_.shape
        kernel = _KERNELS.index(self.kernel)
        product = self.form == "product" and kernel != _NORMAL  # the normal kernel is both
        logs, gradients = np.empty(len(places)), np.zeros((len(places), width if slopes else 0))

        def fill(rows: slice) -> None:
            _sum_kernels(places[rows], self.points_, self.bandwidth_, kernel, product, logs[rows], gradients[rows])

        parallel_blocks(fill, len(places), 64)
        height = width * _log_height(kernel, 1) if product else _log_height(kernel, width)
        return logs + height - math.log(count) - np.log(self.bandwidth_).sum(), gradients


def _log_height(kernel: int, width: int) -> float:
    """log K(0) of a radial kernel."""
    if kernel == _NORMAL:
        return -width / 2 * math.log(2 * math.pi)
    log_volume = width / 2 * math.log(math.pi) - math.lgamma(width / 2 + 1)
    return (math.log(width / 2 + 1) if kernel == _EPANECHNIKOV else 0) - log_volume


@compiled(fastmath=False)  # a point on the rim must come out at exactly 1
def _sum_kernels(
    places: np.ndarray,
    points: np.ndarray,
    bandwidth: np.ndarray,
    kernel: int,
    product: bool,
    logs: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """log Σ K(u) / K(0) at each place, and its gradient in as many dimensions as `gradients` has."""
    u = np.empty(points.shape[1])
    for i in range(len(places)):
        total, peak = 0.0, -np.inf  # the sums are in units of exp(peak), the largest term so far
        for j in range(len(points)):
            for d in range(len(u)):
                u[d] = (places[i, d] - points[j, d]) / bandwidth[d]
            term, squares = _log_kernel(u, kernel, product)
            if term == -np.inf or term < peak - 700:
                continue
            if term > peak:
                total *= math.exp(peak - term)
                for d in range(gradients.shape[1]):
                    gradients[i, d] *= math.exp(peak - term)
                peak = term
            weight = math.exp(term - peak)
            total += weight
            for d in range(gradients.shape[1]):
                if kernel == _NORMAL:
                    gradients[i, d] -= weight * u[d]
                elif kernel == _EPANECHNIKOV:
                    gradients[i, d] -= weight * 2 * u[d] / (1 - (u[d] * u[d] if product else squares))
        logs[i] = peak + math.log(total) if total else -np.inf
        for d in range(gradients.shape[1] if total else 0):
            gradients[i, d] /= total * bandwidth[d]


@compiled(inline="always")
def _log_kernel(u: np.ndarray, kernel: int, product: bool) -> tuple[float, float]:
    """log K(u) / K(0), and ‖u‖²."""
    squares, largest, factors = 0.0, 0.0, 1.0
    for d in range(len(u)):
        square = u[d] * u[d]
        squares, largest, factors = squares + square, max(largest, square), factors * (1 - square)
    if kernel == _NORMAL:
        return -squares / 2, squares
    if (largest if product else squares) > 1:
        return -np.inf, squares
    return (0.0 if kernel == _UNIFORM else np.log(factors if product else 1 - squares)), squares
