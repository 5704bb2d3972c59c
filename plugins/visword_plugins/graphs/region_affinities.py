"""Affinities between touching regions: their boundary's length, times a similarity that is 1 in a flat image.

Each function takes an image and its (H, W) labels from 0, and gives a sparse matrix over the labels.
"""

import numpy as np
from scipy.sparse import csr_array

from visword import ViswordError, compiled, region_means, to_float
from visword_plugins.colors import to_luv
from visword_plugins.contours.gradient import color_gradient, contour_strength, weighted_lab
from visword_plugins.graphs.adjacency import from_edges
from visword_plugins.graphs.affinities import CONTOUR_SIGMA, FLOOR, HARD_EPSILON
from visword_plugins.region_graph import RegionGraph, region_graph

# The terms of `region_appearance`, chosen on BSDS500.
_MEANS, _HISTOGRAMS, _CONTOURS = 2.0, 2.0, 3.0
_TEXTURE = 15.0  # an e-fold gradient counts as this distance in colour
_BLENDED, _BLEND_FALL = 0.6, 1.5
_TYPICAL = (8.0, 15.0)  # bounds on the mean distance: noise is no contrast, and strong contrast is never ordinary
_LEAST_LENGTH = 10.0  # in image sides; boundaries shorter in all, as in a drawing, are made up with flat ones
_STEEPEST = 3.0  # a gradient over this many times the image's mean is an edge beside the region, not its texture
_MOST_REGIONS = 100_000  # a histogram takes 8 kB
# The histograms' bins along L*, and along each doubled chroma from −96; the share that a next bin gets.
_LIGHTNESS_BINS, _CHROMA_BINS, _SPILL = 8, 12, 0.2


def region_gaussian(image: np.ndarray, labels: np.ndarray, sigma: float = 12.0) -> csr_array:
    """exp(−d² / σ²), with d between the mean colours in L*u*v*."""
    graph = region_graph(labels)
    return _matrix(graph, FLOOR + np.exp(-np.square(_distances(graph, region_means(labels, to_luv(image))[0]) / sigma)))


def region_contour(image: np.ndarray, labels: np.ndarray, sigma: float = CONTOUR_SIGMA) -> csr_array:
    """exp(−c² / σ²), with c the mean strength of the contours along the boundary."""
    graph = region_graph(labels, contour_strength(image))
    return _matrix(graph, FLOOR + np.exp(-np.square(graph.means[:, 0].astype(np.float64) / sigma)))


def region_matting(image: np.ndarray, labels: np.ndarray, epsilon: float = HARD_EPSILON) -> csr_array:
    """exp(−δᵀ(Σ + ε/9·I)⁻¹δ / 2): the matting Laplacian's distance, with the two regions for a window.

    δ is the difference of their mean colours, and Σ the mean of their covariances.
    """
    graph, colors = region_graph(labels), to_float(image).reshape(*labels.shape, -1)
    means, channels = region_means(labels, colors)[0], colors.shape[2]
    centred = colors - means[labels]
    covariances = np.stack([region_means(labels, centred * centred[..., [c]])[0] for c in range(channels)], axis=1)
    a, b = graph.pairs.T
    # The sums are float32, and a smaller ridge would drown in their rounding.
    spread = (covariances[a] + covariances[b]) / 2 + max(epsilon / 9, 1e-7) * np.eye(channels)
    steps = (means[a] - means[b])[..., None]
    return _matrix(graph, FLOOR + np.exp(-(steps * np.linalg.solve(spread, steps)).sum(axis=(1, 2)) / 2))


def region_appearance(image: np.ndarray, labels: np.ndarray, sigma: float = 1.0) -> csr_array:
    """exp(−(2d + 2h + 3c) / σ), for photographs.

    d is the distance in mean colour and texture over its mean in the image, h the squared Hellinger distance of the
    colour histograms, and c the mean strength of the contours along the boundary.
    """
    if labels.max() >= _MOST_REGIONS:
        raise ViswordError(
            f"The appearance affinity takes at most {_MOST_REGIONS:,} regions, not {labels.max() + 1:,}."
        )
    colors, graph = weighted_lab(image), region_graph(labels, contour_strength(image))
    if not len(graph.pairs):
        return _matrix(graph, graph.lengths)
    means, areas = region_means(labels, colors)
    gradient = color_gradient(colors, 0.7)
    texture = _TEXTURE * np.log1p(region_means(labels, np.minimum(gradient, _STEEPEST * gradient.mean()))[0])
    looks = np.hstack([means, texture])
    length = max(graph.lengths.sum(), _LEAST_LENGTH * labels.size**0.5)
    own = _relative(graph, looks, length)
    distances = (1 - _BLENDED) * own + _BLENDED * _relative(graph, _blended(graph, looks, areas, own), length)
    roots = _root_histograms(np.ascontiguousarray(labels, np.int32).ravel(), colors.reshape(-1, 3), graph.nodes)
    unlike = _MEANS * distances + _HISTOGRAMS * _hellinger(roots, graph.pairs) + _CONTOURS * graph.means[:, 0]
    return _matrix(graph, np.exp(-np.minimum(unlike / sigma, 30)))


def _matrix(graph: RegionGraph, similarities: np.ndarray) -> csr_array:
    return from_edges(graph.nodes, graph.pairs, graph.lengths * similarities)


def _distances(graph: RegionGraph, rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows[graph.pairs[:, 0]] - rows[graph.pairs[:, 1]], axis=1).astype(np.float64)


def _relative(graph: RegionGraph, rows: np.ndarray, length: float) -> np.ndarray:
    distances = _distances(graph, rows)
    return distances / np.clip(distances @ graph.lengths / length, *_TYPICAL)


def _blended(graph: RegionGraph, rows: np.ndarray, areas: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Each row averaged, twice, with its like neighbours: the parts of a texture draw together, and edges stay."""
    pull, inertia = _matrix(graph, np.exp(-_BLEND_FALL * distances)), np.sqrt(np.maximum(areas, 1))[:, None]
    for _ in range(2):
        rows = (pull @ rows + inertia * rows) / (pull.sum(axis=1)[:, None] + inertia)
    return rows


@compiled
def _root_histograms(labels: np.ndarray, colors: np.ndarray, regions: int) -> np.ndarray:
    """The square roots of the regions' soft colour histograms, not yet normalised. A rim of bins takes the spill."""
    side = _CHROMA_BINS + 2
    bins = (_LIGHTNESS_BINS + 2) * side * side
    roots, soft = np.zeros((regions, bins), np.float32), np.zeros(bins, np.float32)
    for i in range(len(labels)):
        lightness = min(max(int(colors[i, 0] * (_LIGHTNESS_BINS / 100)), 0), _LIGHTNESS_BINS - 1)
        a = min(max(int((colors[i, 1] + 96) * (_CHROMA_BINS / 192)), 0), _CHROMA_BINS - 1)
        b = min(max(int((colors[i, 2] + 96) * (_CHROMA_BINS / 192)), 0), _CHROMA_BINS - 1)
        roots[labels[i], ((lightness + 1) * side + a + 1) * side + b + 1] += 1
    for region in range(regions):
        counts = roots[region]
        # A small region fills few bins, so spilling from each beats blurring all.
        for full in range(bins):
            if counts[full]:
                for i in range(-1, 2):
                    for j in range(-1, 2):
                        for k in range(-1, 2):
                            share = (_SPILL if i else 1) * (_SPILL if j else 1) * (_SPILL if k else 1)
                            soft[full + (i * side + j) * side + k] += share * counts[full]
        for each in range(bins):
            counts[each], soft[each] = np.sqrt(soft[each]), 0
    return roots


@compiled
def _hellinger(roots: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    squares = np.empty(len(pairs))
    for edge in range(len(pairs)):
        a, b = roots[pairs[edge, 0]], roots[pairs[edge, 1]]
        aa = ab = bb = np.float32(0)
        for i in range(len(a)):
            aa, ab, bb = aa + a[i] * a[i], ab + a[i] * b[i], bb + b[i] * b[i]
        squares[edge] = 1 - ab / np.sqrt(aa * bb)
    return squares
