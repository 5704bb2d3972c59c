"""Smooth the classes of regions by graph cuts, under a contrast-sensitive Potts energy (Boykov and Jolly 2001).

    E(l) = Σᵢ (areaᵢ / A) · (max sᵢ − sᵢ[lᵢ]) + smoothness · Σᵢⱼ (lengthᵢⱼ / √A) · exp(−dᵢⱼ² / 2D) · [lᵢ ≠ lⱼ]

sᵢ are a region's scores, A is the mean area, d the distance between mean L*a*b* colours, and D the mean of d².
"""

from dataclasses import dataclass

import numpy as np

from visword import RecipeError, Segmenter, param, region_means
from visword_plugins.colors import to_lab
from visword_plugins.graphs.expansion import expand_labels
from visword_plugins.region_graph import region_graph

_SURE = 1e6  # stands in for an infinite score, such as the logarithm of 0


@dataclass(kw_only=True)
class Potts(Segmenter):
    """The smoother of a semantic recipe: neighbouring regions of like colour tend to share a class."""

    numbered = True

    smoothness: float = param(
        0.3, "The cost, in scores, of a change of class along one side of a region.", ge=0, le=1e6
    )

    def segment(
        self, image: np.ndarray, regions: np.ndarray | None = None, scores: np.ndarray | None = None
    ) -> np.ndarray:
        """Each pixel's column of `scores`, which has a row for each label in `regions`."""
        if regions is None or scores is None:
            raise RecipeError("potts smooths a classifier's scores, so it can only be the smoother of task: semantic.")
        graph, (colors, areas) = region_graph(regions), region_means(regions, to_lab(image))
        scores = np.clip(scores, -_SURE, _SURE)
        costs = (scores.max(axis=1, keepdims=True) - scores) * (areas / areas.mean())[:, None]
        contrast = np.square(colors[graph.pairs[:, 0]] - colors[graph.pairs[:, 1]], dtype=np.float64).sum(axis=1)
        likeness = np.exp(-contrast * len(contrast) / max(2 * contrast.sum(), 1e-9))
        weights = self.smoothness * graph.lengths / np.sqrt(areas.mean()) * likeness
        return expand_labels(costs, graph.pairs, weights)[regions]
