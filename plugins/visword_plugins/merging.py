"""Cleaning up label images: regions in one piece, and none too small."""

import numpy as np

from visword import compiled, region_means
from visword_plugins.region_graph import region_graph
from visword_plugins.union_find import find, join, number_sets


def connected(labels: np.ndarray) -> np.ndarray:
    """A label for each 4-connected piece of each region, from 0 in the order of a scan by rows."""
    return _pieces(np.ascontiguousarray(labels, np.int32))


def at_boundary(labels: np.ndarray) -> np.ndarray:
    """True where one of the eight neighbours has another label."""
    padded, (height, width) = np.pad(labels, 1, "edge"), labels.shape
    edge = np.zeros(labels.shape, np.bool_)
    for v, u in np.ndindex(3, 3):
        edge |= padded[v : v + height, u : u + width] != labels
    return edge


def absorb_small(labels: np.ndarray, values: np.ndarray, min_size: float) -> np.ndarray:
    """Join each region of under `min_size` pixels, smallest first, to the neighbour nearest in mean value.

    `labels` is (H, W) from 0, and `values` is (H, W) or (H, W, channels). The result is numbered from 0.
    """
    means, areas = region_means(labels, values)
    parent = np.arange(len(areas), dtype=np.int32)
    _absorb(parent, region_graph(labels).pairs.ravel(), means, areas, int(min(np.ceil(min_size), labels.size)))
    used = areas > 0
    parent[~used] = used.argmax()
    return number_sets(parent).take(labels)


@compiled
def _pieces(labels: np.ndarray) -> np.ndarray:
    """Unite runs of equal labels, which are far fewer than the pixels, with the runs above them."""
    height, width = labels.shape
    runs, parent = np.empty((height, width), np.int32), np.empty(labels.size, np.int32)
    count = 0
    for y in range(height):
        for x in range(width):
            starts = x == 0 or labels[y, x] != labels[y, x - 1]
            if starts:
                parent[count] = count
                count += 1
            runs[y, x] = count - 1
            if y > 0 and (starts or runs[y - 1, x] != runs[y - 1, x - 1]) and labels[y, x] == labels[y - 1, x]:
                join(parent, count - 1, runs[y - 1, x])
    numbers = number_sets(parent[:count])
    for y in range(height):
        for x in range(width):
            runs[y, x] = numbers[np.uint32(runs[y, x])]
    return runs


@compiled
def _absorb(parent: np.ndarray, ends: np.ndarray, means: np.ndarray, areas: np.ndarray, min_size: int) -> None:
    """The smaller side of a merge at least doubles, so each boundary is looked at only log(min_size) times."""
    first, last, following = _chain_ends(ends, len(parent))
    # One stack of regions for each area. A region that has grown since it was put there is passed over.
    top = np.full(max(min_size, 1), -1, np.int32)
    waiting, under = np.empty(2 * len(parent), np.int32), np.empty(2 * len(parent), np.int32)
    for region in range(len(parent)):
        if areas[region] < min_size:
            waiting[region], under[region], top[areas[region]] = region, top[areas[region]], region
    entries = len(parent)
    for area in range(1, min_size):
        while top[area] >= 0:
            small, top[area] = waiting[top[area]], under[top[area]]
            if parent[small] != small or areas[small] != area:
                continue
            other = _nearest_neighbour(parent, small, first[small], following, ends, means)
            if other < 0:
                continue
            parent[small] = other
            areas[other] += area
            for c in range(means.shape[1]):
                means[other, c] += (means[small, c] - means[other, c]) * area / areas[other]
            following[last[other]], last[other] = first[small], last[small]
            if areas[other] < min_size:
                waiting[entries], under[entries], top[areas[other]] = other, top[areas[other]], entries
                entries += 1


@compiled
def _chain_ends(ends: np.ndarray, regions: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A linked list for each region of its places in `ends`, in which places i and i ^ 1 are neighbours."""
    first, last = np.full(regions, -1, np.int32), np.full(regions, -1, np.int32)
    following = np.empty(len(ends), np.int32)
    for i in range(len(ends)):
        if first[ends[i]] < 0:
            last[ends[i]] = i
        following[i], first[ends[i]] = first[ends[i]], i
    return first, last, following


@compiled(inline="always")
def _nearest_neighbour(
    parent: np.ndarray, region: int, place: int, following: np.ndarray, ends: np.ndarray, means: np.ndarray
) -> int:
    nearest, least = -1, np.inf
    while place >= 0:
        other = find(parent, ends[place ^ 1])
        if other != region:
            distance = 0.0
            for c in range(means.shape[1]):
                distance += (means[region, c] - means[other, c]) ** 2
            if distance < least:
                nearest, least = other, distance
        place = following[place]
    return nearest
