"""Spectral contours on regions (Arbeláez, Maire, Fowlkes and Malik 2011).

Neighbours are tied by length · exp(−6 · contrast / mean contrast). The first eigenvectors of Ly = λ·area·y, each
divided by √λ, are coordinates in which regions lie far apart if a closed contour parts them.
"""

import numpy as np

from visword_plugins.graphs import eigenvectors, from_edges

#: The number of coordinates.
VECTORS = 12
#: How fast a tie weakens with the contrast, and the least tie, which keeps the graph connected.
_FALL, _LEAK = 6.0, 1e-4
#: This share of the last eigenvalue is added to all, so that one nearly detached region does not hide the others.
_DAMPING = 0.1


def coordinates(pairs: np.ndarray, lengths: np.ndarray, contrasts: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """(regions, VECTORS) for the boundaries between `pairs` of regions. The variances over the image sum to 1."""
    result = np.zeros((len(areas), VECTORS))
    if len(pairs):
        ties = lengths * np.exp(-_FALL * contrasts / (contrasts.mean() + 1e-6)) + _LEAK
        values, vectors = eigenvectors(from_edges(len(areas), pairs, ties), VECTORS + 1, masses=areas / areas.sum())
        shares = 1 / (values[1:] + _DAMPING * values[-1])
        result[:, : len(shares)] = vectors[:, 1:] * np.sqrt(shares / shares.sum())
    return result
