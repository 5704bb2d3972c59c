"""The matting Laplacian (Levin, Lischinski and Weiss 2008).

    L_ij = Σ_k δ_ij − (1 + (I_i − μ_k)ᵀ(Σ_k + ε/9·I)⁻¹(I_j − μ_k)) / 9

over the 3×3 windows k that lie in the image and hold both pixels, with colours from 0 to 1. αᵀLα is small where α
is, in each window, a linear function of the colour. A pixel's row lies within the 5×5 pixels around it.
"""

import cv2
import numpy as np
from scipy.sparse import csr_array

from visword import ViswordError, compiled, to_float
from visword_plugins.graphs.stencils import pixel_numbers, refuse_large, stencil_matrix

#: The (dy, dx) of a stencil's 25 columns, by rows. Column 12 is the diagonal.
OFFSETS = np.indices((5, 5)).reshape(2, -1).T - 2


def matting_laplacian(image: np.ndarray, epsilon: float = 1e-7, mask: np.ndarray | None = None) -> csr_array:
    """L over the pixels counted by rows; with a mask, the rows and columns of its pixels alone."""
    mask = np.ones(image.shape[:2], np.bool_) if mask is None else np.asarray(mask, np.bool_)
    refuse_large(int(np.count_nonzero(mask)), len(OFFSETS))
    return stencil_matrix(matting_stencil(image, mask, epsilon), OFFSETS, mask)


def matting_stencil(image: np.ndarray, mask: np.ndarray, epsilon: float = 1e-7) -> np.ndarray:
    """(pixels in the mask, 25) float64: their whole rows of L, also towards pixels outside the mask.

    Only the windows that touch the mask are computed. Entries towards places outside the image are 0.
    """
    mask = np.asarray(mask, np.bool_)
    if mask.shape != image.shape[:2]:
        raise ViswordError(f"The mask has the shape {mask.shape}, and the image {image.shape[:2]}.")
    if not epsilon >= 1e-12:
        raise ViswordError(f"epsilon must be at least 1e-12, not {epsilon}.")
    colors = np.ascontiguousarray(to_float(image)).reshape(*mask.shape, -1)
    touched = cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8))
    stencil = np.zeros((np.count_nonzero(mask), len(OFFSETS)))
    _add_windows(colors, touched, pixel_numbers(mask), float(epsilon), stencil)
    return stencil


@compiled
def _add_windows(
    colors: np.ndarray, touched: np.ndarray, numbers: np.ndarray, epsilon: float, stencil: np.ndarray
) -> None:
    z = np.zeros((3, 9))  # a grey image leaves two channels at 0
    for y in range(1, colors.shape[0] - 1):
        for x in range(1, colors.shape[1] - 1):
            if not touched[y, x]:
                continue
            for channel in range(colors.shape[2]):
                for i in range(9):
                    z[channel, i] = colors[y - 1 + i // 3, x - 1 + i % 3, channel]
            _whiten(z, epsilon)
            for i in range(9):
                number = numbers[y - 1 + i // 3, x - 1 + i % 3]
                if number < 0:
                    continue
                row, corner = np.uint32(number), 12 - 5 * (i // 3) - i % 3
                a, b, c = z[0, i], z[1, i], z[2, i]
                for j in range(9):
                    column = np.uint32(corner + 5 * (j // 3) + j % 3)
                    stencil[row, column] -= 1 / 9 + a * z[0, j] + b * z[1, j] + c * z[2, j]
                stencil[row, 12] += 1


@compiled
def _whiten(z: np.ndarray, epsilon: float) -> None:
    """Centre a window's colours and apply the inverse Cholesky factor of 9Σ + εI.

    The formula's quadratic form over 9 is then a plain dot product. Unlike an inverse by cofactors, this stays
    exact where the colours lie on a line, as they mostly do.
    """
    for channel in range(3):
        mean = 0.0
        for i in range(9):
            mean += z[channel, i]
        for i in range(9):
            z[channel, i] -= mean / 9
    rr = rg = rb = gg = gb = bb = 0.0
    for i in range(9):
        r, g, b = z[0, i], z[1, i], z[2, i]
        rr, rg, rb, gg, gb, bb = rr + r * r, rg + r * g, rb + r * b, gg + g * g, gb + g * b, bb + b * b
    first = 1 / np.sqrt(rr + epsilon)
    rg, rb = rg * first, rb * first
    second = 1 / np.sqrt(gg + epsilon - rg * rg)
    gb = (gb - rg * rb) * second
    third = 1 / np.sqrt(bb + epsilon - rb * rb - gb * gb)
    for i in range(9):
        z[0, i] *= first
        z[1, i] = (z[1, i] - rg * z[0, i]) * second
        z[2, i] = (z[2, i] - rb * z[0, i] - gb * z[1, i]) * third
