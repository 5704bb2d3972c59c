"""Blurred copies of an image, and the gradients in a patch of them.

    L(x, y, σ) = G(σ) ∗ I(x, y)

The image is taken to have a blur of half a pixel already. Each doubling of σ, an octave, halves the sampling.
"""

import math
from collections.abc import Sequence
from typing import Any, Self

import cv2
import numpy as np

from visword import compiled, to_float, to_grey
from visword_plugins import simd
from visword_plugins.gradients import polar

#: The side of a keypoint's square over its σ.
SIZE_PER_SIGMA = 12
#: The blur that any image is taken to have.
CAMERA_SIGMA = 0.5
#: Pixels in a vector.
PIXELS = 16

_BINS = 36
_LANES = np.arange(PIXELS, dtype=np.float32)
# Levels made for other detectors' keypoints are those of Lowe's settings: three an octave, from σ = 1.6.
_SIGMA, _LAYERS = 1.6, 3


class ScaleSpace:
    """Levels of rising blur, end to end in one array, so that one compiled call can visit them all.

    They are kept as 16-bit fractions of the brightest pixel. That halves the memory, and is ample for
    gradient directions. Pixel i of a level lies at origin + i · step in the image.
    """

    def __init__(
        self,
        image: np.ndarray,
        grey: np.ndarray,
        levels: Sequence[tuple[float, float, tuple[int, int]]],
        origin: float = 0,
    ) -> None:
        """Room for `levels`, each a σ and a step, both in the image's pixels, and a shape."""
        self.image, self.origin = image, origin
        self.gain = 65535 / max(float(grey.max()), 1e-12)
        self.sigmas = np.array([sigma for sigma, _, _ in levels])
        self.steps = np.array([step for _, step, _ in levels])
        self.layout = np.empty((len(levels), 3), np.int64)  #: each level's start, height and width
        end = 0
        for level, (_, _, (height, width)) in enumerate(levels):
            self.layout[level] = end, height, width
            end += height * width
        self.pixels = np.empty(end + PIXELS, np.uint16)  # the last vector of a row may overhang

    @classmethod
    def covering(cls, image: np.ndarray, sizes: np.ndarray) -> Self:
        """Only the levels that keypoints of these sizes need."""
        blurred = to_float(to_grey(image))
        height, width = blurred.shape
        sigmas = np.fmin(np.fmax(sizes / SIZE_PER_SIGMA, CAMERA_SIGMA), max(height, width))
        levels = []
        for rung in np.unique(np.rint(_LAYERS * np.log2(sigmas / _SIGMA))).tolist():
            step = 2 ** max(0, int(rung - 1) // _LAYERS)
            levels.append((_SIGMA * 2 ** (rung / _LAYERS), step, (-(-height // step), -(-width // step))))
        space = cls(image, blurred, levels)
        reached, spacing = CAMERA_SIGMA, 1
        for level, (sigma, step, _) in enumerate(levels):
            while spacing < step:
                blurred = _blur(blurred, reached / spacing, 2 * _SIGMA)[::2, ::2]
                reached, spacing = 2 * _SIGMA * spacing, 2 * spacing
            blurred, reached = _blur(blurred, reached / spacing, sigma / spacing), sigma
            quantize(blurred.ravel(), space.gain, space.pixels[space.layout[level, 0] :])
        return space

    def shows(self, image: np.ndarray) -> bool:
        return image is self.image or np.array_equal(image, self.image)

    def locate(self, xy: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each keypoint, the layout of the level nearest its σ, and its x, y and σ in that level."""
        sigmas = sizes / SIZE_PER_SIGMA
        levels = np.searchsorted(np.sqrt(self.sigmas[:-1] * self.sigmas[1:]), sigmas)
        return self.layout[levels], np.column_stack([xy - self.origin, sigmas]) / self.steps[levels, None]

    def orientations(self, xy: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The main directions of the gradients around keypoints: whose each is, and its angle.

        They are the peaks, within 80 % of the highest, of a 36-bin histogram under a Gaussian of 1.5 σ.
        """
        layouts, places = self.locate(xy, sizes)
        patch, sums = patch_buffer(layouts, 9 * places[:, 2]), np.empty((4, _BINS), np.float32)
        peaks = np.empty((len(places) * _BINS // 2, 2))
        count = _orient(self.pixels, layouts, places, patch, sums, peaks)
        return peaks[:count, 0].astype(np.intp), peaks[:count, 1].astype(np.float32)


def _blur(grey: np.ndarray, reached: float, sigma: float) -> np.ndarray:
    more = sigma**2 - reached**2
    return cv2.GaussianBlur(grey, (0, 0), math.sqrt(more)) if more > 1e-6 else grey


@compiled
def quantize(values: np.ndarray, gain: float, pixels: np.ndarray) -> None:
    for i in range(len(values)):
        value = values[i] * np.float32(gain) + np.float32(0.5)
        value = value if value > 0 else np.float32(0)
        pixels[i] = np.int32(value if value < 65535 else np.float32(65535))


def patch_buffer(layouts: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Room for `gather_patch` to fill, for squares of these sides in these levels."""
    pixels = np.fmin((np.abs(sides) + 3) ** 2, layouts[:, 1] * layouts[:, 2]).max(initial=0)
    return np.zeros((4, int(pixels) + PIXELS), np.float32)


@compiled
def gather_patch(
    pixels: np.ndarray,
    layout: np.ndarray,
    x: float,
    y: float,
    angle: float,
    unit: float,
    reach: float,
    patch: np.ndarray,
) -> int:
    """List the pixels of a turned square around (x, y) in the columns of `patch`, and count them.

    A column holds the central differences dx and dy, then the place (u, v) along the square's axes. That is
    measured in `unit` pixels, and is at most `reach`. Packing the square's ragged rows end to end lets the
    costly steps that follow work on full vectors.
    """
    if not (unit > 1e-3 and abs(x) + abs(y) + abs(angle) + unit < 1e12):  # also if any is NaN
        return 0
    start, height, width = layout[0], layout[1], layout[2]
    cos, sin, half = math.cos(angle), math.sin(angle), reach * unit
    # In the row at dy, |u| ≤ reach and |v| ≤ reach each hold in one interval of dx.
    over_cos, over_sin = 1 / (cos if abs(cos) > 1e-9 else 1e-9), 1 / (sin if abs(sin) > 1e-9 else 1e-9)
    u_span, v_span, y_span = half * abs(over_cos), half * abs(over_sin), half * (abs(cos) + abs(sin))
    lanes, count = simd.load(_LANES, 0, PIXELS), 0
    top, bottom = _inside(y - y_span, y + y_span, height)
    for row in range(top, bottom):
        dy = row - y
        u_middle, v_middle = x - dy * sin * over_cos, x + dy * cos * over_sin
        left, right = _inside(
            max(u_middle - u_span, v_middle - v_span), min(u_middle + u_span, v_middle + v_span), width
        )
        for column in range(left, right, PIXELS):
            at, dx = start + row * width + column, lanes + (column - x)
            across = simd.load(pixels, at + 1, PIXELS) - simd.load(pixels, at - 1, PIXELS)
            down = simd.load(pixels, at + width, PIXELS) - simd.load(pixels, at - width, PIXELS)
            simd.store(patch, (0, count), across)
            simd.store(patch, (1, count), down)
            simd.store(patch, (2, count), dx * (cos / unit) + dy * (sin / unit))
            simd.store(patch, (3, count), dy * (cos / unit) - dx * (sin / unit))
            count += min(PIXELS, right - column)
    return count


@compiled
def _inside(low: float, high: float, length: int) -> tuple[int, int]:
    """The range of pixels from `low` to `high` that have both their neighbours."""
    last = length - 2.0
    return math.ceil(max(min(low, last + 1), 1.0)), math.floor(min(max(high, 0.0), last)) + 1


@compiled
def gaussian(squared: Any) -> Any:
    """exp(−squared / 2) of a simd vector, as the 16th power of a series. Good to 2e-6, up to 18."""
    t = squared * (1 / 32)
    root = 1 - t * (1 - t * (1 / 2 - t * (1 / 6 - t * (1 / 24))))
    for _ in range(4):
        root *= root
    return root


@compiled
def _orient(
    pixels: np.ndarray,
    layouts: np.ndarray,
    places: np.ndarray,
    patch: np.ndarray,
    sums: np.ndarray,
    peaks: np.ndarray,
) -> int:
    """List each peak's keypoint and angle, and count them."""
    found = 0
    for k in range(len(places)):
        count = gather_patch(pixels, layouts[k], places[k, 0], places[k, 1], 0.0, 1.5 * places[k, 2], 3.0, patch)
        _count_directions(patch, count, sums)
        highest = _smooth_directions(sums)
        for i in range(_BINS):
            before, peak, after = sums[1, (i + _BINS - 1) % _BINS], sums[1, i], sums[1, (i + 1) % _BINS]
            if before < peak >= after and peak >= 0.8 * highest:
                top = i + 0.5 * (before - after) / (before - 2 * peak + after)
                peaks[found, 0], peaks[found, 1] = (
                    k,
                    (top + _BINS if top < 0 else top) * (2 * math.pi / _BINS),
                )
                found += 1
    return found


@compiled
def _count_directions(patch: np.ndarray, count: int, sums: np.ndarray) -> None:
    """Pixels take turns among the rows of `sums`, as neighbours would otherwise wait on the same bin."""
    for i in range(0, count, PIXELS):
        magnitude, angle = polar(simd.load(patch, (0, i), PIXELS), simd.load(patch, (1, i), PIXELS))
        u, v = simd.load(patch, (2, i), PIXELS), simd.load(patch, (3, i), PIXELS)
        nearest = angle * (_BINS / 8) + 0.5
        simd.store(patch, (0, i), magnitude * gaussian(u * u + v * v))
        simd.store(patch, (1, i), simd.where_less(nearest, _BINS, nearest, 0))
    for row in range(4):
        for i in range(_BINS):
            sums[row, i] = 0
    for i in range(count):
        sums[i & 3, np.uint32(patch[1, i])] += patch[0, i]


@compiled
def _smooth_directions(sums: np.ndarray) -> float:
    """Put the whole histogram, smoothed around the circle, in row 1. Returns its highest bin."""
    for i in range(_BINS):
        sums[0, i] += sums[1, i] + sums[2, i] + sums[3, i]
    highest = 0.0
    for i in range(_BINS):
        near = sums[0, (i + _BINS - 1) % _BINS] + sums[0, (i + 1) % _BINS]
        far = sums[0, (i + _BINS - 2) % _BINS] + sums[0, (i + 2) % _BINS]
        sums[1, i] = 6 * sums[0, i] + 4 * near + far
        highest = max(highest, sums[1, i])
    return highest
