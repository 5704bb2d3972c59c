"""SIFT at each keypoint's own size and angle (Lowe 2004).

The keypoint's square has 4×4 cells. Let (u, v) be a pixel's place along the square's axes, in cells from its
centre, m the magnitude of its gradient in the image blurred to σ = size / 12, and a the gradient's angle from
the keypoint's, in eighths of a turn. With tent(t) = max(0, 1 − |t|), entry 32 i + 8 j + o is

    h = Σ m · exp(−(u² + v²) / 8) · tent(v + 1.5 − i) · tent(u + 1.5 − j) · tent(a − o)

The 128 entries are scaled to unit length, clipped at 0.2 and scaled again.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from visword import Descriptor, Features, Keypoints, Traits, compiled
from visword_plugins import simd
from visword_plugins.gradients import polar
from visword_plugins.scale_space import (
    PIXELS,
    SIZE_PER_SIGMA,
    ScaleSpace,
    gather_patch,
    gaussian,
    patch_buffer,
)

_CELL_PER_SIGMA = SIZE_PER_SIGMA / 4
_BATCH = 128  # pixels whose shares are worked out before any is added; they fit in the fastest cache


@dataclass(kw_only=True)
class SIFT(Descriptor):
    """Histograms of gradients that follow each keypoint's size and angle. It reuses the blurs of `dog`."""

    def check(self, given: Traits) -> Traits:
        return Traits(width=128)

    def describe(self, image: np.ndarray, keypoints: Keypoints) -> Features:
        space, rows = keypoints.shared, np.zeros((len(keypoints), 128), np.float32)
        if isinstance(space, ScaleSpace):
            keypoints = replace(keypoints, shared=None)  # features outlive their image; its blurs must not
        if len(keypoints):
            if not (isinstance(space, ScaleSpace) and len(space.sigmas) and space.shows(image)):
                space = ScaleSpace.covering(image, keypoints.size)
            layouts, places = space.locate(keypoints.xy, keypoints.size)
            patch = patch_buffer(layouts, 5 * _CELL_PER_SIGMA * places[:, 2])
            sums, shares = np.empty((5 * 5 * 8, 8), np.float32), np.empty((_BATCH, 8), np.float32)
            angles, slots = keypoints.angle.astype(np.float64), np.empty(_BATCH, np.float32)
            _describe(space.pixels, layouts, places, angles, patch, slots, shares, sums, rows)
        return Features(keypoints, rows)


@compiled
def _describe(
    pixels: np.ndarray,
    layouts: np.ndarray,
    places: np.ndarray,
    angles: np.ndarray,
    patch: np.ndarray,
    slots: np.ndarray,
    shares: np.ndarray,
    sums: np.ndarray,
    rows: np.ndarray,
) -> None:
    """A pixel is shared among the eight bins at the corners of a cube in (v, u, a).

    Adding to each would cost eight scattered writes. So each cube has a slot in `sums` with its corners side
    by side, which takes one vector addition a pixel, and the corners go to their bins once at the end.
    """
    for k in range(len(rows)):
        cell, turn = _CELL_PER_SIGMA * places[k, 2], angles[k] * (4 / math.pi)
        turn -= 8 * np.floor(turn / 8)
        count = gather_patch(pixels, layouts[k], places[k, 0], places[k, 1], angles[k], cell, 2.5, patch)
        for slot in range(len(sums)):
            simd.store(sums, (slot, 0), simd.full(0, 8))
        for first in range(0, count, _BATCH):
            batch = min(_BATCH, count - first)
            for i in range(0, batch, PIXELS):
                _share_out(patch, first + i, turn, slots, shares, i)
            for i in range(batch):
                at = (np.int64(slots[i]), 0)
                simd.store(sums, at, simd.load(sums, at, 8) + simd.load(shares, (i, 0), 8))
        _collect_corners(sums, rows[k])
        _normalize(rows[k], cell * cell)


@compiled(forceinline=True)
def _share_out(patch: np.ndarray, at: int, turn: float, slots: np.ndarray, shares: np.ndarray, i: int) -> None:
    """The slots of 16 pixels, and their shares for the corners."""
    magnitude, a = polar(simd.load(patch, (0, at), PIXELS), simd.load(patch, (1, at), PIXELS))
    u, v = simd.load(patch, (2, at), PIXELS), simd.load(patch, (3, at), PIXELS)
    magnitude *= gaussian((u * u + v * v) * 0.25)
    a -= turn
    a = simd.minimum(simd.maximum(simd.where_less(a, 0, a + 8, a), 0), 7.99999)
    u = simd.minimum(simd.maximum(u + 2.5, 0), 4.99999)
    v = simd.minimum(simd.maximum(v + 2.5, 0), 4.99999)
    row, column, direction = simd.floor(v), simd.floor(u), simd.floor(a)
    simd.store(slots, i, row * 40 + column * 8 + direction)
    # Each interleaving splits every share in two, so that a pixel's eight end up side by side.
    lower, right, later = magnitude * (v - row), u - column, a - direction
    halves = simd.interleave(magnitude - lower, lower)
    moved = halves * simd.interleave(right, right)
    quarters = simd.interleave(halves - moved, moved)
    twice = simd.interleave(later, later)
    turned = quarters * simd.interleave(twice, twice)
    simd.store(shares, (i, 0), simd.interleave(quarters - turned, turned))


@compiled
def _collect_corners(sums: np.ndarray, row: np.ndarray) -> None:
    """A cell is the far corner of the cubes before it, and the near corner of those after it."""
    for i in range(4):
        for j in range(4):
            for o in range(8):
                total = np.float32(0)
                for corner in range(4):
                    cube = 40 * (i + 1 - corner // 2) + 8 * (j + 1 - corner % 2)
                    total += sums[cube + o, 2 * corner] + sums[cube + (o + 7) % 8, 2 * corner + 1]
                row[32 * i + 8 * j + o] = total


@compiled
def _normalize(row: np.ndarray, cell_area: float) -> None:
    """A patch is flat if its gradients are no more than the rounding of the scale space, one unit a pixel."""
    bins = simd.load(row, 0, 128)
    length = np.sqrt(simd.total(bins * bins))
    bins = simd.minimum(bins, 0.2 * length)
    simd.store(row, 0, bins * (1 / np.sqrt(simd.total(bins * bins)) if length > cell_area else 0))
