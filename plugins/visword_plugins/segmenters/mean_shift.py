"""Mean shift segmentation (Comaniciu and Meer 2002; Christoudias, Georgescu and Meer 2002).

The filter gives each pixel the colour of its mode. Neighbours with the same mode form a region, touching regions
of like mean colour are fused until none are left, and small regions join their most similar neighbour.
"""

from dataclasses import dataclass

import numpy as np

from visword import Segmenter, compiled, param, region_means
from visword_plugins.density.boundaries import remove_weak_boundaries
from visword_plugins.density.pixels import MAX_RANGE, MAX_SPATIAL, MIN_RADIUS, mean_shift_filter
from visword_plugins.merging import absorb_small
from visword_plugins.region_graph import region_graph
from visword_plugins.union_find import components, join, number_sets

#: Climbs stop a little short of their mode, so colours count as the same within this share of the fusion distance.
_SAME_MODE = 0.3


@dataclass(kw_only=True)
class MeanShift(Segmenter):
    """Regions whose pixels climb to like modes in place and colour."""

    spatial_radius: float = param(7.0, "The window's radius in pixels.", ge=MIN_RADIUS, le=MAX_SPATIAL)
    range_radius: float = param(6.5, "Its radius in L*u*v*, or in L* for grey.", ge=MIN_RADIUS, le=MAX_RANGE)
    min_size: int = param(20, "Regions of fewer pixels join a neighbour.", ge=0)
    fusion: float = param(0.5, "Touching regions fuse if their colours are within this many range radii.", ge=0, le=10)
    min_strength: float = param(0.0, "Weaker boundaries are removed at the end; about 3 leaves objects.", ge=0)
    edison_colors: bool = param(True, "Use EDISON's variant of L*u*v*, in which published range radii are given.")

    def filter(self, image: np.ndarray) -> np.ndarray:
        """The colour of each pixel's mode: L*u*v*, or L* for grey."""
        return mean_shift_filter(image, self.spatial_radius, self.range_radius, edison_colors=self.edison_colors)

    def segment(self, image: np.ndarray) -> np.ndarray:
        modes, reach = np.atleast_3d(self.filter(image)), self.fusion * self.range_radius
        labels = _same_modes(modes, (_SAME_MODE * reach) ** 2).reshape(modes.shape[:2])
        labels = absorb_small(_fuse(labels, modes, reach), modes, self.min_size)
        labels = _fuse(labels, modes, reach)  # absorbing has moved means, and brought regions into touch
        return remove_weak_boundaries(labels, modes, self.min_strength) if self.min_strength else labels


@compiled
def _same_modes(modes: np.ndarray, limit: float) -> np.ndarray:
    """Flat labels that join 4-neighbours whose squared difference is at most `limit`."""
    height, width, channels = modes.shape
    parent = np.empty(height * width, np.int32)
    for y in range(height):
        for x in range(width):
            left = above = 0.0
            for c in range(channels):
                left += (modes[y, x, c] - modes[y, x - 1, c]) ** 2
                above += (modes[y, x, c] - modes[y - 1, x, c]) ** 2
            here = y * width + x
            parent[here] = parent[here - 1] if x > 0 and left <= limit else here
            if y > 0 and above <= limit and parent[here] != parent[here - width]:
                join(parent, here, here - width)
    return number_sets(parent)


def _fuse(labels: np.ndarray, modes: np.ndarray, reach: float) -> np.ndarray:
    """Unite all touching regions whose means are within `reach`, then again with the new means, until none are."""
    means, areas = region_means(labels, modes)
    pairs, fused = region_graph(labels).pairs, np.arange(len(areas), dtype=np.int32)
    while len(alike := _alike(pairs, means, reach**2)):
        groups = components(len(means), alike)
        sums = [np.bincount(groups, channel * areas) for channel in means.T]
        areas = np.bincount(groups, areas)
        means = (np.column_stack(sums) / areas[:, None]).astype(np.float32)
        pairs, fused = groups.take(pairs), groups.take(fused)
        pairs = pairs.compress(pairs[:, 0] != pairs[:, 1], axis=0)
    return fused.take(labels)


@compiled
def _alike(pairs: np.ndarray, means: np.ndarray, limit: float) -> np.ndarray:
    """The pairs whose means' squared distance is under `limit`."""
    found, count = np.empty((len(pairs), 2), np.int32), 0
    for i in range(len(pairs)):
        a, b, squares = pairs[i, 0], pairs[i, 1], 0.0
        for c in range(means.shape[1]):
            squares += (means[a, c] - means[b, c]) ** 2
        found[count, 0], found[count, 1] = a, b
        count += squares < limit
    return found[:count]
