"""Corners (Harris and Stephens 1988): local maxima of

    R = det M − k · (trace M)²,    M = Σ ∇I ∇Iᵀ over a window

A corner's angle is that of the image's gradient at the scale of its patch.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from visword import Detector, Keypoints, param, to_float, to_grey


@dataclass(kw_only=True)
class Harris(Detector):
    """Corners at one scale, strongest first. Exposure does not change them."""

    max_keypoints: int = param(1000, "Keep only so many of the strongest.", ge=1, le=10_000_000)
    quality: float = param(0.001, "Least response, as a share of the image's strongest.", gt=0, lt=1)
    min_distance: float = param(4.0, "Least distance between corners, in pixels.", ge=0, le=10_000)
    window: int = param(3, "Side of the window that gradients are summed in.", ge=2, le=255)
    k: float = param(0.04, "Larger values reject more edges.", ge=0, lt=0.25)
    size: float = param(24.0, "Side of the patch to describe, in pixels.", ge=4, le=1000)
    upright: bool = param(False, "Give every keypoint the angle 0.")

    def detect(self, image: np.ndarray) -> Keypoints:
        grey, extent = to_grey(to_float(image)), (image.shape[1], image.shape[0])
        grey = grey / max(float(np.ptp(grey)), 1e-6)
        corners = cv2.goodFeaturesToTrack(
            grey,
            maxCorners=self.max_keypoints,
            qualityLevel=self.quality,
            minDistance=self.min_distance,
            blockSize=self.window,
            useHarrisDetector=True,
            k=self.k,
        )
        xy = np.empty((0, 2), int) if corners is None else corners.reshape(-1, 2).astype(int)
        response = cv2.cornerHarris(grey, self.window, 3, self.k)[xy[:, 1], xy[:, 0]]
        # Along a bare edge or ramp even the strongest response is negative, or a rounding error.
        xy, response = xy[response > 1e-12], response[response > 1e-12]
        angle = 0 if self.upright else _directions(grey, xy, self.size / 6)
        return Keypoints.at(xy, extent, size=self.size, angle=angle, response=response)


def _directions(grey: np.ndarray, xy: np.ndarray, sigma: float) -> np.ndarray:
    """The corners are never on the image's outermost pixels."""
    smooth, (x, y) = cv2.GaussianBlur(grey, (0, 0), sigma), xy.T
    return np.arctan2(smooth[y + 1, x] - smooth[y - 1, x], smooth[y, x + 1] - smooth[y, x - 1]) % (2 * np.pi)
