"""A tree of regions from colour, texture and spectral contours (after Arbeláez, Maire, Fowlkes and Malik 2011).

Watershed basins merge one pair at a time, always across the boundary that is least likely to be a contour. That
probability is a logistic function of the boundary and of both regions, and is renewed after each merge (as in Ren and
Shakhnarovich 2013). A first round leaves 200 regions. The eigenvectors of their graph join in for the second.
"""

import math
from dataclasses import dataclass

import numpy as np

import visword
from visword import Segmentation, Segmenter, param, resample
from visword_plugins.agglomeration import agglomeration
from visword_plugins.contours.odds import EARLY, LATE, merge_by_odds
from visword_plugins.contours.spectral import probability, second_round
from visword_plugins.contours.survey import Survey, survey
from visword_plugins.preprocessors.resize import Resize

#: The regions at the start of the first round and of the second.
BASINS, SURVIVORS = 1000, 200
#: The weights suit images of about this area. One of more than twice the area is measured on a copy of this size.
_PIXELS = 481 * 321
#: A smaller image than this has no room for the windows on both sides of a boundary.
_FEWEST_PIXELS = 64 * 64


@dataclass(kw_only=True)
class Hierarchy(Segmenter):
    """A tree of nested regions, cut at a level or into a number of regions."""

    level: float = param(0.44, "Boundaries less probable than this vanish. Higher gives fewer regions.", ge=0, le=1)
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
    """The merges of both rounds, and their levels: the highest probability so far."""
    count = len(found.regions)
    steps = max(count - SURVIVORS, 0)
    first = agglomeration(found.pairs, found.regions, found.boundaries)
    merge_by_odds(first, found.bins, found.leaves.size, EARLY, steps)
    second, nodes = second_round(first)
    merge_by_odds(second, found.bins, found.leaves.size, LATE, len(nodes) - 1)
    nodes = np.concatenate([nodes, np.arange(count + steps, 2 * count - 1, dtype=np.int32)])
    odds = np.concatenate([first.costs[:steps], second.costs], dtype=np.float64)
    return np.vstack([first.merges[:steps], nodes[second.merges]]), probability(np.maximum.accumulate(odds))
