"""Whether two indexed images show the same pixels where they overlap, judged by what the index stores."""

import io
import math
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from visword.features import Keypoints
from visword.indexes.views import Record, View

_SCATTER = 0.04  # the largest median error of a copy's inliers, as a share of their keypoints' sizes
_CELLS, _CROWD = 6, 8  # a grid on the overlap, and the keypoints that make a cell worth a judgement
_BLUR, _WINDOW = 1.0, 9  # in pixels of the coarser thumbnail
_NOISE = 5.0  # grey levels by which compression may change a blurred thumbnail
_CONTRAST = 0.1  # the share of a window's variance by which resampling may change it
_FLAT = 8  # grey levels by which the fill around a rotated copy may vary


class Overlap(NamedTuple):
    shares: tuple[float, float]  #: of each image's area
    differing: float  #: the share of the overlap in which the thumbnails differ


def affine_map(first: Keypoints, second: Keypoints) -> np.ndarray | None:
    """The 3×3 map between paired keypoints, if it is as exact as a copy's. Another photograph has perspective."""
    places, sizes = np.column_stack([first.xy, np.ones(len(first))]), np.maximum(second.size, 1)
    errors = np.zeros(len(first))
    for _ in range(4):
        weights = (1 / (sizes * np.hypot(errors, _SCATTER / 2)))[:, None]
        rows = np.linalg.lstsq(places * weights, second.xy * weights)[0]
        errors = np.linalg.norm(places @ rows - second.xy, axis=1) / sizes
    if np.median(errors) > _SCATTER or np.linalg.det(rows[:2]) <= 0:
        return None
    return np.vstack([rows.T, [0, 0, 1]])


def unmatched_share(first: Keypoints, second: Keypoints, inliers: np.ndarray, mapping: np.ndarray) -> float:
    """The share of the overlap's keypoints that lie where both images have many and next to none agree.

    It tells pages of type apart, whose thumbnails are much alike. `inliers` are numbers in `second`.
    """
    moved, sizes = _carried(mapping, first.xy), first.size * math.sqrt(np.linalg.det(mapping))
    # A smaller copy lacks the finest keypoints.
    least = max(np.quantile(sizes, 0.05), np.quantile(second.size, 0.05))
    own = moved[(sizes >= least) & _is_inside(moved, second.image_size)]
    is_shared = _is_inside(_carried(np.linalg.inv(mapping), second.xy), first.image_size)
    other, agreeing = second.xy[(second.size >= least) & is_shared], second.xy[inliers]
    bounds = np.vstack([own, other, agreeing])
    extent = np.column_stack([bounds.min(axis=0), bounds.max(axis=0) + 1])
    counts = [np.histogramdd(xy, _CELLS, extent.tolist())[0] for xy in (own, other, agreeing)]
    possible = np.minimum(counts[0], counts[1])
    barren = (possible >= _CROWD) & (counts[2] < 0.03 * possible)
    return float(possible[barren].sum() / max(possible.sum(), 1))


def compare(view: View, first: Record, second: Record, mapping: np.ndarray) -> Overlap:
    """Lay one thumbnail over the other. `mapping` leads from the first original to the second."""
    greys = [np.asarray(Image.open(io.BytesIO(view.thumbnail(each.id))).convert("L")) for each in (first, second)]
    mapping = _shrinking(second, greys[1]) @ mapping @ np.linalg.inv(_shrinking(first, greys[0]))
    turn = math.atan2(mapping[1, 0] - mapping[0, 1], mapping[0, 0] + mapping[1, 1])
    is_oblique = abs(math.sin(2 * turn)) > 0.01
    masks = [_without_fill(grey) if is_oblique else np.ones_like(grey) for grey in greys]
    order = slice(None, None, 1 if np.linalg.det(mapping) <= 1 else -1)
    mapping = np.linalg.matrix_power(mapping, order.step)
    (fine, coarse), (fine_mask, coarse_mask) = greys[order], masks[order]
    zoom, extent = math.sqrt(np.linalg.det(mapping)), coarse.shape[::-1]

    shared = cv2.warpAffine(fine_mask, mapping[:2], extent, flags=cv2.INTER_NEAREST) & coarse_mask
    shares = shared.sum() / (zoom**2 * fine_mask.sum()), shared.sum() / coarse_mask.sum()
    # Near an edge, the blur takes in what only one image shows.
    inner = cv2.erode(shared, np.ones((5, 5), np.uint8), borderValue=[0]) > 0
    if inner.sum() < _WINDOW**2:
        return Overlap(shares[order], 0.0)
    smooth = cv2.GaussianBlur(fine.astype(np.float32), (0, 0), math.sqrt((_BLUR**2 + 0.25) / zoom**2 - 0.4))
    laid = cv2.warpAffine(smooth, mapping[:2], extent, borderMode=cv2.BORDER_REPLICATE)
    return Overlap(shares[order], _differing(laid, cv2.GaussianBlur(coarse.astype(np.float32), (0, 0), _BLUR), inner))


def _differing(A: np.ndarray, B: np.ndarray, inner: np.ndarray) -> float:
    """The share of windows whose difference, at equal brightness and contrast, rivals their own contrast."""

    def local(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values * inner, (_WINDOW, _WINDOW))[inner]

    gain = np.clip((B[inner].std() + 1) / (A[inner].std() + 1), 0.5, 2)
    A, B, counts = gain * (A - A[inner].mean()), B - B[inner].mean(), local(np.ones_like(B))
    middle = (A + B) / 2
    variance = local(middle**2) / counts - (local(middle) / counts) ** 2
    return float(np.mean(local((A - B) ** 2) / counts > _NOISE**2 + _CONTRAST * variance))


def _without_fill(grey: np.ndarray) -> np.ndarray:
    """1 for the picture, and 0 for the corners of one colour that a rotation may have left around it."""
    corners = grey[[0, 0, -1, -1], [0, -1, 0, -1]]
    fill, mask = np.median(corners), np.zeros_like(grey)
    # The median drops the specks that compression leaves in the fill.
    differs = np.abs(cv2.medianBlur(grey, 5) - fill) > _FLAT
    if np.count_nonzero(np.abs(corners - fill) <= _FLAT) >= 3 and differs.any():
        cv2.fillConvexPoly(mask, cv2.convexHull(np.argwhere(differs)[:, ::-1].astype(np.int32)), [1])
        mask = cv2.erode(mask, np.ones((5, 5), np.uint8), borderValue=[0])
    return mask if mask.mean() > 0.25 else np.ones_like(grey)


def _shrinking(record: Record, thumbnail: np.ndarray) -> np.ndarray:
    x, y = np.divide(thumbnail.shape[::-1], record.size)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _carried(mapping: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return xy @ mapping[:2, :2].T + mapping[:2, 2]


def _is_inside(xy: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.logical_and.reduce((xy >= 0) & (xy < size), axis=1)
