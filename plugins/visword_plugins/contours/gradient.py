"""The colour gradient, ‖∇(G_σ * L*a*b*)‖, and a contour strength made of it."""

import cv2
import numpy as np

from visword import compiled
from visword_plugins.colors import to_lab

#: Shading and texture change lightness more than hue, so a* and b* count this many times.
_CHROMA = 2.0
#: The gradient is compared with its mean over about this many pixels, plus a floor in L* per pixel.
_SURROUND, _FLOOR = 8.0, 2.0


def weighted_lab(image: np.ndarray) -> np.ndarray:
    """(H, W, 3) float32 L*a*b* with the chroma doubled."""
    return cv2.transform(to_lab(image), np.diag([1, _CHROMA, _CHROMA]))


def smoothed(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur that repeats the border."""
    side = 2 * int(2.5 * sigma + 0.5) + 1
    return cv2.GaussianBlur(values, (side, side), sigma, borderType=cv2.BORDER_REPLICATE) if side > 1 else values


def color_gradient(colors: np.ndarray, sigma: float) -> np.ndarray:
    """(H, W) float32: the change per pixel of (H, W, 3) float32 colours, after a blur of `sigma`."""
    padded = cv2.copyMakeBorder(smoothed(colors, sigma), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    magnitude = np.empty(colors.shape[:2], np.float32)
    _magnitudes(padded.reshape(len(padded), -1), magnitude)
    return magnitude


def against_surround(gradient: np.ndarray, surround: float = _SURROUND, floor: float = _FLOOR) -> np.ndarray:
    """g / (g + mean g + floor), from 0 to 1: a lone edge outweighs an equal one in a texture."""
    box = (2 * int(surround) + 1,) * 2
    return gradient / (gradient + cv2.blur(cv2.blur(gradient, box), box) + np.float32(floor))


def contour_strength(image: np.ndarray, sigma: float = 1.5) -> np.ndarray:
    """(H, W) float32 from 0 to 1: near 0 in flat parts, up to about ½ in textures, more on clear contours."""
    return against_surround(color_gradient(weighted_lab(image), sigma))


@compiled
def _magnitudes(padded: np.ndarray, magnitude: np.ndarray) -> None:
    squares = np.empty(3 * magnitude.shape[1], np.float32)
    for y in range(len(magnitude)):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        for i in range(len(squares)):
            squares[i] = (row[i + 6] - row[i]) ** 2 + (below[i + 3] - above[i + 3]) ** 2
        for x in range(magnitude.shape[1]):
            magnitude[y, x] = np.float32(0.5) * np.sqrt(squares[3 * x] + squares[3 * x + 1] + squares[3 * x + 2])
