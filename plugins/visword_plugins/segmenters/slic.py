"""SLIC superpixels (Achanta et al. 2012): k-means on colour and place, from a grid of step S, with

    D² = ‖Δ L*a*b*‖² + (compactness / S)² · ‖Δ xy‖²

Each centre competes only for the pixels within one step of it.
"""

from dataclasses import dataclass

import numpy as np

from visword import Segmenter, compiled, param
from visword_plugins import simd
from visword_plugins.colors import to_lab
from visword_plugins.merging import absorb_small, connected

_LANES = 16
_SMALLEST = 0.4  # of a grid cell's area; smaller pieces join a neighbour


@dataclass(kw_only=True)
class SLIC(Segmenter):
    """Compact superpixels of about equal size, each in one piece."""

    regions: int = param(400, "About how many superpixels.", ge=1, le=10_000_000)
    compactness: float = param(10.0, "The L*a*b* difference that counts as much as one grid step.", gt=0, le=1e6)
    rounds: int = param(5, "Rounds of k-means.", ge=1, le=100)

    def segment(self, image: np.ndarray) -> np.ndarray:
        lab = to_lab(image)
        height, width = lab.shape[:2]
        rows, columns = _grid(height, width, self.regions)
        step_y, step_x = height / rows, width / columns
        # One plane a channel, with room for a vector that starts at the last pixel.
        planes = np.zeros((3, height, width + _LANES), np.float32)
        planes[:, :, :width] = lab.transpose(2, 0, 1)
        owners, distances = np.zeros_like(planes[0]), np.empty_like(planes[0])
        cell_y, cell_x = np.arange(height) * rows // height, np.arange(width) * columns // width
        owners[:, :width] = (cell_y * columns).astype(np.float32)[:, None] + cell_x.astype(np.float32)
        centres = np.zeros((rows * columns, 5), np.float32)
        weight = np.float32(self.compactness**2 / (step_y * step_x))
        for _ in range(self.rounds):
            _move_centres(planes, owners, centres)
            distances.fill(np.inf)
            _assign(planes, centres, step_y, step_x, weight, distances, owners)
        return absorb_small(connected(owners[:, :width]), lab, _SMALLEST * step_y * step_x)


def _grid(height: int, width: int, regions: int) -> tuple[int, int]:
    """Rows and columns of about `regions` cells, as square as the image allows."""
    short, long = sorted((height, width))
    across = min(max(round((regions * short / long) ** 0.5), 1), short)
    along = min(max(round(regions / across), 1), long)
    return (across, along) if height <= width else (along, across)


@compiled
def _assign(
    planes: np.ndarray,
    centres: np.ndarray,
    step_y: float,
    step_x: float,
    weight: np.float32,
    distances: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Owners are floats, so that one comparison selects both them and the distances."""
    height, width = planes.shape[1], planes.shape[2] - _LANES
    across = np.empty(width + _LANES, np.float32)
    for k in range(len(centres)):
        lightness, a, b, cy, cx = centres[k, 0], centres[k, 1], centres[k, 2], centres[k, 3], centres[k, 4]
        left, right = max(int(cx - step_x + 1), 0), min(int(cx + step_x + 1), width)
        for x in range(left, right + _LANES):
            across[x] = weight * (x - cx) ** 2 if x < right else np.inf
        for y in range(max(int(cy - step_y + 1), 0), min(int(cy + step_y + 1), height)):
            down = weight * (y - cy) ** 2
            for x in range(left, right, _LANES):
                dl = simd.load(planes, (0, y, x), _LANES) - lightness
                da = simd.load(planes, (1, y, x), _LANES) - a
                db = simd.load(planes, (2, y, x), _LANES) - b
                new = simd.load(across, x, _LANES) + down + dl * dl + da * da + db * db
                old = simd.load(distances, (y, x), _LANES)
                simd.store(owners, (y, x), simd.where_less(new, old, k, simd.load(owners, (y, x), _LANES)))
                simd.store(distances, (y, x), simd.minimum(new, old))


@compiled
def _move_centres(planes: np.ndarray, owners: np.ndarray, centres: np.ndarray) -> None:
    """Each centre becomes the mean (L*, a*, b*, y, x) of its pixels. One without pixels stays."""
    sums, width = np.zeros((len(centres), 6)), planes.shape[2] - _LANES
    for y in range(planes.shape[1]):
        # Sums along a run of one owner stay in registers.
        lightness = a = b = np.float32(0)
        start = 0
        for x in range(width):
            lightness, a, b = lightness + planes[0, y, x], a + planes[1, y, x], b + planes[2, y, x]
            if owners[y, x + 1] != owners[y, x] or x + 1 == width:
                k, run = np.uint32(owners[y, x]), x + 1 - start
                sums[k, 0] += lightness
                sums[k, 1] += a
                sums[k, 2] += b
                sums[k, 3] += run * y
                sums[k, 4] += run * (start + x) / 2
                sums[k, 5] += run
                lightness = a = b = np.float32(0)
                start = x + 1
    for i in range(len(centres)):
        if sums[i, 5]:
            for c in range(5):
                centres[i, c] = sums[i, c] / sums[i, 5]
