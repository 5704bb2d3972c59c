"""Local colour statistics (Clinchant et al. 2007), in CIE L*a*b* divided by 100.

Each of a patch's cells gives, over its n pixels and for v = L*, a*, b*,

    μ = Σ v / n        σ = √(Σ v² / n − μ²)

A row holds the three means and then the three deviations of each cell, cell after cell and row after row.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from visword import Descriptor, Features, Keypoints, Traits, compiled, param, to_float
from visword_plugins import simd
from visword_plugins.boxes import bands, box_sum, integrate_row

_PIXELS = 16
_STEPS = 16 * 255  # of the table of sRGB's curve; every 8-bit level is one of its entries
_LEVELS = np.arange(_STEPS + 2) / _STEPS
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)


@dataclass(kw_only=True)
class Color(Descriptor):
    """Means and deviations of L*a*b* in a grid of cells. Grey images have zeros for a* and b*."""

    cells: int = param(4, "Cells along each side of a patch; each gives six values.", ge=1, le=16)
    brightness: float | None = param(
        None, "Scale each image to this mean value first, so that exposure does not matter.", gt=0, le=1
    )

    def check(self, given: Traits) -> Traits:
        return Traits(signed=True, width=6 * self.cells**2)

    def describe(self, image: np.ndarray, keypoints: Keypoints) -> Features:
        if self.brightness is not None:
            image = to_float(image)
            image = image * np.float32(self.brightness / max(float(image.mean()), 1e-9))
        pixels = np.ascontiguousarray(image).reshape(*image.shape[:2], -1)
        rows = np.empty((len(keypoints), 6 * self.cells**2), np.float32)
        for which, xs, ys in bands(keypoints, image.shape, self.cells, 6):
            _statistics(_integrate(pixels, _LINEAR, xs.at, ys.at), *xs, *ys, which, rows)
        return Features(keypoints, rows)


@compiled
def _integrate(pixels: np.ndarray, linear: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """The integrals of L*, a*, b* and of their squares. In float64, since deviations are small differences."""
    width = pixels.shape[1]
    line = np.zeros((3, width + _PIXELS), np.float32)
    columns, integral = np.zeros((6, width)), np.empty((len(ys), len(xs), 6))
    for i in range(len(ys)):
        for y in range(ys[max(i - 1, 0)], ys[i]):
            _linear_row(pixels, y, linear, line)
            _to_lab(line, width, pixels.shape[2] == 1)
            for c in range(3):
                for x in range(width):
                    value = np.float64(line[c, x])
                    columns[c, x] += value
                    columns[c + 3, x] += value * value
        integrate_row(columns, xs, integral, i)
    return integral


@compiled
def _linear_row(pixels: np.ndarray, y: int, linear: np.ndarray, line: np.ndarray) -> None:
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
def _to_lab(line: np.ndarray, width: int, grey: bool) -> None:
    """From linear RGB to L*a*b* / 100 under D65, in place."""
    for x in range(0, width, _PIXELS):
        r = simd.load(line, (0, x), _PIXELS)
        if grey:
            simd.store(line, (0, x), 1.16 * _response(r) - 0.16)
            continue
        # Each row of the matrix to X, Y, Z sums to 1. On differences from red, greys get no colour at all.
        g, b = simd.load(line, (1, x), _PIXELS) - r, simd.load(line, (2, x), _PIXELS) - r
        fx = _response(r + 0.376219 * g + 0.189828 * b)
        fy = _response(r + 0.715160 * g + 0.072169 * b)
        fz = _response(r + 0.109477 * g + 0.872766 * b)
        simd.store(line, (0, x), 1.16 * fy - 0.16)
        simd.store(line, (1, x), 5 * (fx - fy))
        simd.store(line, (2, x), 2 * (fy - fz))


@compiled(forceinline=True)
def _response(t: Any) -> Any:
    """∛t by two of Halley's steps, and a straight line near black."""
    half = simd.sqrt(simd.maximum(t, 0.008))
    root = 0.4 * half + 0.6 * simd.sqrt(half)
    for _ in range(2):
        cube = root * root * root
        root = root * (cube + 2 * t) / (2 * cube + t)
    return simd.where_less(t, 0.008856, 7.787 * t + 16 / 116, root)


@compiled
def _statistics(
    integral: np.ndarray,
    xs: np.ndarray,
    x_slots: np.ndarray,
    ys: np.ndarray,
    y_slots: np.ndarray,
    which: np.ndarray,
    rows: np.ndarray,
) -> None:
    cells = x_slots.shape[1] - 1
    for i in range(len(which)):
        row = rows[which[i]]
        for v in range(cells):
            top, bottom = y_slots[i, v], y_slots[i, v + 1]
            for u in range(cells):
                left, right = x_slots[i, u], x_slots[i, u + 1]
                share = 1 / max((ys[bottom] - ys[top]) * (xs[right] - xs[left]), 1)
                for c in range(3):
                    mean = share * box_sum(integral, top, bottom, left, right, c)
                    variance = share * box_sum(integral, top, bottom, left, right, c + 3) - mean * mean
                    row[np.uint64(6 * (v * cells + u) + c)] = mean
                    row[np.uint64(6 * (v * cells + u) + c + 3)] = np.sqrt(np.float32(max(variance, 0.0)))
