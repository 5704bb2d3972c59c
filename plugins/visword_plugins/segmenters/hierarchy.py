"""A tree of regions from colour, texture and spectral contours (after Arbeláez, Maire, Fowlkes and Malik 2011).

Watershed basins merge one pair at a time, always across the weakest boundary. Its strength comes from the boundary
and from both regions, by the formula in `contours.strength`, and is renewed after each merge.
"""

import math
from dataclasses import dataclass

import numpy as np

import visword
from visword import Segmentation, Segmenter, param, resample
from visword_plugins.agglomeration import agglomeration
from visword_plugins.contours.strength import merge_all
from visword_plugins.contours.survey import Survey, survey
from visword_plugins.preprocessors.resize import Resize

#: The leaves of the tree.
BASINS = 1000
#: Levels are relative to the mean strength of this many last merges, or to the floor if that is more.
_LAST, _FLOOR = 10, 0.6
#: The windows suit images of about this area. One of more than twice the area is measured on a copy of this size.
_PIXELS = 481 * 321
#: A smaller image than this has no room for the windows on both sides of a boundary.
_FEWEST_PIXELS = 64 * 64


@dataclass(kw_only=True)
class Hierarchy(Segmenter):
    """A tree of nested regions, cut at a level or into a number of regions."""

    level: float = param(0.43, "Boundaries weaker than this vanish. Higher gives fewer regions.", ge=0, le=1)
    regions: int | None = param(None, "A number of regions, in place of level.", ge=1, le=BASINS)

    def segment(self, image: np.ndarray, seed: int = 0) -> Segmentation:
        working = _working_copy(image)
        found = survey(working, BASINS, seed)
        leaves = found.leaves if working is image else Resize().restore(found.leaves, working, image)
        tree = visword.Hierarchy(leaves, *_grow_tree(found))
        return Segmentation(tree.cut(regions=self.regions) if self.regions else tree.cut(self.level), tree)


def _working_copy(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    if height * width > 2 * _PIXELS:
        return Resize(pixels=_PIXELS).apply(image)
    # Repeated pixels keep their edges sharp.
    repeats = math.ceil(math.sqrt(_FEWEST_PIXELS / (height * width)))
    return resample(image, (repeats * height, repeats * width))


def _grow_tree(found: Survey) -> tuple[np.ndarray, np.ndarray]:
    """The merges, and their levels: the highest strength so far, on a scale from 0 to 1."""
    graph = agglomeration(found.pairs, found.regions, found.boundaries)
    merge_all(graph, found.bins, found.leaves.size)
    strengths = np.maximum.accumulate(graph.costs, dtype=np.float64)
    # The root goes half way towards giving a dull image as many regions as a vivid one.
    typical = max(strengths[-_LAST:].sum() / _LAST, _FLOOR)
    return graph.merges, strengths / (strengths + math.sqrt(typical))
