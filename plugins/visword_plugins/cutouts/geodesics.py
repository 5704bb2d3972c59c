"""Shortest paths from a set of nodes, by sweeps over edges that are listed in the order of a scan by rows."""

import numpy as np

from visword import compiled

FAR = 1e30


def distances_from(sources: np.ndarray, pairs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Each node's distance from the nearest one that is true in `sources`, or FAR. An edge of length FAR is closed."""
    distances = np.where(sources, 0, FAR)
    _relax(pairs, np.asarray(lengths, np.float64), distances)
    return distances


@compiled
def _relax(pairs: np.ndarray, lengths: np.ndarray, distances: np.ndarray) -> None:
    changed, backwards = True, False
    while changed:
        changed = False
        for step in range(len(pairs)):
            e = np.uint64(len(pairs) - 1 - step if backwards else step)
            i, j = np.uint32(pairs[e, 0]), np.uint32(pairs[e, 1])
            a, b = distances[i], distances[j]
            distances[i], distances[j] = min(a, b + lengths[e]), min(b, a + lengths[e])
            changed |= (b + lengths[e] < a) | (a + lengths[e] < b)
        backwards = not backwards
