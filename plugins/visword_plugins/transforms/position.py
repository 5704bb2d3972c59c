"""Spatially augmented descriptors (Sánchez, Perronnin and de Campos 2012).

Each descriptor gains two values, weight · (x / width − ½) and weight · (y / height − ½), with x and y measured
from the image's corner. Words then have a place as well as a look, which a pyramid would give at many times
the length.
"""

from dataclasses import dataclass

import numpy as np

from visword import Keypoints, Traits, Transform, ViswordError, as_matrix, compiled, param
from visword_plugins import simd
from visword_plugins.simd import LANES


@dataclass(kw_only=True)
class Position(Transform):
    """Append each keypoint's position relative to the image, from −½ to ½."""

    weight: float = param(1.0, "Multiplies the position.", ge=0, le=1e6)

    def check(self, given: Traits) -> Traits:
        return given.but(signed=True, width=None if given.width is None else given.width + 2)

    def transform(self, X: np.ndarray, keypoints: Keypoints) -> np.ndarray:  # type: ignore[override]
        X = as_matrix(X)
        if X.ndim != 2 or len(X) != len(keypoints):
            raise ViswordError(f"position needs one row for each of {len(keypoints)} keypoints, not {X.shape}.")
        out = np.empty((len(X), X.shape[1] + 2), np.float32)
        _append(X, keypoints.xy, *keypoints.image_size, float(self.weight), out)
        return out


@compiled
def _append(X: np.ndarray, xy: np.ndarray, width: int, height: int, weight: float, out: np.ndarray) -> None:
    whole = X.shape[1] // LANES * LANES
    for i in range(len(X)):
        for d in range(0, whole, LANES):
            simd.store(out, (i, d), simd.load(X, (i, d), LANES))
        for d in range(whole, X.shape[1]):
            out[i, d] = X[i, d]
        out[i, -2] = weight * ((xy[i, 0] + 0.5) / width - 0.5)
        out[i, -1] = weight * ((xy[i, 1] + 0.5) / height - 0.5)
