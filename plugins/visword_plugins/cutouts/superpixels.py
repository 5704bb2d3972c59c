"""A small image as a graph of superpixels, which carry the sums of their pixels' terms of the energy."""

from typing import NamedTuple

import cv2
import numpy as np

from visword_plugins.cutouts.contrast import contrast_edges, mean_square_step
from visword_plugins.cutouts.mixtures import moments_of
from visword_plugins.region_graph import distinct_pairs
from visword_plugins.segmenters.slic import SLIC

_ROOTS = np.sqrt(255.0 * np.arange(256)).astype(np.uint8)
_STEP = (0.4, 2.5, 2.5, 20)  # the weights of OpenCV's 8-bit L*, a*, b* and of the texture in a step between nodes
_FLAT = 0.3  # the length of an edge without a step


class Superpixels(NamedTuple):
    nodes: np.ndarray  #: (H, W) int32
    areas: np.ndarray
    moments: list[np.ndarray]  #: in RGB, L*a*b* and √RGB
    border: np.ndarray  #: true for the nodes on the image's border
    pairs: np.ndarray  #: (edges, 2) int32
    weights: np.ndarray  #: the boundary term
    lengths: np.ndarray  #: for geodesics: the step across each edge, less what noise explains


def superpixels(image: np.ndarray, regions: int) -> Superpixels:
    """About so many, from uint8 RGB. If they would have under three pixels each, the nodes are the pixels."""
    pixels = image[..., 0].size
    grouped = pixels >= 3 * regions
    nodes = SLIC(regions=regions, rounds=3).segment(image) if grouped else np.arange(pixels).reshape(image.shape[:2])
    nodes = nodes.astype(np.int32, copy=False)
    areas = np.bincount(nodes.ravel()).astype(float)
    textures = np.bincount(nodes.ravel(), _texture(image).ravel()) / areas if grouped else np.zeros(pixels)
    spaces = image, cv2.cvtColor(image, cv2.COLOR_RGB2Lab), cv2.LUT(image, _ROOTS)
    moments = [moments_of(colors, nodes, textures) for colors in spaces]
    border = np.zeros(len(areas), bool)
    border[nodes[[0, -1]]] = border[nodes[:, [0, -1]]] = True

    first, second, contrasts = contrast_edges(image, nodes, mean_square_step(image))
    edge, pairs = distinct_pairs(first, second, len(areas))
    means = moments[1][:, [1, 2, 3, 10]] / areas[:, None] * _STEP
    steps = np.linalg.norm(means[pairs[:, 0]] - means[pairs[:, 1]], axis=1)
    weights = np.bincount(edge, contrasts)
    if grouped:
        # In texture all pixels differ, so that a cut is cheap anywhere. The superpixels' means differ far less.
        weights = (weights + np.bincount(edge) * np.exp(-steps / (steps.mean() + 1e-6))) / 2
    lengths = np.maximum(steps - np.median(steps) / 2, 0) + _FLAT if len(steps) else steps
    return Superpixels(nodes, areas, moments, border, pairs, weights, lengths)


def _texture(image: np.ndarray) -> np.ndarray:
    """The logarithm of the local mean of |Laplacian|. The median keeps a lone edge from counting as texture."""
    detail = np.abs(cv2.Laplacian(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.CV_32F))
    return np.log(np.minimum(cv2.GaussianBlur(detail, (0, 0), 1.5), 2 * cv2.medianBlur(detail, 5)) + 2)
