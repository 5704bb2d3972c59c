"""Steered BRIEF, the descriptor of ORB (Rublee et al. 2011), by OpenCV.

Bit i is [I(p_i) < I(q_i)], for 256 fixed pairs of points in a smoothed patch that is turned by its angle.
"""

import cv2
import numpy as np

from visword import Descriptor, Features, Keypoints, Traits
from visword_plugins.exposure import grey_bytes

_PATCH, _BYTES = 31, 32
_MARGIN = 24  # the reach of a turned patch and its blur
_SCALE, _FINEST = 1.2, -4  # the image is shrunk by powers of this, and enlarged about twice at most


class ORB(Descriptor):
    """256 brightness comparisons in each keypoint's own frame, packed into 32 bytes."""

    def check(self, given: Traits) -> Traits:
        return Traits(binary=True, width=_BYTES)

    def describe(self, image: np.ndarray, keypoints: Keypoints) -> Features:
        # OpenCV takes the scale from a level that only its own detector sets, and drops keypoints near the
        # edges. So each size gets its own padded image, in which the patches have OpenCV's side.
        levels = np.rint(np.log(np.maximum(keypoints.size / _PATCH, _SCALE**_FINEST)) / np.log(_SCALE))
        grey, rows = grey_bytes(image), np.zeros((len(keypoints), _BYTES), np.uint8)
        extent = np.array(grey.shape[::-1])
        for level in np.unique(levels).tolist():
            which = np.flatnonzero(levels == level)
            sides = np.maximum(np.rint(extent / _SCALE**level), 1).astype(int)
            while 2 * sides[0] < grey.shape[1] and 2 * sides[1] < grey.shape[0]:
                grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            xy = np.clip((keypoints.xy[which] + 0.5) * sides / extent - 0.5, 0, sides - 1)
            rows[which] = _compare(cv2.resize(grey, sides.tolist()), xy, keypoints.angle[which])
        return Features(keypoints, rows)


def _compare(grey: np.ndarray, xy: np.ndarray, angles: np.ndarray) -> np.ndarray:
    padded = cv2.copyMakeBorder(grey, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_REFLECT_101)
    table = np.column_stack([xy + _MARGIN, np.degrees(angles) % 360]).tolist()
    points = [cv2.KeyPoint(x, y, _PATCH, angle) for x, y, angle in table]
    return cv2.ORB.create(edgeThreshold=0).compute(padded, points)[1]
