"""Shrink the labels of an enlarged image back to the original.

Enlarging blends the colours at an edge, and a boundary may then lie on either side of the blend, or on both. So a
pixel takes the label under its centre, unless it is far nearer in colour to the region of one of its four neighbours.
"""

import numpy as np

from visword import compiled, region_means, resample, to_uint8
from visword_plugins.growing import grow

_NEARER = 9.0  # in squared distance
_FLOOR = 30.0  # in squared 8-bit levels: fainter edges are not followed


def shrink_labels(labels: np.ndarray, large: np.ndarray, image: np.ndarray) -> np.ndarray:
    """int32 labels for `image`, from those of its enlarged form `large`. Regions of blended colours alone vanish."""
    means = region_means(labels, to_uint8(large))[0]
    shrunk = np.array(resample(labels, image.shape), np.int32, order="C")
    wanted = shrunk.copy()
    _prefer(shrunk, np.ascontiguousarray(to_uint8(image)).reshape(*shrunk.shape, -1), means, wanted)
    deserted = (np.bincount(wanted.ravel(), minlength=len(means)) == 0)[shrunk]
    shrunk[deserted] = wanted[deserted]
    grow(shrunk, wanted)
    return shrunk


@compiled
def _prefer(labels: np.ndarray, image: np.ndarray, means: np.ndarray, wanted: np.ndarray) -> None:
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            least = (_distance(image, y, x, means, labels[y, x]) - _FLOOR) / _NEARER
            for v, u in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
                if 0 <= v < height and 0 <= u < width and labels[v, u] != labels[y, x]:
                    distance = _distance(image, y, x, means, labels[v, u])
                    if distance < least:
                        wanted[y, x], least = labels[v, u], distance


@compiled(inline="always")
def _distance(image: np.ndarray, y: int, x: int, means: np.ndarray, label: int) -> float:
    total = 0.0
    for c in range(image.shape[2]):
        total += (image[y, x, c] - means[label, c]) ** 2
    return total
