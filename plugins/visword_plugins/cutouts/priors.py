"""What the hints say about each node apart from its colour, through geodesic distances d (Bai and Sapiro 2007).

    from scribbles    cost of label k = 5 · d_k / (the sum of the two least d)
    from a box        cost of the background = 2 · min(d_outside / its 90th percentile, 1) − r / 2 − 0.8

r is 0 at the centre of the box and 1 at the middle of its sides. In a cut-out, label 0 is the background.
"""

from typing import NamedTuple

import numpy as np

from visword import compiled
from visword_plugins.cutouts.superpixels import Superpixels

_FAR = 1e30
_SCRIBBLES, _BOX, _CENTRE, _OFFSET = 5.0, 2.0, 0.5, 0.8
_BORDER = 0.15  # the image's border counts as a background stroke this far away, as a share of the strokes' distance
_FADE = 0.5  # in a box, a stroke's distances grow by this many mean lengths an edge, so that a dab acts nearby
_LEAN = 0.3  # towards the object, in a cut-out from scribbles


class Prior(NamedTuple):
    costs: np.ndarray  #: (labels, nodes), for each pixel
    samples: list[np.ndarray]  #: for each label, the nodes that its first colour model comes from


def scribble_prior(graph: Superpixels, seeded: np.ndarray, cutout: bool) -> Prior:
    """From (labels, nodes) booleans. In a cut-out, the image's border helps or replaces the background's strokes."""
    distances, samples = np.array([_distances(graph, each) for each in seeded]), list(seeded)
    if cutout:
        if not seeded[0].any():
            samples[0] = graph.border & (distances[1] >= np.quantile(distances[1, graph.border], 0.25))
        apart = np.median(distances[1, samples[0]])
        from_border = _distances(graph, graph.border & (distances[1] >= 0.7 * apart))
        distances[0] = np.minimum(distances[0], from_border + _BORDER * apart)
    nearest = distances if len(seeded) == 2 else np.partition(distances, 1, axis=0)[:2]
    costs = _SCRIBBLES * np.minimum(distances / (nearest.sum(axis=0) + 1e-9), 2)
    costs[0] += _LEAN * cutout
    return Prior(costs, samples)


def box_prior(graph: Superpixels, seeded: np.ndarray, beyond: np.ndarray, radii: np.ndarray) -> Prior:
    """`beyond` is true outside the box, where the nodes are among the background's seeds. `radii` holds each r."""
    fading = graph._replace(lengths=graph.lengths + _FADE * graph.lengths.sum() / max(len(graph.lengths), 1))
    strokes = _distances(fading, seeded[0] & ~beyond), _distances(fading, seeded[1])
    inside, outside = ~seeded[0], _distances(graph, beyond | graph.border)
    depth = np.minimum(outside / (np.quantile(outside[inside] if inside.any() else 0, 0.9) + 1e-9), 1)
    # A stroke claims what is nearer to it than to the other hints. It says nothing about the parts far from it.
    rivals = np.minimum(strokes[::-1], outside)
    claims = np.maximum((rivals - strokes) / (rivals + strokes + 1e-9), 0)
    costs = _SCRIBBLES * claims[::-1]
    costs[0] += _BOX * depth - _CENTRE * radii - _OFFSET
    background = (seeded[0] if beyond.any() else seeded[0] | graph.border) | (claims[0] > 0.5)
    return Prior(costs, [background, inside & (claims[0] <= 0.5)])


def _distances(graph: Superpixels, sources: np.ndarray) -> np.ndarray:
    distances = np.where(sources, 0, _FAR)
    _relax(graph.pairs, graph.lengths, distances)
    return distances


@compiled
def _relax(pairs: np.ndarray, lengths: np.ndarray, distances: np.ndarray) -> None:
    """The edges are in the order of a scan by rows, so a few sweeps to and fro find all shortest paths."""
    changed, backwards = True, False
    while changed:
        changed = False
        for step in range(len(pairs)):
            e = np.uint64(len(pairs) - 1 - step if backwards else step)
            i, j = np.uint32(pairs[e, 0]), np.uint32(pairs[e, 1])
            a, b = distances[i], distances[j]
            distances[i], distances[j] = min(a, b + lengths[e]), min(b, a + lengths[e])
            changed |= (b + lengths[e] < a) | (a + lengths[e] < b)
        backwards = not backwards
