"""Graph-based segmentation (Felzenszwalb and Huttenlocher 2004).

Each pixel is tied to its eight neighbours by their distance in blurred L*a*b*. Two regions merge across an edge if

    weight < min over both regions of (the heaviest edge that has joined it + scale / its area)
"""

from dataclasses import dataclass

import cv2
import numpy as np

from visword import DataError, Segmenter, compiled, param
from visword_plugins.colors import to_lab
from visword_plugins.edge_merging import merge_edges
from visword_plugins.merging import absorb_small, connected

MAX_PIXELS = 50_000_000  # the graph takes about 110 bytes a pixel
_FRAGMENT = 10  # regions of under min_size over this are too small to have a colour of their own


@dataclass(kw_only=True)
class Felzenszwalb(Segmenter):
    """Merge pixels until every boundary is stronger than the variation inside one of its regions."""

    scale: float = param(120.0, "Larger values give larger regions. In L*a*b* units times pixels.", gt=0, le=1e12)
    sigma: float = param(0.8, "The blur applied first, in pixels.", ge=0, le=100)
    min_size: int = param(200, "Regions of fewer pixels join the neighbour nearest in colour.", ge=1)
    chroma: float = param(1.5, "The weight of a* and b* against L*.", ge=0, le=100)

    def segment(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        if height * width > MAX_PIXELS:
            raise DataError(
                f"felzenszwalb takes at most {MAX_PIXELS:,} pixels, not {height * width:,}. "
                "Put resize under preprocess."
            )
        lab = cv2.transform(to_lab(image), np.diag([1.0, self.chroma, self.chroma]))
        if self.sigma:
            lab = cv2.GaussianBlur(lab, (0, 0), self.sigma, borderType=cv2.BORDER_REFLECT)
        min_size = min(self.min_size, height * width)
        labels = merge_edges(height * width, *pixel_graph(lab), self.scale, min_size // _FRAGMENT)
        return absorb_small(connected(labels.reshape(height, width)), lab, min_size)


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
