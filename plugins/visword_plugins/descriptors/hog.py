"""Histograms of oriented gradients (Dalal and Triggs 2005), one block for each patch.

With tent(t) = max(0, 1 − |t|), gradient magnitude m and angle a in bins, bin o of a cell is the mean of

    m(x, y) · tent(a(x, y) − o)

over the cell's pixels. The block is scaled to unit length, clipped at 0.2 and scaled again. A patch whose
contrast ‖h‖ is below a threshold gets the length ‖h‖ / threshold instead of 1.
"""

from dataclasses import dataclass

import numpy as np

from visword import Descriptor, Features, Keypoints, Traits, compiled, param, to_float, to_grey
from visword_plugins.boxes import bands, box_sum, integrate_row
from visword_plugins.gradients import gradient_maps


@dataclass(kw_only=True)
class HOG(Descriptor):
    """Upright histograms of gradient orientation in a grid of square cells."""

    cells: int = param(4, "Cells along each side of a patch.", ge=1, le=16)
    orientations: int = param(9, "Bins in each cell.", ge=2, le=64)
    signed: bool = param(False, "Tell opposite gradients apart: the bins span a whole turn, not half of one.")
    contrast: float = param(0.005, "Patches of less contrast than this stay shorter than unit length.", ge=0)

    def check(self, given: Traits) -> Traits:
        return Traits(width=self.orientations * self.cells**2)

    def describe(self, image: np.ndarray, keypoints: Keypoints) -> Features:
        magnitude, angle = gradient_maps(np.ascontiguousarray(to_grey(to_float(image))))
        rows = np.empty((len(keypoints), self.orientations * self.cells**2), np.float32)
        for which, xs, ys in bands(keypoints, image.shape, self.cells, self.orientations):
            integral = _integrate(magnitude, angle, self.orientations, self.signed, xs.at, ys.at)
            _blocks(integral, *xs, *ys, float(self.contrast), which, rows)
        return Features(keypoints, rows)


@compiled
def _integrate(
    magnitude: np.ndarray, angle: np.ndarray, bins: int, signed: bool, xs: np.ndarray, ys: np.ndarray
) -> np.ndarray:
    width = magnitude.shape[1]
    columns, integral = np.zeros((bins, width)), np.empty((len(ys), len(xs), bins))
    span = np.float32(8 if signed else 4)  # the angles are in eighths of a turn
    scale, whole, place = np.float32(bins / span), np.float32(bins), np.empty(width, np.float32)
    for i in range(len(ys)):
        for y in range(ys[max(i - 1, 0)], ys[i]):
            for x in range(width):
                place[x] = scale * (angle[y, x] - span * np.floor(angle[y, x] / span))
            # A pass over the row for each bin vectorises, where a scatter for each pixel would not.
            for o in range(bins):
                for x in range(width):
                    apart = abs(place[x] - np.float32(o))
                    columns[o, x] += magnitude[y, x] * max(np.float32(1) - min(apart, whole - apart), np.float32(0))
        integrate_row(columns, xs, integral, i)
    return integral


@compiled
def _blocks(
    integral: np.ndarray,
    xs: np.ndarray,
    x_slots: np.ndarray,
    ys: np.ndarray,
    y_slots: np.ndarray,
    contrast: float,
    which: np.ndarray,
    rows: np.ndarray,
) -> None:
    cells, bins = x_slots.shape[1] - 1, integral.shape[2]
    for i in range(len(which)):
        row = rows[which[i]]
        for v in range(cells):
            top, bottom = y_slots[i, v], y_slots[i, v + 1]
            for u in range(cells):
                left, right = x_slots[i, u], x_slots[i, u + 1]
                share = 1 / max((ys[bottom] - ys[top]) * (xs[right] - xs[left]), 1)
                for o in range(bins):
                    row[np.uint64(bins * (v * cells + u) + o)] = share * box_sum(integral, top, bottom, left, right, o)
        _normalize(row, contrast)


@compiled
def _normalize(row: np.ndarray, contrast: float) -> None:
    squares = clipped = np.float32(0)
    for j in range(len(row)):
        squares += row[j] * row[j]
    length = np.sqrt(squares)
    for j in range(len(row)):
        row[j] = max(min(row[j], np.float32(0.2) * length), np.float32(0))
        clipped += row[j] * row[j]
    # Below this the gradients are rounding errors.
    scale = np.float32(length / (max(length, contrast) * np.sqrt(clipped)) if length > 1e-7 else 0)
    for j in range(len(row)):
        row[j] *= scale
