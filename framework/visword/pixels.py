"""Images are (H, W) grey or (H, W, 3) RGB arrays, of uint8 or of float32 from 0 to 1."""

import numpy as np


def to_float(image: np.ndarray) -> np.ndarray:
    """The image as float32 from 0 to 1."""
    if image.dtype == np.uint8:
        return np.multiply(image, np.float32(1 / 255), dtype=np.float32)
    return np.ascontiguousarray(image, np.float32)


def to_uint8(image: np.ndarray) -> np.ndarray:
    return image if image.dtype == np.uint8 else np.rint(image.clip(0, 1) * 255).astype(np.uint8)


def to_grey(image: np.ndarray) -> np.ndarray:
    """The image's luma, in the image's own type."""
    import cv2

    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_rgb(image: np.ndarray) -> np.ndarray:
    """A copy with three channels, in the image's own type."""
    return image.copy() if image.ndim == 3 else np.repeat(image[..., None], 3, axis=2)
