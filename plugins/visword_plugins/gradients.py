"""Image gradients as magnitude and orientation."""

from typing import Any

import numpy as np

from visword import compiled
from visword_plugins import simd

#: Rows of the maps are padded with zeros to a multiple of this.
PIXELS = 16


@compiled
def polar(dx: Any, dy: Any) -> tuple[Any, Any]:
    """Magnitude, and angle in eighths of a turn (0 to 8, from x towards y), of simd vectors."""
    ax, ay = simd.absolute(dx), simd.absolute(dy)
    t = simd.minimum(ax, ay) / (simd.maximum(ax, ay) + 1e-30)
    s = t * t
    # A minimax polynomial for 4/π · arctan(t) on 0 to 1, good to 2e-5.
    angle = t * (1.2730689 + s * (-0.4205504 + s * (0.2293627 + s * (-0.1084092 + s * 0.0265281))))
    angle = simd.where_less(ax, ay, 2 - angle, angle)
    angle = simd.where_less(dx, 0, 4 - angle, angle)
    return simd.sqrt(dx * dx + dy * dy), simd.where_less(dy, 0, 8 - angle, angle)


@compiled
def gradient_maps(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`polar` of a grey image's gradient, on a scale of 0 to 1. Entry (y, x) is for the point (x + ½, y + ½).

    Differences within 2×2 pixels keep the finest texture, to which central differences are blind.
    """
    height, width = grey.shape
    padded = -(-width // PIXELS) * PIXELS
    magnitude, angle = np.empty((height, padded), np.float32), np.empty((height, padded), np.float32)
    magnitude[-1] = angle[-1] = 0
    dx, dy = np.zeros(padded, np.float32), np.zeros(padded, np.float32)
    scale = np.float32(0.5 / 255 if grey.itemsize == 1 else 0.5)
    for y in range(height - 1):
        above, below = grey[y], grey[y + 1]
        for x in range(width - 1):
            falling = np.float32(below[x + 1]) - np.float32(above[x])
            rising = np.float32(above[x + 1]) - np.float32(below[x])
            dx[x], dy[x] = scale * (falling + rising), scale * (falling - rising)
        for x in range(0, padded, PIXELS):
            length, turn = polar(simd.load(dx, x, PIXELS), simd.load(dy, x, PIXELS))
            simd.store(magnitude, (y, x), length)
            simd.store(angle, (y, x), turn)
    return magnitude, angle
