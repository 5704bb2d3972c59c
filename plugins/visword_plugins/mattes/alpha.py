"""Closed-form alpha (Levin, Lischinski and Weiss 2008): the α that minimises αᵀLα with the known pixels fixed,

    L_UU α_U = −L_UK α_K

by conjugate gradients, with one multigrid cycle a step. The number of steps hardly grows with the image.
"""

import cv2
import numpy as np

from visword import ViswordError, compiled, parallel_map
from visword_plugins.mattes.pixels import System

#: The most unknown pixels in one solve, which then takes about a gigabyte and a half.
MOST_UNKNOWN = 3_000_000
# Beyond that: tiles, each solved with a margin that is then dropped.
_TILE, _MARGIN = 512, 40
_MOST_STEPS = 5000
# In a drawing, ε alone ties a patch of flat colour to the rest, and steps are tiny for a while before it moves.
_DRAWN, _DRAWN_TOLERANCE = 0.3, 1e-7


def solve_alpha(
    image: np.ndarray, start: np.ndarray, unknown: np.ndarray, epsilon: float, tolerance: float
) -> np.ndarray:
    """(H, W) float32: `start`, with its unknown pixels solved for and clipped to 0–1. Some pixel must be known."""
    if np.count_nonzero(unknown) > MOST_UNKNOWN:
        return _in_tiles(image, start, unknown, epsilon, tolerance)
    alpha = np.array(start, np.float32)
    left, top, width, height = cv2.boundingRect(unknown.view(np.uint8))
    if width:
        part = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
        _solve(image[part], alpha[part], unknown[part], epsilon, tolerance)
    return alpha


def _solve(image: np.ndarray, alpha: np.ndarray, unknown: np.ndarray, epsilon: float, tolerance: float) -> None:
    height, width = unknown.shape
    if min(height, width) < 3:  # no window fits, so the last row or column is repeated
        at = np.ix_(*(np.arange(max(side, 3)).clip(max=side - 1) for side in (height, width)))
        thick = alpha[at]
        _solve(image[at], thick, unknown[at], epsilon, tolerance)
        alpha[:] = thick[:height, :width]
        return
    system = System(image, unknown, epsilon)
    if system.flat_share() > _DRAWN:
        tolerance = min(tolerance, _DRAWN_TOLERANCE)
    x = alpha[unknown].astype(np.float64)
    _conjugate_gradients(system, x, system.residual(alpha), tolerance)
    alpha[unknown] = x.clip(0, 1)


def _conjugate_gradients(system: System, x: np.ndarray, r: np.ndarray, tolerance: float) -> None:
    """Improve x, whose residual is r, until two steps in a row move it by less than `tolerance` (root mean square)."""
    z, Lz, p, Lp = np.zeros((4, len(x)))
    last_fit = last_move = np.inf
    for _ in range(_MOST_STEPS):
        system.approximate(r, z, Lz)
        fit = float(r @ z)
        if abs(fit) < 1e-26:  # nothing but rounding is left
            return
        curvature = _turn(fit / last_fit, z, Lz, p, Lp)
        if not (0 < fit < np.inf and 0 < curvature < np.inf):
            raise ViswordError("The solve for alpha broke down. Check the image for NaN, or raise epsilon.")
        move = _step(fit / curvature, p, Lp, x, r)
        if max(move, last_move) < tolerance:
            return
        last_fit, last_move = fit, move
    raise ViswordError(f"Alpha has not settled in {_MOST_STEPS:,} steps. Raise the tolerance or epsilon.")


@compiled
def _turn(kept: float, z: np.ndarray, Lz: np.ndarray, p: np.ndarray, Lp: np.ndarray) -> float:
    """The next direction p. Returns pᵀLp."""
    curvature = 0.0
    for i in range(len(z)):
        p[i], Lp[i] = z[i] + kept * p[i], Lz[i] + kept * Lp[i]
        curvature += p[i] * Lp[i]
    return curvature


@compiled
def _step(length: float, p: np.ndarray, Lp: np.ndarray, x: np.ndarray, r: np.ndarray) -> float:
    squares = 0.0
    for i in range(len(x)):
        x[i] += length * p[i]
        r[i] -= length * Lp[i]
        squares += p[i] * p[i]
    return length * (squares / len(x)) ** 0.5


def halved(image: np.ndarray, start: np.ndarray, unknown: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same problem at half the size. A small pixel is known if any under it is, so that thin strokes last."""
    half = ((unknown.shape[1] + 1) // 2, (unknown.shape[0] + 1) // 2)
    image, sums, known = (
        cv2.resize(plane, half, interpolation=cv2.INTER_AREA)
        for plane in (image, start * ~unknown, (~unknown).astype(np.float32))
    )
    return image, np.divide(sums, known, out=np.full_like(known, 0.5), where=known > 0), known == 0


def _in_tiles(
    image: np.ndarray, start: np.ndarray, unknown: np.ndarray, epsilon: float, tolerance: float
) -> np.ndarray:
    """Solve at half the size; then tile by tile, with that solution held around each tile's margin."""
    height, width = unknown.shape
    rough = cv2.resize(solve_alpha(*halved(image, start, unknown), epsilon, tolerance), (width, height))
    np.copyto(rough, start, where=~unknown)
    alpha = np.empty_like(rough)

    def solve_tile(corner: tuple[int, int]) -> None:
        (y, x), (top, left) = corner, (max(side - _MARGIN - 2, 0) for side in corner)
        part = np.s_[top : y + _TILE + _MARGIN + 2, left : x + _TILE + _MARGIN + 2]
        free = np.zeros_like(unknown[part])
        inner = np.s_[2 * (top > 0) : y - top + _TILE + _MARGIN, 2 * (left > 0) : x - left + _TILE + _MARGIN]
        free[inner] = unknown[part][inner]
        solved = solve_alpha(image[part], rough[part], free, epsilon, tolerance)
        alpha[y : y + _TILE, x : x + _TILE] = solved[y - top :, x - left :][:_TILE, :_TILE]

    list(parallel_map(solve_tile, [(y, x) for y in range(0, height, _TILE) for x in range(0, width, _TILE)]))
    return alpha
