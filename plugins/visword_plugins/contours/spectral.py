"""Spectral contours on regions (Arbeláez, Maire, Fowlkes and Malik 2011).

Neighbours are tied by the length of their boundary, the less the likelier it is a contour. The first eigenvectors of
Ly = λ·area·y, each divided by √λ, are coordinates in which regions lie far apart if a closed contour parts them.
"""

import numpy as np

from visword_plugins.agglomeration import Agglomeration, agglomeration, remainder
from visword_plugins.contours.survey import AREA, BELIEF, LENGTH, SPECTRAL, VECTORS
from visword_plugins.graphs import eigenvectors, from_edges

#: The least affinity of neighbours, which keeps the graph connected.
_LEAK = 1e-4
#: This share of the last eigenvalue is added to all, so that one nearly detached region does not hide the others.
_DAMPING = 0.1


def probability(odds: np.ndarray) -> np.ndarray:
    """The logistic function of log-odds."""
    return 0.5 + 0.5 * np.tanh(odds / 2)


def second_round(graph: Agglomeration) -> tuple[Agglomeration, np.ndarray]:
    """The regions that are left, with their spectral coordinates and their boundaries' beliefs; and their nodes."""
    rows, edges, pairs = remainder(graph)
    regions, boundaries = graph.regions[rows], graph.boundaries[edges]
    odds = graph.scores[len(graph.ends) + edges].astype(np.float64)
    boundaries[:, BELIEF] = boundaries[:, LENGTH] * probability(odds)
    if len(edges):
        affinities = boundaries[:, LENGTH] * probability(-odds) ** 1.5 * probability(-odds - 1) + _LEAK
        areas = regions[:, AREA]
        values, vectors = eigenvectors(
            from_edges(len(rows), pairs, affinities), VECTORS + 1, masses=areas / areas.sum()
        )
        shares = 1 / (values[1:] + _DAMPING * values[-1])
        coordinates = vectors[:, 1:] * np.sqrt(shares / shares.sum())
        regions[:, SPECTRAL : SPECTRAL + len(shares)] = coordinates * areas[:, None]
    return agglomeration(pairs, regions, boundaries), graph.nodes[rows]
