"""An image as basins, with sums over each basin and along each boundary from which their merging is decided."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from visword import parallel_map, region_means
from visword_plugins.contours.cues import Cue, color_cues, texture_cues
from visword_plugins.contours.gradient import against_surround, color_gradient, weighted_lab
from visword_plugins.contours.sides import Sides
from visword_plugins.flooding import flood
from visword_plugins.region_graph import crossings, distinct_pairs, region_graph

#: The number of spectral coordinates.
VECTORS = 12
#: The columns of a region. FRAME counts its pixels on the image's frame, and BUSY is the gradient.
#: Y and the squared RADIUS are from the image's centre, in units of √pixels. The spectral coordinates are 0 at first.
AREA, FRAME, LIGHTNESS, RED, YELLOW, Y, RADIUS, BUSY, SPECTRAL = range(9)
HISTOGRAMS = SPECTRAL + VECTORS
#: The columns of a boundary. BELIEF is the probability of a contour from an earlier round, 0 at first.
LENGTH, BELIEF, CONTOURS = range(3)
#: The side of the tiles in which long boundaries are measured, in pixels.
_TILE = 16


class Survey(NamedTuple):
    leaves: np.ndarray  #: (H, W) int32
    pairs: np.ndarray  #: (edges, 2)
    regions: np.ndarray  #: (n, columns) sums
    boundaries: np.ndarray  #: (edges, columns) sums
    bins: np.ndarray  #: the column at which each cue's histogram starts, and the end of the last


def survey(image: np.ndarray, basins: int, seed: int) -> Survey:
    """Measure at most this many basins. The contours and the cues come in the order of `odds.WEIGHTS`."""
    lab = weighted_lab(image)
    tasks: list[Callable[[], Any]] = [
        lambda: texture_cues(lab, seed),
        lambda: _basins(lab, basins),
        lambda: color_cues(lab, seed),
    ]
    textures, (leaves, gradients), colors = parallel_map(lambda task: task(), tasks)
    cues: dict[str, Cue] = colors | textures
    graph = region_graph(leaves, gradients)
    # An enlarged or unfocused image loses little of its gradient to a blur, and all its contours are weak.
    sharpness = np.mean(gradients[::4, ::4, 0] - gradients[::4, ::4, 1])
    means = np.column_stack([np.tile([1, 0, sharpness], (len(graph.pairs), 1)), graph.means])
    boundaries = np.column_stack([means * graph.lengths[:, None], *_oriented_contours(leaves, graph.nodes, cues)])
    histograms = [cue.histograms(leaves, graph.nodes) for cue in cues.values()]
    regions = np.hstack([_region_sums(leaves, lab, gradients[..., 1]), *histograms], dtype=np.float32)
    bins = np.cumsum([HISTOGRAMS, *(each.shape[1] for each in histograms)])
    return Survey(leaves, graph.pairs, regions, boundaries, bins)


def _basins(lab: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The basins, and five maps of the gradient."""
    sharp, fine, wide = (color_gradient(lab, sigma) for sigma in (0, 1, 4))
    maps = [*map(np.log1p, (sharp, fine, wide)), *(against_surround(each, floor=1) for each in (fine, wide))]
    return flood(fine, count), np.dstack(maps)


def _oriented_contours(leaves: np.ndarray, count: int, cues: dict[str, Cue]) -> list[np.ndarray]:
    """Sums along each boundary: of its level steps, and of the differences of histograms across and along it."""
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
    tangents = normals[:, ::-1] * [1, -1]

    def measure(job: tuple[str, int, list[np.ndarray]]) -> list[np.ndarray]:
        sides = Sides(cues[job[0]], cell=job[1])
        return [sides.distances(middles, directions) for directions in job[2]]

    jobs = [
        ("color company", 4, [normals, tangents]),
        ("textons", 4, [normals]),
        ("color words", 16, [normals]),
        ("material company", 16, [normals]),
    ]
    level = np.bincount(edge, stops[1] - starts[1])
    distances = [each for found in parallel_map(measure, jobs) for each in found]
    # Inside a regular pattern the far distances are close to 0, and only a logarithm lets that outweigh its edges.
    distances.append(np.log(distances[-1] + distances[-2] + 0.03))
    return [level, *(np.bincount(pieces % len(edge), lengths * each) for each in distances)]


def _region_sums(leaves: np.ndarray, lab: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    y, x = ((np.arange(side, dtype=np.float32) - (side - 1) / 2) / leaves.size**0.5 for side in leaves.shape)
    radii = y[:, None] ** 2 + x**2
    maps = [lab, np.broadcast_to(y[:, None], radii.shape), radii, gradient]
    means, areas = region_means(leaves, np.dstack(maps))
    frame = np.bincount(np.concatenate([leaves[0], leaves[-1], leaves[:, 0], leaves[:, -1]]), minlength=len(areas))
    return np.column_stack([areas, frame, means * areas[:, None], np.zeros((len(areas), VECTORS))])
