"""Undoing the cuts that do not hold up once all are made, as Shi and Malik's greedy pruning does.

An early cut between two large halves is cheap as a whole, though a stretch of it may run through one object.
"""

import numpy as np

from visword_plugins.region_graph import RegionGraph, distinct_pairs
from visword_plugins.union_find import components


def rejoin(graph: RegionGraph, cuts: np.ndarray, masses: np.ndarray, limit: float) -> np.ndarray:
    """A number for each part, after joining touching ones while √(Ncut · cut / length) exceeds `limit`.

    `cuts` has the weight of each of the graph's boundaries. Ncut alone would join large parts last, however alike.
    """
    numbers = np.arange(graph.nodes, dtype=np.int32)
    while True:
        a, b = numbers[graph.pairs.T]
        apart, totals = a != b, np.bincount(numbers, masses)
        edge, pairs = distinct_pairs(a[apart], b[apart], len(totals))
        cut, length = (np.bincount(edge, values[apart], len(pairs)) for values in (cuts, graph.lengths))
        ties = cut * np.sqrt((1 / totals[pairs]).sum(axis=1) / length)
        strongest = np.zeros(len(totals))
        np.maximum.at(strongest, pairs, ties[:, None])
        # Parts that are each other's strongest tie can all be joined in one round.
        chosen = (ties > limit) & (ties >= strongest[pairs].max(axis=1))
        if not chosen.any():
            return numbers
        numbers = components(len(totals), pairs[chosen])[numbers]
