"""Lays a grid of patches over a whole image."""

import math

import numpy as np
from PIL import Image

import visword


def grid_shape(height: int, width: int, patches: int) -> tuple[int, int]:
    """Rows and columns of nearly square patches, at most `patches` in all."""
    short = max(1, round(math.sqrt(patches * min(height, width) / max(height, width))))
    long = max(patches // short, 1)
    short, long = sorted((short, long))
    return (short, long) if height <= width else (long, short)


def resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """The image as float32 RGB of this size, by the antialiased bicubic filter that the model was trained with."""
    planes = np.moveaxis(np.atleast_3d(visword.to_float(image)), 2, 0)
    size = (width, height)
    small = np.dstack([np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BICUBIC)) for plane in planes])
    return np.broadcast_to(small.clip(0, 1), (height, width, 3))


def centres(height: int, width: int, rows: int, columns: int) -> visword.Keypoints:
    """Where the patches lie in the image, row by row."""
    y, x = (np.indices((rows, columns)).reshape(2, -1) + 0.5) * [[height / rows], [width / columns]] - 0.5
    side = math.sqrt(height * width / (rows * columns))
    return visword.Keypoints.at(np.column_stack([x, y]), (width, height), size=side)


def patches_under(xy: np.ndarray, height: int, width: int, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of the patch that is nearest to each point."""
    places = ((xy + 0.5) * [columns / width, rows / height]).astype(int).clip(0, [columns - 1, rows - 1])
    return places[:, 1], places[:, 0]
