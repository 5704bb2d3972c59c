"""Local colour statistics (Clinchant et al. 2007), in CIE L*a*b* divided by 100.

Each of a patch's cells gives, over its n pixels and for v = L*, a*, b*,

    μ = Σ v / n        σ = √(Σ v² / n − μ²)

A row holds the three means and then the three deviations of each cell, cell after cell and row after row.
"""

from dataclasses import dataclass

import numpy as np

from visword import Descriptor, Features, Keypoints, Traits, compiled, param, to_float
from visword_plugins.boxes import bands, box_sum, integrate_row
from visword_plugins.colors import LINEAR, PIXELS, lab_row, linear_row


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
            _statistics(_integrate(pixels, LINEAR, xs.at, ys.at), *xs, *ys, which, rows)
        return Features(keypoints, rows)


@compiled
def _integrate(pixels: np.ndarray, linear: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """The integrals of L*, a*, b* and of their squares. In float64, since deviations are small differences."""
    width = pixels.shape[1]
    line = np.zeros((3, width + PIXELS), np.float32)
    columns, integral = np.zeros((6, width)), np.empty((len(ys), len(xs), 6))
    for i in range(len(ys)):
        for y in range(ys[max(i - 1, 0)], ys[i]):
            linear_row(pixels, y, linear, line)
            lab_row(line, width, pixels.shape[2] == 1)
            for c in range(3):
                for x in range(width):
                    value = np.float64(line[c, x])
                    columns[c, x] += value
                    columns[c + 3, x] += value * value
        integrate_row(columns, xs, integral, i)
    return integral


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
