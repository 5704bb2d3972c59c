"""A small image as a graph of superpixels, on which a cut costs what the same cut of the pixels would."""

from typing import NamedTuple

import cv2
import numpy as np

from visword_plugins.cutouts.contrast import contrast_edges, mean_square_step
from visword_plugins.cutouts.mixtures import moments_of
from visword_plugins.region_graph import distinct_pairs
from visword_plugins.segmenters.slic import SLIC

_ROOTS = np.sqrt(255.0 * np.arange(256)).astype(np.uint8)


class Superpixels(NamedTuple):
    nodes: np.ndarray  #: (H, W) int32
    pairs: np.ndarray  #: (edges, 2) int32
    weights: np.ndarray  #: the boundary term, summed along each edge
    lengths: np.ndarray  #: for geodesics: the step in colour across each edge, less what is usual
    areas: np.ndarray
    moments: list[np.ndarray]  #: in RGB, L*a*b* and √RGB


def superpixels(image: np.ndarray, side: int) -> Superpixels:
    """From uint8 RGB. With a `side` of 1 the nodes are the pixels."""
    pixels = image[..., 0].size
    if side == 1 or pixels < 400 * side**2:
        nodes = np.arange(pixels, dtype=np.int32).reshape(image.shape[:2])
    else:
        nodes = SLIC(regions=pixels // side**2, rounds=3).segment(image).astype(np.int32)
    count = int(nodes.max()) + 1
    first, second, weights = contrast_edges(image, nodes, mean_square_step(image))
    edge, pairs = distinct_pairs(first, second, count)
    moments = [moments_of(z, nodes, count) for z in (image, cv2.cvtColor(image, cv2.COLOR_RGB2Lab), _ROOTS[image])]
    areas = moments[0][:, 0].copy()
    colors = moments[1][:, 1:4] / areas[:, None] * (0.4, 2, 2)
    steps = np.linalg.norm(colors[pairs[:, 0]] - colors[pairs[:, 1]], axis=1)
    lengths = np.maximum(steps - np.median(steps) / 2, 0) + 0.1 if len(steps) else steps
    return Superpixels(nodes, pairs, np.bincount(edge, weights), lengths, areas, moments)
