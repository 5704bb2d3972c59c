"""Merging regions by their histograms. The two neighbours with the least

    χ²(A, B) · √(|A| |B| / (|A| + |B|))        χ² = Σ (a − b)² / (a + b), over histograms that each sum to 1

merge first. The second factor is that of a two-sample test: small regions need a larger difference to stay apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visword import compiled
from visword_plugins.agglomeration import Agglomeration, agglomeration, merge_weakest, set_score
from visword_plugins.region_graph import distinct_pairs
from visword_plugins.union_find import components

_BINS = 13  # for each channel
_ROUND = 0.85  # the share of the regions that choose a neighbour in one round


class Regions(NamedTuple):
    histograms: np.ndarray  #: (n, any) float32: the counts in all bins, and last the region's size
    pairs: np.ndarray  #: (edges, 2) int32, the distinct neighbours


def histograms_of(labels: np.ndarray, *parts: tuple[np.ndarray, Sequence[tuple[float, float]]]) -> np.ndarray:
    """The histograms for flat `labels`. A part is float32 values with channels last, and each channel's range.

    Each value is shared between its two nearest bins.
    """
    sizes = np.bincount(labels).astype(np.float32)
    counts = []
    for values, ranges in parts:
        lows, highs = np.array(ranges, np.float32).T.copy()
        counts.append(np.zeros((len(sizes), len(ranges) * _BINS), np.float32))
        _count(labels, values.reshape(len(labels), -1), lows, (_BINS - 1) / (highs - lows), counts[-1])
    return np.column_stack([*counts, sizes])


def united(regions: Regions, groups: np.ndarray) -> Regions:
    """One region for each of the `groups`, which are numbered from 0."""
    histograms = np.zeros((groups.max() + 1, regions.histograms.shape[1]), np.float32)
    _add_rows(regions.histograms, groups, histograms)
    a, b = groups[regions.pairs[:, 0]], groups[regions.pairs[:, 1]]
    return Regions(histograms, distinct_pairs(a[a != b], b[a != b], len(histograms))[1])


def thin_out(regions: Regions, count: int) -> tuple[Regions, np.ndarray]:
    """At least `count` merged regions, and each old region's new number.

    The first merges are many and hardly depend on each other. So they are made in rounds, in which the regions with
    the cheapest edges all merge across them: several times as fast as one by one.
    """
    groups = np.arange(len(regions.histograms), dtype=np.int32)
    while (total := len(regions.histograms)) > 1.5 * count:
        costs, edges = np.full(total, np.inf, np.float32), np.zeros(total, np.int32)
        _cheapest_edges(*regions, costs, edges)
        chosen = np.argsort(costs, kind="stable")[: min(int(_ROUND * total), total - count)]
        merged = components(total, regions.pairs[edges[chosen]])
        regions, groups = united(regions, merged), merged[groups]
    return regions, groups


def merge_regions(regions: Regions, count: int) -> np.ndarray:
    """Each region's group once at most `count` are left. The regions must form one connected graph."""
    total = len(regions.histograms)
    steps = max(total - count, 0)
    graph = agglomeration(regions.pairs, regions.histograms, np.empty((len(regions.pairs), 0)))
    _merge(graph, steps)
    parents = np.repeat(np.arange(total, total + steps, dtype=np.int32), 2)
    return components(total + steps, np.column_stack([graph.merges[:steps].ravel(), parents]))[:total]


@compiled
def _count(labels: np.ndarray, values: np.ndarray, lows: np.ndarray, steps: np.ndarray, histograms: np.ndarray) -> None:
    for i in range(len(labels)):
        region = np.uint32(labels[i])
        for c in range(len(lows)):
            place = min(max((values[i, c] - lows[c]) * steps[c], np.float32(0)), np.float32(_BINS - 1.001))
            below = np.uint32(place)
            above = place - np.float32(below)
            histograms[region, np.uint32(c * _BINS + below)] += np.float32(1) - above
            histograms[region, np.uint32(c * _BINS + below + 1)] += above


@compiled
def _add_rows(rows: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(rows)):
        for column in range(rows.shape[1]):
            sums[groups[i], column] += rows[i, column]


@compiled
def _cheapest_edges(histograms: np.ndarray, pairs: np.ndarray, costs: np.ndarray, edges: np.ndarray) -> None:
    for edge in range(len(pairs)):
        cost = _cost(histograms, pairs[edge, 0], pairs[edge, 1])
        for region in (pairs[edge, 0], pairs[edge, 1]):
            if cost < costs[region]:
                costs[region], edges[region] = cost, edge


@compiled
def _merge(graph: Agglomeration, steps: int) -> None:
    histograms, ends = graph.regions, graph.ends
    for edge in range(len(ends)):
        set_score(graph, edge, _cost(histograms, ends[edge, 0], ends[edge, 1]))
    for step in range(steps):
        for edge in merge_weakest(graph, step):
            set_score(graph, edge, _cost(histograms, ends[edge, 0], ends[edge, 1]))


@compiled(forceinline=True)
def _cost(histograms: np.ndarray, a: int, b: int) -> float:
    m, n = histograms[a, -1], histograms[b, -1]
    per_m, per_n, total = np.float32(1) / m, np.float32(1) / n, np.float32(0)
    for i in range(histograms.shape[1]):  # the sizes add nothing, and make whole vectors
        p, q = histograms[a, i] * per_m, histograms[b, i] * per_n
        total += (p - q) * (p - q) / (p + q + np.float32(1e-12))
    return total * np.sqrt(m * n / (m + n))
