"""The watershed of a relief, with only its largest basins (Vachier and Meyer 1995).

Every pixel drains to a minimum. As the water rises, lakes meet at the lowest pass between them, and the pass is
valued at the smaller lake's volume, taken as area × depth. Only the passes of the highest value remain as dams.
That is a flooding from the chosen minima, with no queue of pixels.
"""

import numpy as np

from visword import compiled
from visword_plugins.edge_merging import sort_edges
from visword_plugins.region_graph import crossings, distinct_pairs
from visword_plugins.union_find import components, find, join

#: A lake shallower than this is rounding noise.
_SHALLOW = 1e-3


def flood(relief: np.ndarray, basins: int) -> np.ndarray:
    """int32 labels from 0 for at most `basins` connected basins of an (H, W) float32 relief."""
    labels, floors, areas = _drain(np.pad(relief, 1, constant_values=np.inf))
    flat = labels.ravel()
    first, second = crossings(labels)
    edge, pairs = distinct_pairs(flat[first], flat[second], len(floors))
    heights = _pass_heights(relief.ravel(), first, second, edge, len(pairs))
    passes, volumes = _meetings(pairs, heights, sort_edges(heights)[0], floors, areas)
    dams = min(basins - 1, int(np.count_nonzero(volumes)))
    return components(len(floors), passes[sort_edges(volumes)[0][: len(passes) - dams]]).take(labels)


@compiled
def _drain(padded: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The minimum that each pixel runs down to, and the minima's heights and areas. Level ground runs up and left."""
    height, width = padded.shape[0] - 2, padded.shape[1] - 2
    down = np.empty(height * width, np.int32)
    for y in range(height):
        above, row, below, out = padded[y], padded[y + 1], padded[y + 2], down[y * width :]
        for x in range(width):
            low, step = row[x + 1], 0
            low, step = (row[x], -1) if row[x] <= low else (low, step)
            low, step = (above[x + 1], -width) if above[x + 1] <= low else (low, step)
            low, step = (row[x + 2], 1) if row[x + 2] < low else (low, step)
            out[x] = y * width + x + (width if below[x + 1] < low else step)
    labels, floors = np.empty(len(down), np.int32), np.empty(len(down), np.float32)
    count = 0
    for i in range(len(down)):
        if down[i] == i:
            labels[i], floors[count] = count, padded[i // width + 1, i % width + 1]
            count += 1
    areas = np.zeros(count, np.float32)
    for i in range(len(down)):
        # Most paths end within four steps, and steps that are always taken cost less than a test after each.
        end = down[down[down[down[i]]]]
        while down[end] != end:
            end = down[end]
        down[i], labels[i] = end, labels[end]
        areas[labels[i]] += 1
    return labels.reshape(height, width), floors[:count].copy(), areas


@compiled
def _pass_heights(
    relief: np.ndarray, first: np.ndarray, second: np.ndarray, edge: np.ndarray, count: int
) -> np.ndarray:
    heights = np.full(count, np.inf, np.float32)
    for i in range(len(edge)):
        heights[edge[i]] = min(heights[edge[i]], max(relief[first[i]], relief[second[i]]))
    return heights


@compiled
def _meetings(
    pairs: np.ndarray, heights: np.ndarray, order: np.ndarray, floors: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The passes at which lakes meet, and the smaller lake's volume at each. It uses up `floors` and `areas`."""
    parent = np.arange(len(floors), dtype=np.int32)
    passes, volumes = np.empty((len(floors) - 1, 2), np.int32), np.empty(len(floors) - 1, np.float32)
    count = 0
    for edge in order:
        a, b = find(parent, pairs[edge, 0]), find(parent, pairs[edge, 1])
        if a != b:
            depth_a, depth_b = heights[edge] - floors[a], heights[edge] - floors[b]
            volumes[count] = min(areas[a] * depth_a, areas[b] * depth_b) if min(depth_a, depth_b) > _SHALLOW else 0
            passes[count, 0], passes[count, 1] = pairs[edge, 0], pairs[edge, 1]
            count += 1
            lake = join(parent, a, b)
            floors[lake], areas[lake] = min(floors[a], floors[b]), areas[a] + areas[b]
    return passes, volumes
