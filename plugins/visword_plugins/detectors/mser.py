"""Maximally stable extremal regions (Matas et al. 2002), by OpenCV.

A connected set Q(t) of pixels darker, or brighter, than a level t is kept where its growth

    |Q(t + Δ) ∖ Q(t − Δ)| / |Q(t)|

is least. Its keypoint lies at its centroid, along its major axis, and points to the side of its longer tail.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from visword import Detector, Keypoints, RecipeError, compiled, param
from visword_plugins.exposure import grey_bytes


@dataclass(kw_only=True)
class MSER(Detector):
    """Dark and bright regions whose outline holds over many grey levels."""

    delta: int = param(5, "Δ, the grey levels of 255 over which a region must hold.", ge=1, le=127)
    min_area: int = param(30, "Fewest pixels of a region.", ge=1, le=10**9)
    max_area: int = param(14_400, "Most pixels of a region.", ge=1, le=10**9)
    max_variation: float = param(0.25, "Largest relative growth of a region.", gt=0)
    magnify: float = param(2.5, "Side of the patch to describe, over the root of the region's area.", gt=0, le=100)
    upright: bool = param(False, "Give every keypoint the angle 0.")

    def validate(self) -> None:
        if self.max_area < self.min_area:
            raise RecipeError(f"expected at least min_area, which is {self.min_area}.", ("max_area",))

    def detect(self, image: np.ndarray) -> Keypoints:
        extent = image.shape[1], image.shape[0]
        if min(extent) < 3:
            return Keypoints.at([], extent)
        mser = cv2.MSER.create(self.delta, self.min_area, self.max_area, self.max_variation)
        regions, _ = mser.detectRegions(grey_bytes(image))
        table = np.array([_frame(np.reshape(region, (-1, 2))) for region in regions]).reshape(-1, 4)
        # The whole of a blank image counts as a region, less the outermost pixels, which OpenCV leaves out.
        table = table[table[:, 3] < (extent[0] - 2) * (extent[1] - 2)]
        angle, area = 0 if self.upright else table[:, 2], table[:, 3]
        return Keypoints.at(table[:, :2], extent, size=self.magnify * np.sqrt(area), angle=angle, response=area)


@compiled
def _frame(points: np.ndarray) -> tuple[float, float, float, int]:
    """Centroid, angle and area."""
    x = y = xx = xy = yy = skew = 0.0
    for i in range(len(points)):
        x, y = x + points[i, 0], y + points[i, 1]
    x, y = x / len(points), y / len(points)
    for i in range(len(points)):
        dx, dy = points[i, 0] - x, points[i, 1] - y
        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
    angle = math.atan2(2 * xy, xx - yy) / 2
    cos, sin = math.cos(angle), math.sin(angle)
    for i in range(len(points)):
        skew += ((points[i, 0] - x) * cos + (points[i, 1] - y) * sin) ** 3
    return x, y, (angle + math.pi * (skew < 0)) % (2 * math.pi), len(points)
