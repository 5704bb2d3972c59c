"""y = A x + b for many short rows."""

import numpy as np

from visword import compiled
from visword_plugins import ragged, simd
from visword_plugins.products import PANEL, ROWS, aligned_scratch, multiply, pack
from visword_plugins.simd import LANES

_BLOCK = 8 * ROWS


class Projection:
    def __init__(self, A: np.ndarray, b: np.ndarray) -> None:
        self._height, self._panels = len(A), pack(A, b)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """`X` is float32, and as wide as A."""
        out = np.empty((len(X), self._height), np.float32)
        _apply(X, self._panels, out)
        return out


@compiled
def _apply(X: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    tile = aligned_scratch(_BLOCK, len(panels) * PANEL)
    for start in range(0, len(X), _BLOCK):
        stop = min(start + _BLOCK, len(X))
        multiply(X, start, stop, panels, tile)
        for i in range(start, stop):
            for d in range(0, out.shape[1], LANES):
                ragged.store(out, (i, d), simd.load(tile, (i - start, d), LANES))
