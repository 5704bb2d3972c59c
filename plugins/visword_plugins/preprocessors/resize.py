"""Bring images to a working size."""

from dataclasses import dataclass

import cv2
import numpy as np

from visword import Preprocessor, param


@dataclass(kw_only=True)
class Resize(Preprocessor):
    """Shrink to a longest side, keeping the aspect ratio. Each new pixel is the mean of those it covers."""

    side_setting = "max_side"

    max_side: int = param(300, "Longest side, in pixels.", ge=1, le=100_000)
    enlarge: bool = param(False, "Also enlarge smaller images to that side.")

    def apply(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        scale = self.max_side / max(height, width)
        if scale == 1 or (scale > 1 and not self.enlarge):
            return image
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
