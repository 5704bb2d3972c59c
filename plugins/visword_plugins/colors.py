"""CIE colour spaces, in which distances follow perceived differences."""

import cv2
import numpy as np

from visword import to_float, to_rgb


def to_lab(image: np.ndarray) -> np.ndarray:
    """(H, W, 3) float32 L*a*b* of an sRGB or grey image, with L* from 0 to 100."""
    return cv2.cvtColor(to_float(to_rgb(image)), cv2.COLOR_RGB2Lab)


def to_luv(image: np.ndarray) -> np.ndarray:
    """(H, W, 3) float32 L*u*v* of an sRGB or grey image, with L* from 0 to 100."""
    return cv2.cvtColor(to_float(to_rgb(image)), cv2.COLOR_RGB2Luv)
