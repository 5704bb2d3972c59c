"""An image as basins, with sums over each basin and along each boundary from which their merging is decided."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from visword import parallel_map
from visword_plugins.contours.cues import Cue, color_cues, texture_cues
from visword_plugins.contours.gradient import color_gradient, weighted_lab
from visword_plugins.contours.sides import Sides
from visword_plugins.contours.spectral import VECTORS, coordinates
from visword_plugins.flooding import flood
from visword_plugins.region_graph import crossings, distinct_pairs, region_graph

#: The columns of a region. FRAME counts its pixels on the image's frame.
AREA, FRAME, SPECTRAL = range(3)
HISTOGRAMS = SPECTRAL + VECTORS
#: The columns of a boundary.
LENGTH, GRADIENT, WINDOWS = range(3)
#: The cues that are compared between the two sides of a boundary, each with the side of its cells in pixels.
_WINDOWS = (
    *((cue, 4) for cue in ("color company", "textons", "directions")),
    *((cue, 8) for cue in ("red-green", "yellow-blue")),
    *((cue, 16) for cue in ("color words", "material company", "directions")),
)
#: Changes over more pixels than this are shading.
_SHADING = 65
#: The side of the tiles in which long boundaries are measured, in pixels.
_TILE = 16


class Survey(NamedTuple):
    leaves: np.ndarray  #: (H, W) int32
    pairs: np.ndarray  #: (edges, 2)
    regions: np.ndarray  #: (n, columns) sums
    boundaries: np.ndarray  #: (edges, columns) sums
    bins: np.ndarray  #: the column at which each cue's histogram starts, and the end of the last


def survey(image: np.ndarray, basins: int, seed: int) -> Survey:
    """Measure at most this many basins."""
    lab = weighted_lab(image)
    tasks: list[Callable[[], Any]] = [
        lambda: texture_cues(lab, seed),
        lambda: _basins(lab, basins),
        lambda: color_cues(lab, seed),
    ]
    textures, (leaves, gradient), colors = parallel_map(lambda task: task(), tasks)
    cues: dict[str, Cue] = colors | textures
    graph = region_graph(leaves, gradient)
    gradients, windows = graph.means[:, 0], _window_sums(leaves, graph.nodes, cues) / graph.lengths
    boundaries = np.column_stack([graph.lengths, graph.lengths * gradients, graph.lengths * windows])
    areas = np.bincount(leaves.ravel())
    frame = np.bincount(np.concatenate([leaves[0], leaves[-1], leaves[:, 0], leaves[:, -1]]), minlength=len(areas))
    spectral = coordinates(graph.pairs, graph.lengths, np.sqrt(gradients * windows), areas)
    histograms = [cue.histograms(leaves, graph.nodes) for cue in cues.values()]
    regions = np.column_stack([areas, frame, spectral * areas[:, None], *histograms])
    bins = np.cumsum([HISTOGRAMS, *(each.shape[1] for each in histograms)])
    return Survey(leaves, graph.pairs, regions, boundaries, bins)


def _basins(lab: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The basins, and the mean of log(1 + gradient) over three blurs."""
    # Without the colours' slow changes, an even slope has no gradient.
    detail = lab - cv2.blur(lab, (_SHADING, _SHADING), borderType=cv2.BORDER_REPLICATE)
    sharp, fine, wide = (color_gradient(detail, sigma) for sigma in (0, 1, 4))
    return flood(color_gradient(lab, 1), count), np.log((1 + sharp) * (1 + fine) * (1 + wide)) / 3


def _window_sums(leaves: np.ndarray, count: int, cues: dict[str, Cue]) -> np.ndarray:
    """The sum along each boundary of the mean distance between the histograms on its two sides."""
    first, second = crossings(leaves)
    a, b = leaves.ravel()[first], leaves.ravel()[second]
    edge = distinct_pairs(a, b, count)[0]
    starts, stops = (np.array(np.divmod(ends, leaves.shape[1])[::-1]) for ends in (first, second))
    # A long boundary has no one direction, so it is measured in pieces, one for each tile that it crosses.
    tile = (1 + starts[1] // _TILE * leaves.shape[1] + starts[0] // _TILE) * (np.bincount(edge)[edge] > 2 * _TILE)
    pieces, piece = np.unique(tile * len(edge) + edge, return_inverse=True)
    lengths = np.bincount(piece)
    middles = np.column_stack([np.bincount(piece, each) / (2 * lengths) for each in starts + stops])
    # The steps from one region into the other add up to the normal of the piece's chord.
    normals = np.column_stack([np.bincount(piece, each) + 1e-6 for each in (stops - starts) * np.sign(b - a)])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    windows = [(cues[name], cell) for name, cell in _WINDOWS if name in cues]
    distances = parallel_map(lambda each: Sides(*each).distances(middles, normals), windows)
    return np.bincount(pieces % len(edge), lengths * np.mean(list(distances), axis=0))
