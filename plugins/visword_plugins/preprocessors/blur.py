"""Gaussian blur."""

from dataclasses import dataclass

import cv2
import numpy as np

from visword import Preprocessor, param, to_float


@dataclass(kw_only=True)
class Blur(Preprocessor):
    """Gaussian blur, against noise and halftone patterns."""

    sigma: float = param(1.0, "Standard deviation, in pixels.", gt=0, le=1000)

    def apply(self, image: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(to_float(image), (0, 0), self.sigma, borderType=cv2.BORDER_REFLECT)
