"""Images are (H, W) grey or (H, W, 3) RGB arrays, of uint8 or of float32 from 0 to 1."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image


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


def shrunk(picture: "Image", side: int, resample: int | None = None, reducing_gap: float = 2.0) -> "Image":
    """The picture within a square. Pillow's own `thumbnail` leaves a very thin one with no pixels at all."""
    scale = min(1, side / max(picture.size))
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    return picture.resize(size, resample, reducing_gap=reducing_gap)
