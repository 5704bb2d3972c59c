"""The keypoints of ORB (Rublee et al. 2011), by OpenCV.

FAST corners on each level of a pyramid are ranked by Harris's response. The angle points from a corner to the
centroid of the brightness around it: atan2(Σ y · I, Σ x · I).
"""

from dataclasses import dataclass

import cv2
import numpy as np

from visword import Detector, Keypoints, param
from visword_plugins.exposure import grey_bytes

_BORDER = 16  # pixels at a level's edges that hold no keypoint: half a patch


@dataclass(kw_only=True)
class ORB(Detector):
    """FAST corners at several scales, each with its direction."""

    max_keypoints: int = param(1000, "Keep only so many, shared out among the levels.", ge=1, le=1_000_000)
    threshold: int = param(20, "Least contrast of a corner, in 255ths. Lower gives more keypoints.", ge=1, le=254)
    levels: int = param(8, "Most levels of the pyramid.", ge=1, le=32)
    scale: float = param(1.2, "Ratio of the sizes of neighbouring levels.", ge=1.01, le=4)
    upright: bool = param(False, "Give every keypoint the angle 0.")

    def detect(self, image: np.ndarray) -> Keypoints:
        extent = image.shape[1], image.shape[0]
        levels = sum(min(extent) / self.scale**level > 2 * _BORDER for level in range(self.levels))
        if not levels:
            return Keypoints.at([], extent)
        # OpenCV's objects are not safe to share between threads.
        orb = cv2.ORB.create(self.max_keypoints, self.scale, levels, _BORDER, fastThreshold=self.threshold)
        found = orb.detect(grey_bytes(image), None)
        table = np.array([(*k.pt, k.size, k.angle, k.response, k.octave) for k in found]).reshape(-1, 6)
        table = table[np.argsort(-table[:, 4], kind="stable")[: self.max_keypoints]]
        # OpenCV scales positions about the first pixel's centre, and ignores that the levels' sides are rounded.
        zoom = self.scale ** table[:, 5:]
        xy = (table[:, :2] / zoom + 0.5) * extent / np.rint(extent / zoom) - 0.5
        angle = 0 if self.upright else np.radians(table[:, 3])
        return Keypoints.at(xy, extent, size=table[:, 2], angle=angle, response=table[:, 4])
