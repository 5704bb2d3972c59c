"""Black and white levels: from samples deeper than 8 bits to pixels."""

import math

import numpy as np

from visword.readers.settings import ReadSettings
from visword.readers.stored import Unreadable, bands

Range = tuple[float, float]

# Resampling and sharpening push floats a little past 0 and 1 without changing their scale.
OVERSHOOT = 0.25


def extent_of(samples: np.ndarray) -> Range:
    """The least and greatest finite value: ints for integer samples, floats for floats."""
    low, high = samples.min().item(), samples.max().item()
    if math.isfinite(low) and math.isfinite(high):
        return low, high
    finite = samples[np.isfinite(samples)]
    if not finite.size:
        raise Unreadable("all its values are NaN or infinite")
    return finite.min().item(), finite.max().item()


def is_unit(extent: Range) -> bool:
    return extent[0] >= -OVERSHOOT and extent[1] <= 1 + OVERSHOOT


def holding_range(extent: Range) -> Range:
    """The smallest conventional range that holds these values."""
    low, high = extent
    if isinstance(high, int):
        return -_power_of_two(-low), max(4095, _power_of_two(high + 1) - 1)
    reach = max(high, -low)
    if reach == 0 or (is_unit(extent) and high >= 1 / 256):
        return 0, 1
    if reach <= 16:
        white = _power_of_two(reach)
        return (-white if low < 0 else 0), white
    # Floats this large are counts that were converted from integers, so their usual full scales apply.
    scales = (255, 4095, 65535)
    white = next((scale for scale in scales if high <= scale * 1.02), _power_of_two(high))
    return (-_power_of_two(-low) if low < -0.02 * high else 0), white


def own_range(extent: Range) -> Range:
    """The range of an image that is seen alone: integers have 12 or 16 bits, unless they need more."""
    black, white = holding_range(extent)
    if isinstance(extent[1], int) and black == 0 and 4095 < white < 65535:
        return 0, 65535
    return black, white


def choose_range(samples: np.ndarray, settings: ReadSettings) -> Range:
    if settings.range is not None:
        return settings.range
    low, high = extent = extent_of(samples)
    if settings.found_range is None:
        return own_range(extent)
    black, white = settings.found_range
    span = white - black
    if samples.dtype.kind == "f" and white >= 255 and is_unit(extent):
        return own_range(extent)
    if low < black or high > white:
        # A few hot pixels are clipped. Many values far outside mean another depth, even on a dark ground.
        if _share_outside(samples, black - 3 * span, white + 3 * span) > 0.01:
            return own_range(extent)
        if _share_outside(samples, black, white) > 0.5:
            return holding_range(extent)
    return black, white


def to_pixels(samples: np.ndarray, levels: Range) -> np.ndarray:
    """float32 from 0 to 1, or uint8 if the samples are an 8-bit picture that was only rescaled."""
    black, white = levels
    span = white - black
    # Integers may have been rounded or cut, or shifted left; floats are good to their last bit.
    precision = float(np.finfo(np.float16 if samples.dtype == np.float16 else np.float32).eps)
    tolerance = max(precision * max(abs(black), abs(white)), 0.999 if span >= 4095 else 0)
    steps = [(span / 255, tolerance)]
    if samples.dtype.kind != "f" and span in (4095, 65535):
        steps.append(((span + 1) / 256, 0))
    for step, allowed in steps:
        if (exact := _as_multiples(samples, levels, step, allowed)) is not None:
            return exact
    pixels = np.empty(samples.shape, np.float32)
    for rows in bands(*samples.shape[:2]):
        pixels[rows] = _above_black(samples[rows], levels) / span
    return pixels


def _as_multiples(samples: np.ndarray, levels: Range, step: float, tolerance: float) -> np.ndarray | None:
    """The samples as counts of `step` above black, or None if any is not near such a multiple."""
    counts = np.empty(samples.shape, np.uint8)
    # The middle row alone rules out nearly every truly deep image.
    middle = len(samples) // 2
    for rows in (slice(middle, middle + 1), *bands(*samples.shape[:2])):
        values = _above_black(samples[rows], levels)
        nearest = np.minimum(np.rint(values / step), 255)
        if np.abs(values - nearest * step).max() > tolerance:
            return None
        counts[rows] = nearest
    return counts


def _above_black(samples: np.ndarray, levels: Range) -> np.ndarray:
    """Clipped to the range. NaN, which marks missing data, becomes black."""
    black, white = levels
    return np.fmin(np.fmax(samples.astype(np.float64), black), white) - black


def _share_outside(samples: np.ndarray, low: float, high: float) -> float:
    return np.count_nonzero((samples < np.float64(low)) | (samples > np.float64(high))) / samples.size


def _power_of_two(value: float) -> float:
    """The smallest that is at least `value`, or 0 if that is not positive."""
    return 2 ** math.ceil(math.log2(value)) if value > 0 else 0
