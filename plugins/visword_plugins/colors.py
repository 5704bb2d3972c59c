"""CIE colour spaces under D65, in which distances follow perceived differences.

With X, Y, Z relative to white, f(t) = ∛t but for a straight line near black, and (u′, v′) the chromaticity:

    L* = 116 f(Y) − 16     a* = 500 (f(X) − f(Y))     b* = 200 (f(Y) − f(Z))
    u* = 13 L* (u′ − u′ of white)                     v* = 13 L* (v′ − v′ of white)
"""

from typing import Any

import numpy as np

from visword import compiled, to_float
from visword_plugins import simd

#: The pixels converted at once. A line needs as many spare places at its end.
PIXELS = 16
_STEPS = 16 * 255  # of the table of sRGB's curve; every 8-bit level is one of its entries
_LEVELS = np.arange(_STEPS + 2) / _STEPS
#: Linear light for evenly spaced sRGB values.
LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
_WHITE_X, _WHITE_Z = 0.950456, 1.088754
_WHITE_SUM = _WHITE_X + 15 + 3 * _WHITE_Z


def to_lab(image: np.ndarray) -> np.ndarray:
    """(H, W, 3) float32 L*a*b* of an sRGB or grey image, with L* from 0 to 100."""
    return _convert(_channels_last(image), LINEAR, False)


def to_luv(image: np.ndarray) -> np.ndarray:
    """(H, W, 3) float32 L*u*v* of an sRGB or grey image, with L* from 0 to 100."""
    return _convert(_channels_last(image), LINEAR, True)


def _channels_last(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(image if image.dtype == np.uint8 else to_float(image)).reshape(*image.shape[:2], -1)


@compiled
def _convert(pixels: np.ndarray, linear: np.ndarray, luv: bool) -> np.ndarray:
    height, width, channels = pixels.shape
    line, converted = np.zeros((3, width + PIXELS), np.float32), np.empty((height, 3 * width), np.float32)
    for y in range(height):
        linear_row(pixels, y, linear, line)
        if luv and channels > 1:
            _luv_row(line, width)
        else:
            lab_row(line, width, channels == 1)
        row = converted[y]
        for x in range(width):
            row[3 * x] = min(max(np.float32(100) * line[0, x], np.float32(0)), np.float32(100))
            for c in range(1, 3):
                row[3 * x + c] = np.float32(100) * line[c, x]
    return converted.reshape(height, width, 3)


@compiled
def linear_row(pixels: np.ndarray, y: int, linear: np.ndarray, line: np.ndarray) -> None:
    """Put row `y` of (H, W, channels) sRGB pixels into `line` as linear light, one channel a row."""
    for c in range(min(pixels.shape[2], 3)):
        if pixels.itemsize == 1:
            for x in range(pixels.shape[1]):
                line[c, x] = linear[np.uint64(16 * np.uint8(pixels[y, x, c]))]
        else:
            for x in range(pixels.shape[1]):
                place = min(pixels[y, x, c], 1.0) * _STEPS if pixels[y, x, c] > 0 else 0.0
                below = int(place)
                line[c, x] = linear[below] + (place - below) * (linear[below + 1] - linear[below])


@compiled
def lab_row(line: np.ndarray, width: int, grey: bool) -> None:
    """From linear RGB to L*a*b* / 100 under D65, in place."""
    for x in range(0, width, PIXELS):
        if grey:
            simd.store(line, (0, x), 1.16 * _response(simd.load(line, (0, x), PIXELS)) - 0.16)
            continue
        X, Y, Z = _xyz(line, x)
        fx, fy, fz = _response(X), _response(Y), _response(Z)
        simd.store(line, (0, x), 1.16 * fy - 0.16)
        simd.store(line, (1, x), 5 * (fx - fy))
        simd.store(line, (2, x), 2 * (fy - fz))


@compiled
def _luv_row(line: np.ndarray, width: int) -> None:
    """From linear RGB to L*u*v* / 100, in place. u′ and v′ are expanded so that greys get exactly zero."""
    for x in range(0, width, PIXELS):
        X, Y, Z = _xyz(line, x)
        lightness = 1.16 * _response(Y) - 0.16
        excess = _WHITE_X * (X - Y) + 3 * _WHITE_Z * (Z - Y)
        gain = 13 * lightness / simd.maximum(_WHITE_SUM * Y + excess, 1e-12)
        simd.store(line, (0, x), lightness)
        simd.store(line, (1, x), gain * (4 * _WHITE_X) * (X - Y - excess * (1 / _WHITE_SUM)))
        simd.store(line, (2, x), gain * excess * (-9 / _WHITE_SUM))


@compiled(forceinline=True)
def _xyz(line: np.ndarray, x: int) -> Any:
    """Each row of the matrix sums to 1. On differences from red, greys get no colour at all."""
    r = simd.load(line, (0, x), PIXELS)
    g, b = simd.load(line, (1, x), PIXELS) - r, simd.load(line, (2, x), PIXELS) - r
    return r + 0.376219 * g + 0.189828 * b, r + 0.715160 * g + 0.072169 * b, r + 0.109477 * g + 0.872766 * b


@compiled(forceinline=True)
def _response(t: Any) -> Any:
    """∛t by two of Halley's steps, and a straight line near black."""
    half = simd.sqrt(simd.maximum(t, 0.008))
    root = 0.4 * half + 0.6 * simd.sqrt(half)
    for _ in range(2):
        cube = root * root * root
        root = root * (cube + 2 * t) / (2 * cube + t)
    return simd.where_less(t, 0.008856, 7.787 * t + 16 / 116, root)
