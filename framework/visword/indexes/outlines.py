"""Where a query lies in an image that it matches.

Boxes and outlines run along the edges of pixels, from 0 to the width. Keypoints and transforms count from the
centre of the top left pixel.
"""

from collections.abc import Sequence

import numpy as np

# Inliers that span less than this share of a whole query show that only a part of it is in the other image.
_PARTIAL = 0.1


def flipping(width: int, mirrored: bool) -> np.ndarray:
    """The transform from an image to its mirror image, or to itself."""
    return np.array([[-1.0, 0, width - 1], [0, 1, 0], [0, 0, 1]]) if mirrored else np.eye(3)


def outline_of(
    transform: np.ndarray,
    box: Sequence[float] | None,
    query_size: tuple[int, int],
    found_size: tuple[int, int],
    inliers: np.ndarray | None,
) -> np.ndarray:
    """(4, 2): the query's box or frame, less what lies beyond the found image, in that image.

    `inliers` are points of the found image. Without them, the two images are the same.
    """
    area = np.reshape((0, 0, *query_size) if box is None else box, (2, 2)).astype(float)
    if inliers is None:
        return _corners(area).clip(0, found_size)
    back = np.linalg.pinv(transform)
    spanned = _bounds(_carried(back, inliers + 0.5))
    frame = _corners(np.array([(0, 0), found_size], float))
    if _is_in_front(back, frame):
        area = _bounds(_carried(back, frame)).clip(*area)
    is_partial = box is None and np.ptp(spanned, axis=0).prod() < _PARTIAL * np.ptp(area, axis=0).prod()
    if is_partial or not _is_in_front(transform, _corners(area)):
        area = spanned
    return _carried(transform, _corners(area))


def _corners(area: np.ndarray) -> np.ndarray:
    (x0, y0), (x1, y1) = area
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


def _bounds(points: np.ndarray) -> np.ndarray:
    return np.array([points.min(axis=0), points.max(axis=0)])


def _homogeneous(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    return (points - 0.5) @ transform[:, :2].T + transform[:, 2]


def _carried(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    moved = _homogeneous(transform, points)
    return moved[:, :2] / moved[:, 2:] + 0.5


def _is_in_front(transform: np.ndarray, points: np.ndarray) -> bool:
    """Whether a homography keeps all the points on one side of its horizon."""
    depths = _homogeneous(transform, points)[:, 2]
    return bool((depths > 0).all() or (depths < 0).all())
