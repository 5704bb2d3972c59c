"""Closed-form matting (Levin, Lischinski and Weiss 2008): I = αF + (1 − α)B, with the α that minimises αᵀLα.

L is the matting Laplacian, and the known pixels are fixed. This file finds those; `mattes` holds the solver.
"""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from visword import DataError, Segmentation, Segmenter, param
from visword_plugins.mattes.alpha import halved, solve_alpha
from visword_plugins.mattes.foreground import foreground_colors
from visword_plugins.segmenters.graph_cut import GraphCut

_UNKNOWN = np.float32(0.5)
# The band takes at most this share of a part's thickness, so that thin parts and gaps keep a known core.
_DEEPEST = 0.7
# A matte is a haze if more than this share of its pixels is neither clear nor opaque.
_MOST_HAZE, _FAINT = 0.25, 0.02
_TRIAL_PIXELS = 300_000


@dataclass(kw_only=True)
class Matting(Segmenter):
    """An object's opacity at each pixel, from a trimap, scribbles or a box."""

    numbered: ClassVar[bool] = True

    epsilon: float = param(1e-7, "The matting Laplacian's ε; more gives a smoother alpha.", ge=1e-9, le=1e3)
    tolerance: float = param(
        0.01, "Stop when two steps each move alpha by less (root mean square); 1e-10 converges.", ge=1e-12, le=1
    )
    cut: Segmenter | None = param(
        GraphCut(), "Gives a hard cut-out from a box or sparse scribbles; without, all unmarked pixels are unknown."
    )
    band: float = param(0.01, "How far alpha is unknown each side of the cut, over √(width · height).", gt=0, le=0.25)

    def segment(
        self,
        image: np.ndarray,
        *,
        box: tuple[int, int, int, int] | None = None,
        scribbles: np.ndarray | None = None,
        trimap: np.ndarray | None = None,
        foreground: bool = False,
        seed: int = 0,
    ) -> Segmentation:
        if box is None and scribbles is None and trimap is None:
            raise DataError("matting needs a trimap, scribbles, or a box around the object.")
        if scribbles is not None and scribbles.max() > 2:
            raise DataError(
                "matting takes scribbles of two labels: 1 for the object and 2 for the background. "
                "The recipe grabcut takes more."
            )
        alpha = None
        if trimap is None and self.cut is not None:
            if box is None:
                alpha = self._if_clear(image, _known(image.shape[:2], None, scribbles, None))
            if alpha is None:
                trimap = self._around(self.cut(image, box=box, scribbles=scribbles, seed=seed).labels == 1)
        if alpha is None:
            alpha = self._solve(image, _known(image.shape[:2], box, scribbles, trimap))
        colors = foreground_colors(image, alpha) if foreground else None
        return Segmentation((alpha > 0.5).astype(np.int32), alpha=alpha, foreground=colors)

    def _solve(self, image: np.ndarray, known: np.ndarray) -> np.ndarray:
        unknown = (known > 0) & (known < 1)
        if unknown.any() and (side := _missing_side(known)):
            raise DataError(f"No pixel is marked as {side}, and matting needs some of each side. Mark a few.")
        return solve_alpha(image, known, unknown, self.epsilon, self.tolerance)

    def _if_clear(self, image: np.ndarray, known: np.ndarray) -> np.ndarray | None:
        """Alpha from the strokes alone, unless they are so few that it is a haze. A small copy shows that."""
        if _missing_side(known):
            return None
        trial = image, known, known == _UNKNOWN
        while trial[1].size > _TRIAL_PIXELS:
            trial = halved(*trial)
        alpha = solve_alpha(*trial, self.epsilon, self.tolerance)
        if np.mean((alpha > _FAINT) & (alpha < 1 - _FAINT)) > _MOST_HAZE:
            return None
        return alpha if trial[1] is known else self._solve(image, known)

    def _around(self, inside: np.ndarray) -> np.ndarray:
        """The trimap with a band along the edge of a hard cut-out."""
        trimap, reach = inside.astype(np.float32), max(round(self.band * inside.size**0.5), 2)
        if inside.all() or not inside.any():
            return trimap
        window = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
        for side in (inside, ~inside):
            depth = cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5)
            trimap[side & (depth <= reach) & (depth <= _DEEPEST * cv2.dilate(depth, window))] = _UNKNOWN
        return trimap


def _known(
    shape: tuple[int, ...],
    box: tuple[int, int, int, int] | None,
    scribbles: np.ndarray | None,
    trimap: np.ndarray | None,
) -> np.ndarray:
    """One trimap from all hints. The box overrules the trimap, and strokes overrule both."""
    known = np.full(shape, _UNKNOWN) if trimap is None else np.array(trimap, np.float32, order="C")
    if box is not None:
        x0, y0, x1, y1 = box
        known[:y0] = known[y1:] = known[:, :x0] = known[:, x1:] = 0
    if scribbles is not None:
        known[scribbles == 1], known[scribbles == 2] = 1, 0
    return known


def _missing_side(known: np.ndarray) -> str | None:
    return "object" if known.max() < 1 else "background" if known.min() > 0 else None
