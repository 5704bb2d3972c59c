"""Affinities between pixels, as sparse matrices over the pixels counted by rows.

    Gaussian (Shi and Malik 2000)                w_ij = (floor + exp(−‖F_i − F_j‖² / σ²)) · exp(−‖X_i − X_j‖² / σ_X²)
    intervening contour (Leung and Malik 1998)   the same, with the strongest contour between i and j for ‖F_i − F_j‖
    matting (Levin, Lischinski and Weiss 2008)   w_ij = −L_ij
    Mahalanobis                                  the Gaussian, with the matting Laplacian's distance for ‖F_i − F_j‖

Without the floor a speck of a few unlike pixels is all but a component, and the first eigenvectors show specks.
"""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.sparse import csr_array, diags_array

from visword import ViswordError
from visword_plugins.colors import to_luv
from visword_plugins.contours.gradient import contour_strength
from visword_plugins.graphs.matting import OFFSETS, matting_laplacian, matting_stencil
from visword_plugins.graphs.stencils import disc, refuse_large, stencil_matrix

FLOOR = 0.003
#: The default σ for colours, in L*u*v*, and for contours, whose strength is from 0 to 1.
COLOR_SIGMA, CONTOUR_SIGMA = 4.0, 0.25
#: The default ε for hard cuts, which must ignore the noise that a matte may follow.
HARD_EPSILON = 0.005
_MAHALANOBIS_SIGMA = 0.7

# Gives, for any step (dy, dx), what a padded image holds at that step from each pixel.
_Shifted = Callable[[int, int], np.ndarray]


def gaussian_affinity(
    image: np.ndarray, sigma: float = COLOR_SIGMA, *, radius: float = 2, spatial: float = 4, floor: float = FLOOR
) -> csr_array:
    """By the distance in L*u*v*, which for a grey image is the difference in lightness."""

    def squares(at: _Shifted, dy: int, dx: int) -> np.ndarray:
        difference = at(dy, dx) - at(0, 0)
        return np.square(difference, out=difference) @ np.ones(3, np.float32)

    return _within_radius(image, to_luv, squares, sigma, radius, spatial, floor)


def contour_affinity(
    image: np.ndarray, sigma: float = CONTOUR_SIGMA, *, radius: float = 2, spatial: float = 4, floor: float = FLOOR
) -> csr_array:
    """By the strongest contour on the straight line between two pixels, with its ends."""

    def squares(at: _Shifted, dy: int, dx: int) -> np.ndarray:
        line = np.linspace((0, 0), (dy, dx), max(abs(dy), abs(dx)) + 1).round().astype(int)
        return np.square(np.max([at(*step) for step in line], axis=0))

    return _within_radius(image, contour_strength, squares, sigma, radius, spatial, floor)


def matting_affinity(image: np.ndarray, epsilon: float = 1e-5) -> csr_array:
    """The affinities whose Laplacian is the matting Laplacian. Some are negative."""
    W = -matting_laplacian(image, epsilon)
    return csr_array(W - diags_array(W.diagonal()))


def mahalanobis_affinity(image: np.ndarray, epsilon: float = HARD_EPSILON, *, floor: float = FLOOR) -> csr_array:
    """The matting Laplacian's colour distance, by each window's own covariance, as positive affinities within 2 pixels.

    The Laplacian makes a soft transition cheap wherever the colours blend, but not a hard cut. This does.
    """

    def products(image: np.ndarray) -> np.ndarray:
        """(I_i − μ)ᵀ(Σ + ε/9·I)⁻¹(I_j − μ) for the 5×5 pixels j, averaged over the windows that hold both."""
        padded = cv2.copyMakeBorder(image, 2, 2, 2, 2, cv2.BORDER_REPLICATE)
        stencil = matting_stencil(padded, np.pad(np.ones(image.shape[:2], np.bool_), 2), epsilon)
        stencil[:, 12] -= 9
        windows = (3 - np.abs(OFFSETS)).prod(axis=1)
        return (stencil * (-9 / windows) - 1).astype(np.float32).reshape(*image.shape[:2], -1)

    def squares(at: _Shifted, dy: int, dx: int) -> np.ndarray:
        return np.maximum(at(0, 0)[..., 12] + at(dy, dx)[..., 12] - 2 * at(0, 0)[..., 12 + 5 * dy + dx], 0)

    return _within_radius(image, products, squares, _MAHALANOBIS_SIGMA, 2, np.inf, floor)


def _within_radius(
    image: np.ndarray,
    describe: Callable[[np.ndarray], np.ndarray],
    squares: Callable[[_Shifted, int, int], np.ndarray],
    sigma: float,
    radius: float,
    spatial: float,
    floor: float,
) -> csr_array:
    if not (sigma > 0 and spatial > 0 and floor >= 0):
        raise ViswordError("An affinity needs sigma and spatial above 0, and a floor from 0.")
    offsets, (height, width), margin = disc(radius), image.shape[:2], int(radius)
    refuse_large(height * width, len(offsets))

    def shifts(values: np.ndarray) -> _Shifted:
        padded = cv2.copyMakeBorder(values, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        return lambda dy, dx: padded[margin + dy :, margin + dx :][:height, :width]

    at = shifts(describe(image))
    planes = np.zeros((len(offsets), height, width))
    # Each weight is computed once, and the opposite offset gets it too: the matrix is exactly symmetric.
    for k, (dy, dx) in enumerate(offsets[: len(offsets) // 2]):
        similarity = np.exp(squares(at, dy, dx).astype(np.float64) / -(sigma**2))
        planes[k] = (floor + similarity) * np.exp(-(dy * dy + dx * dx) / spatial**2)
        planes[-1 - k] = shifts(planes[k])(-dy, -dx)
    return stencil_matrix(planes.reshape(len(offsets), -1).T, offsets, np.ones((height, width), np.bool_))
