"""Enlarge a cut in steps, cutting the pixels in a band around its edge anew (Lombaert, Sun, Grady and Xu 2005)."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from visword import resample
from visword_plugins.cutouts.contrast import contrast_edges, mean_square_step
from visword_plugins.cutouts.mixtures import CLIP, costs_of, first_mixture, moments_of
from visword_plugins.cutouts.seeds import Seeds
from visword_plugins.cutouts.superpixels import Superpixels
from visword_plugins.graphs import expand_labels

_REACH = 2  # of the band on each side of the edge, in pixels of each step
_TRIES, _SETTLED = 3, 0.1  # the first step is repeated until less than this share of its band changes
_GAUSSIANS = 8
_STEP = 3.0  # the largest enlargement at once
_CELLS = 3_000_000  # a band with more pixels times labels is cut in strips, to bound the memory


def _shrunk(image: np.ndarray, scale: float) -> np.ndarray:
    height, width = image.shape[:2]
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return image if size == (width, height) else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def pyramid(image: np.ndarray, scale: float) -> list[np.ndarray]:
    """The image at even steps from `scale` to full size."""
    steps, levels = math.ceil(-math.log(scale, _STEP)), [image]
    for _ in range(steps):
        levels.insert(0, _shrunk(levels[0], scale ** (1 / steps)))
    return levels


def enlarge_cut(
    found: np.ndarray, graph: Superpixels, levels: list[np.ndarray], seeds: Seeds, smoothness: float, seed: int
) -> np.ndarray:
    """uint8 labels for the last of the `levels`, from those `found` for the nodes of the first."""
    labels = found[graph.nodes]
    if len(found) == levels[-1][..., 0].size:
        return labels
    moments, rng = graph.moments[0].copy(), np.random.default_rng(seed)
    moments[:, 10:] = 0  # a pixel has no texture
    members = (np.flatnonzero(found == k) for k in range(len(seeds.names)))
    mixtures = [first_mixture(moments, own if len(own) else np.arange(len(found)), _GAUSSIANS, rng) for own in members]

    def costs(colors: np.ndarray) -> np.ndarray:
        terms = moments_of(colors, np.arange(len(colors)), np.zeros(len(colors)))
        each = np.array([costs_of(mixture, terms) for mixture in mixtures])
        return np.minimum(each - each.min(axis=0), CLIP).T

    # A superpixel is wider than the band, so a rim of wrong ones takes several cuts.
    for _ in range(_TRIES):
        before, labels = labels, _recut(labels, levels[0], seeds.at(labels.shape), costs, smoothness)
        if np.count_nonzero(labels != before) <= _SETTLED * np.count_nonzero(_near_edges(before)):
            break
    for level in levels[1:]:
        labels = _recut(labels, level, seeds.at(level.shape), costs, smoothness)
    return labels


def _near_edges(labels: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((2 * _REACH + 1,) * 2, np.uint8)) > 0


def _recut(
    labels: np.ndarray,
    image: np.ndarray,
    seeds: np.ndarray,
    costs: Callable[[np.ndarray], np.ndarray],
    smoothness: float,
) -> np.ndarray:
    """uint8 labels for `image`, free within _REACH of the edge of the coarser `labels`. A seed k fixes label k − 1."""
    labels = np.array(resample(labels, image.shape), order="C")
    np.subtract(seeds, 1, out=labels, where=seeds > 0)
    band = _near_edges(labels) & (seeds == 0)
    count, mean_square = int(labels.max()) + 1, mean_square_step(image)
    places = np.flatnonzero(band)
    for start in range(0, len(places), _CELLS // (count + 2)):
        strip = places[start : start + _CELLS // (count + 2)]
        top, bottom = max(strip[0] // band.shape[1] - 1, 0), strip[-1] // band.shape[1] + 2
        strip, rows = strip - top * band.shape[1], labels[top:bottom]
        # The fixed pixels of each label are one node, whose edges become costs of the other labels.
        nodes = np.add(rows, len(strip), dtype=np.int32)
        nodes.ravel()[strip] = np.arange(len(strip))
        first, second, weights = contrast_edges(image[top:bottom], nodes, mean_square)
        low, high, weights = np.minimum(first, second), np.maximum(first, second), smoothness * weights
        inner, rim = high < len(strip), np.flatnonzero((low < len(strip)) & (high >= len(strip)))
        pulls = np.bincount(low[rim] * count + high[rim] - len(strip), weights[rim], len(strip) * count)
        own = costs(image[top:bottom].reshape(-1, 3).take(strip, axis=0))[:, :count] - pulls.reshape(-1, count)
        rows.ravel()[strip] = expand_labels(own, np.column_stack([low[inner], high[inner]]), weights[inner])
    return labels
