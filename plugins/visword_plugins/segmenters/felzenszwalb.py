"""Graph-based segmentation (Felzenszwalb and Huttenlocher 2004).

Each pixel is tied to its eight neighbours by their distance in blurred L*a*b*. Two regions merge across an edge if

    weight < min over both regions of (the heaviest edge that has joined it + scale / its area)
"""

from dataclasses import dataclass

import cv2
import numpy as np

from visword import DataError, Segmenter, compiled, param
from visword_plugins.colors import to_lab
from visword_plugins.contours.gradient import smoothed
from visword_plugins.edge_merging import merge_edges
from visword_plugins.merging import absorb_small, at_boundary, connected

MAX_PIXELS = 50_000_000  # the graph takes about 130 bytes a pixel
_FRAGMENT = 10  # regions of under min_size over this are too small to have a colour of their own
_SLENDER = 14  # strips narrower than about twice the root of min_size over this are shared out


@dataclass(kw_only=True)
class Felzenszwalb(Segmenter):
    """Merge pixels until every boundary is stronger than the variation inside one of its regions."""

    scale: float = param(130.0, "Larger values give larger regions. In L*a*b* units times pixels.", gt=0, le=1e12)
    sigma: float = param(0.9, "The blur applied first, in pixels.", ge=0, le=100)
    min_size: int = param(200, "Regions of fewer pixels join the neighbour nearest in colour.", ge=1)
    chroma: float = param(1.5, "The weight of a* and b* against L*.", ge=0, le=100)

    def segment(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        if height * width > MAX_PIXELS:
            raise DataError(
                f"felzenszwalb takes at most {MAX_PIXELS:,} pixels, not {height * width:,}. "
                "Put resize under preprocess."
            )
        lab = smoothed(cv2.transform(to_lab(image), np.diag([1.0, self.chroma, self.chroma])), self.sigma)
        min_size = min(self.min_size, height * width)
        labels = merge_edges(height * width, *pixel_graph(lab), self.scale, min_size // _FRAGMENT)
        labels = _share_out_strips(labels.reshape(height, width), int(min_size**0.5 / _SLENDER))
        return absorb_small(connected(labels), lab, min_size)


def _share_out_strips(labels: np.ndarray, radius: int) -> np.ndarray:
    """Give the parts that hold no square of this radius to the nearest part that does.

    Along a blurred edge the colours in between form thin regions of their own, which are too long to count as small.
    """
    if not radius:
        return labels
    inner = cv2.erode((~at_boundary(labels)).view(np.uint8), np.ones((2 * radius - 1,) * 2, np.uint8))
    if not inner.any():
        return labels
    nearest: np.ndarray = cv2.distanceTransformWithLabels(1 - inner, cv2.DIST_C, 3)[1]
    owner = np.zeros(nearest.max() + 1, np.int32)
    owner[nearest[inner > 0]] = labels[inner > 0]
    return owner.take(nearest)


@compiled
def pixel_graph(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of 8-neighbours in (H, W, 3) values, as flat positions, and their distances."""
    height, width = values.shape[:2]
    pairs, weights = np.empty((4 * height * width, 2), np.int32), np.empty(4 * height * width, np.float32)
    count = 0
    for y in range(height):
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            if y + down == height:
                continue
            first, run = max(-across, 0), width - abs(across)
            # Views that start at the run let the loop count from zero, so that it vectorises.
            here, there = values[y, first:].ravel(), values[y + down, first + across :].ravel()
            ends, distances = pairs[count:], weights[count:]
            for x in range(run):
                total = np.float32(0)
                for c in range(3):
                    total += (here[3 * x + c] - there[3 * x + c]) * (here[3 * x + c] - there[3 * x + c])
                distances[x] = np.sqrt(total)
                ends[x, 0], ends[x, 1] = y * width + first + x, (y + down) * width + first + across + x
            count += run
    return pairs[:count], weights[:count]
