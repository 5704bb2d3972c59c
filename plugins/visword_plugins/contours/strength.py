"""The strength of the boundary between two regions a and b:

    ∛(G · W · H) · (1 + S)^0.3 · size^0.1 · (1 − 0.3 · shared) · (1 − 0.15 · √framed) · min(1, width / 3)

G and W are the means along the boundary of the gradient and of the difference between the windows on its sides. H is
the mean distance between the regions' histograms. As they multiply, each can overrule the others: stripes have a
large G but a small W, and a shaded wall has a large H but a small G. S is the spectral distance of the regions.
"""

import numpy as np

from visword import compiled
from visword_plugins.agglomeration import Agglomeration, merge_weakest, set_score
from visword_plugins.contours.sides import chi_distance
from visword_plugins.contours.survey import AREA, FRAME, GRADIENT, HISTOGRAMS, LENGTH, SPECTRAL, WINDOWS

#: The power of 1 + S.
_SPECTRAL = 0.3
#: The power of the size, 4ab / (a + b) for areas as shares of the image: a small region needs a clearer boundary.
_SIZE = 0.1
#: What a boundary loses if it is a region's whole outline. That favours merges that leave compact regions.
_SHARED = 0.3
#: What it loses if both regions' outlines are all frame: regions on the image's frame tend to be background.
_FRAMED = 0.15
#: A region narrower than this, as its area over the length of the boundary, is likely the blur of an edge.
_SLIVER = 3.0


@compiled
def merge_all(graph: Agglomeration, bins: np.ndarray, pixels: int) -> None:
    """Merge the regions of a `survey` into one, each time across the weakest boundary."""
    changed: np.ndarray = np.arange(len(graph.ends), dtype=np.int32)
    for step in range(len(graph.merges)):
        for edge in changed:
            set_score(graph, edge, strength(graph, edge, bins, pixels))
        changed = merge_weakest(graph, step)


@compiled
def strength(graph: Agglomeration, edge: int, bins: np.ndarray, pixels: int) -> float:
    """The formula above, for one boundary."""
    boundary, first, second = graph.boundaries[edge], graph.ends[edge, 0], graph.ends[edge, 1]
    a, b, length = graph.regions[first], graph.regions[second], boundary[LENGTH]
    per_a, per_b = 1 / a[AREA], 1 / b[AREA]
    histograms = squares = 0.0
    for cue in range(len(bins) - 1):
        start, stop = bins[cue], bins[cue + 1]
        histograms += chi_distance(a[start:stop], per_a, b[start:stop], per_b) / (len(bins) - 1)
    for i in range(SPECTRAL, HISTOGRAMS):
        squares += (a[i] * per_a - b[i] * per_b) ** 2
    contrast = (boundary[GRADIENT] / length * boundary[WINDOWS] / length * histograms) ** (1 / 3)
    size = 4 / (pixels * (per_a + per_b))
    around_a, around_b = graph.outlines[first, LENGTH] + a[FRAME], graph.outlines[second, LENGTH] + b[FRAME]
    shared, framed = length / min(around_a, around_b), min(a[FRAME] / around_a, b[FRAME] / around_b)
    width = min(a[AREA], b[AREA]) / length
    shape = size**_SIZE * (1 - _SHARED * shared) * (1 - _FRAMED * np.sqrt(framed)) * min(1, width / _SLIVER)
    return float(contrast * (1 + np.sqrt(squares)) ** _SPECTRAL * shape)
