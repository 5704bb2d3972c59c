"""Generated 16-bit slides whose classes differ only in detail of 2 to 6 pixels.

Each pattern is computed at its angle, not turned afterwards, so no interpolation gives the angle away. All get
the same mean and contrast, then uneven light, an exposure of their own, a camera's offset and shot noise.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

Pattern = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


def _stripes(period: float, u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.sin(2 * np.pi / period * u)


def _weave(period: float, u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _stripes(period, u, v, rng) + _stripes(period, v, u, rng)


def _dots(diameter: float, sign: int, u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scattered at random, and covering the same share of the slide at any diameter."""
    centres = (rng.random(u.shape, np.float32) < 0.15 / diameter**2).astype(np.float32)
    return sign * cv2.GaussianBlur(centres, (0, 0), diameter / 2.355)


def _dot_lattice(spacing: float, u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    du, dv = (w - spacing * np.rint(w / spacing) for w in (u, v))
    return np.exp(-(du * du + dv * dv) / 1.5)


def _grains(length: float, width: float, u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Noise under an elliptic Gaussian: every length and width gives the same histogram."""
    along, across = (w[:25, :25] - w[12, 12] for w in (u, v))
    kernel = np.exp(-2.77 * ((along / length) ** 2 + (across / width) ** 2))
    return cv2.filter2D(rng.standard_normal(u.shape, np.float32), -1, kernel)


PATTERNS: dict[str, Pattern] = {
    **{f"stripes-{period}": partial(_stripes, period) for period in (2, 2.5, 3, 4, 5, 6)},
    **{f"weave-{period}": partial(_weave, period) for period in (3, 4)},
    **{f"bright-dots-{diameter}": partial(_dots, diameter, 1) for diameter in (2, 3, 4)},
    "dark-dots-3": partial(_dots, 3, -1),
    **{f"lattice-{spacing}": partial(_dot_lattice, spacing) for spacing in (5, 6)},
    **{f"grains-{size}": partial(_grains, size, size) for size in (2, 3)},
    **{f"fibres-{width}": partial(_grains, 6, width) for width in (2, 3)},
}


def slide(pattern: str, side: int, angle: float, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    y, x = np.indices((side, side), np.float32) + rng.uniform(0, 60, (2, 1, 1)).astype(np.float32)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    detail = PATTERNS[pattern](x * cos + y * sin, y * cos - x * sin, rng)
    detail = (detail - detail.mean()) / detail.std()
    light = cv2.resize(rng.uniform(0.5, 1, (3, 3)).astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    photons = np.maximum(1 + 0.1 * detail, 0) * light * 400 * 75 ** rng.random()
    counts = 100 + photons + np.sqrt(photons) * rng.standard_normal(photons.shape, np.float32)
    return counts.clip(0, 65535).astype(np.uint16)
