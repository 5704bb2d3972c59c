"""Mean shift clustering: a cluster is the basin of a mode of the density. The method is in `climbing`."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.base import ClusterMixin

from visword import DataError, warn
from visword_plugins.density.bandwidth import estimate_bandwidth
from visword_plugins.density.climbing import Climber
from visword_plugins.density.estimator import PointEstimator, positive
from visword_plugins.density.windows import WINDOWS


@dataclass(eq=False, repr=False, kw_only=True)
class MeanShift(ClusterMixin, PointEstimator):
    """Finds the modes of the points' density, and their basins.

    `fit` sets `cluster_centers_` (the modes, heaviest first), `weights_` (in the window at each mode),
    `labels_`, `bandwidth_` and `n_iter_`.
    """

    #: The flat window's radius or the normal one's σ. By default `estimate_bandwidth`, halved for the normal one.
    bandwidth: float | None = None
    window: Literal["flat", "normal"] = "flat"
    #: Start from the nodes of a grid, not from every point. A point then belongs to its nearest mode.
    bin_seeding: bool = False
    #: Nudge the points that have stopped and run them again, so that none stays on a saddle.
    escape: bool = True
    #: The step, in bandwidths, that ends a climb: by default 0.001 (flat) or 0.00001 (normal). Flat climbs reach 0.
    tol: float | None = None
    max_iter: int = 300

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self._check_parameters()
        points = self._points(X, fitting=True)
        bandwidth = float(self.bandwidth or estimate_bandwidth(points) / (1 if self.window == "flat" else 2))
        climber = Climber(
            points, bandwidth, self.window, tolerance=self.tol, max_steps=self.max_iter, escape=self.escape
        )
        stops = climber.climb(climber.bin_seeds(points) if self.bin_seeding else points)
        if not stops.weights.any():
            raise DataError(f"The bandwidth {bandwidth:g} is far too small for the spread of the points.")
        if stops.unfinished:
            warn(f"{stops.unfinished:,} climbs had not stopped after {self.max_iter} steps. Raise max_iter or tol.")
        self._climber, self.bandwidth_, self.n_iter_ = climber, bandwidth, stops.steps
        self.cluster_centers_, self.weights_ = climber.modes(stops)
        self.labels_ = self._nearest_modes(points if self.bin_seeding else stops.places)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mode that each point climbs to. A point with an empty window gets the nearest."""
        points = self._points(X)
        return self._nearest_modes(points if self.bin_seeding else self._climber.climb(points).places)

    def trajectories(self, X: ArrayLike) -> list[np.ndarray]:
        """For each point, the (steps + 1, d) places on its way up, from the point itself on."""
        points = self._points(X)
        return self._climber.trajectories(points)

    def _nearest_modes(self, places: np.ndarray) -> np.ndarray:
        return KDTree(self.cluster_centers_).query(places)[1]

    def _check_parameters(self) -> None:
        self._require("bandwidth", self.bandwidth is None or positive(self.bandwidth), "a number > 0, or None")
        self._require("window", self.window in list(WINDOWS), "flat or normal")
        self._require("tol", self.tol in (None, 0) or positive(self.tol), "a number ≥ 0, or None")
        self._require("max_iter", positive(self.max_iter), "a whole number ≥ 1")
