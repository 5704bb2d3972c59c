"""How much the histograms on the two sides of a point differ (Martin, Fowlkes and Malik 2004).

    d = √(½ Σ (g − h)² / (g + h)),  from 0 to 1

The paper takes half discs at every pixel and in eight directions. Here the windows are Gaussian, read from a coarse
grid of histograms, and only the asked points and directions are measured.
"""

import cv2
import numpy as np

from visword import compiled
from visword_plugins.contours.cues import Cue

#: The blur of the grid, and the distance from the point to the middle of each window, in cells.
_BLUR, _OFFSET = 0.9, 1.4


class Sides:
    """A cue's local histograms, in square cells of a side of `cell` pixels."""

    def __init__(self, cue: Cue, cell: int) -> None:
        rows, columns = (np.arange(side, dtype=np.int32) // cell for side in cue.codes.shape)
        height, width = int(rows[-1]) + 1, int(columns[-1]) + 1
        grid = cue.histograms(rows[:, None] * width + columns, height * width).reshape(height, width, -1)
        grid /= np.outer(np.bincount(rows), np.bincount(columns)).astype(np.float32)[..., None]
        self._grid, self._cell = cv2.GaussianBlur(grid, (5, 5), _BLUR), cell

    def distances(self, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """d between the windows ahead of and behind (n, 2) points x, y, along unit directions."""
        middles = (points + 0.5) / self._cell - 0.5
        return _distances(self._grid, middles + _OFFSET * directions, middles - _OFFSET * directions)


@compiled(inline="always")
def chi_distance(g: np.ndarray, g_scale: float, h: np.ndarray, h_scale: float) -> float:
    """d between two histograms that their scales bring to a sum of 1."""
    total = np.float32(0)
    for i in range(len(g)):
        p, q = g[i] * np.float32(g_scale), h[i] * np.float32(h_scale)
        total += (p - q) * (p - q) / (p + q + np.float32(1e-6))
    return np.sqrt(total / 2)


@compiled
def _distances(grid: np.ndarray, ahead: np.ndarray, behind: np.ndarray) -> np.ndarray:
    distances = np.empty(len(ahead), np.float32)
    g, h = np.empty(grid.shape[2], np.float32), np.empty(grid.shape[2], np.float32)
    for i in range(len(ahead)):
        _interpolate(grid, ahead[i, 0], ahead[i, 1], g)
        _interpolate(grid, behind[i, 0], behind[i, 1], h)
        distances[i] = chi_distance(g, 1, h, 1)
    return distances


@compiled
def _interpolate(grid: np.ndarray, x: float, y: float, histogram: np.ndarray) -> None:
    last_y, last_x = grid.shape[0] - 1, grid.shape[1] - 1
    x, y = min(max(x, 0), last_x), min(max(y, 0), last_y)
    left, top = int(x), int(y)
    right, bottom, u, v = min(left + 1, last_x), min(top + 1, last_y), np.float32(x - left), np.float32(y - top)
    for i in range(len(histogram)):
        upper = grid[top, left, i] + u * (grid[top, right, i] - grid[top, left, i])
        lower = grid[bottom, left, i] + u * (grid[bottom, right, i] - grid[bottom, left, i])
        histogram[i] = upper + v * (lower - upper)
