"""Removal of weak boundaries after mean shift, in the spirit of Christoudias, Georgescu and Meer 2002.

The weakest boundary goes first, and the measures are then taken anew. A boundary's strength is

    √(d · e) · s^0.16 / spread^0.4

with d the distance of the two regions' mean colours, e the mean height of the step along it, s = ab / (a + b) for
the regions' shares a and b of the image, and spread the deviation of all regions' colours. The exponents and the
weight of chroma are chosen on half of BSDS500's validation set.
"""

import math

import cv2
import numpy as np

from visword import compiled, region_means
from visword_plugins.agglomeration import Agglomeration, agglomeration, merge_weakest, set_score
from visword_plugins.region_graph import region_graph
from visword_plugins.union_find import components

_WEIGHTS = np.array([1, 1.6, 1.6], np.float32)  # shading changes lightness within an object, and chroma less
_SIGMA = 2.0
_SLIVER = 3.0  # a region thinner than this many pixels weakens its boundary
_SIZE_POWER, _SPREAD_POWER = 0.16, 0.4


def remove_weak_boundaries(labels: np.ndarray, modes: np.ndarray, least: float) -> np.ndarray:
    """Labels without boundaries weaker than `least`. `modes` is (H, W, 3) L*u*v* or (H, W, 1) L*."""
    colours = modes * _WEIGHTS[: modes.shape[2]]
    touching = region_graph(labels, _step_heights(colours))
    means, areas = region_means(labels, colours)
    shares = areas / labels.size
    spread = math.sqrt(shares @ np.square(means - shares @ means).sum(axis=1))
    graph = agglomeration(
        touching.pairs,
        np.column_stack([shares, means * shares[:, None]]),
        np.column_stack([touching.lengths, touching.lengths * touching.means[:, 0]]) / labels.size,
    )
    count, done = len(areas), _merge_up_to(graph, least * spread**_SPREAD_POWER)
    # Merge i makes the node count + i; each of its two parts is tied to it.
    ties = np.column_stack([graph.merges[:done].ravel(), np.arange(count, count + done, dtype=np.int32).repeat(2)])
    return components(count + done, ties).take(labels)


def _step_heights(colours: np.ndarray) -> np.ndarray:
    """The smoothed gradient's length, scaled so that on a sharp step it is the step's height."""
    squares = np.zeros(colours.shape[:2], np.float32)
    for channel in cv2.split(colours):
        smooth = cv2.GaussianBlur(channel, (0, 0), _SIGMA)
        squares += np.square(cv2.Sobel(smooth, -1, 1, 0)) + np.square(cv2.Sobel(smooth, -1, 0, 1))
    return np.sqrt(squares) * (_SIGMA * math.sqrt(2 * math.pi) / 8)


@compiled
def _merge_up_to(graph: Agglomeration, limit: float) -> int:
    """Merge while a boundary is weaker than `limit`, and count the merges."""
    for edge in range(len(graph.ends)):
        set_score(graph, edge, _strength(graph, edge))
    done = 0
    while done < len(graph.merges) and graph.scores[1] < limit:
        for edge in merge_weakest(graph, done):
            set_score(graph, edge, _strength(graph, edge))
        done += 1
    return done


@compiled
def _strength(graph: Agglomeration, edge: int) -> float:
    a, b = graph.regions[graph.ends[edge, 0]], graph.regions[graph.ends[edge, 1]]
    squares = 0.0
    for c in range(1, len(a)):
        squares += (a[c] / a[0] - b[c] / b[0]) ** 2
    height = graph.boundaries[edge, 1] / graph.boundaries[edge, 0]
    # The blended pixels along a sharp edge have a colour of their own, but make no region.
    solid = min(1.0, min(a[0], b[0]) / graph.boundaries[edge, 0] / _SLIVER) ** 2
    return solid * math.sqrt(math.sqrt(squares) * height) * (a[0] * b[0] / (a[0] + b[0])) ** _SIZE_POWER
