"""From k eigenvectors to k parts: k-means on their rows, each weighted by its node's mass (Bach and Jordan 2004).

It starts from the rows that a pivoted QR picks (Damle, Minden and Ying 2019), so it needs no seed or restarts.
"""

import numpy as np

from visword import compiled

_ROUNDS = 50
# The rounds end when less than this share of the nodes changes sides.
_SETTLED = 1e-3


def cluster_rows(rows: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """A label under k for each of the (nodes, k) rows."""
    left, _, right = np.linalg.svd(rows[_pivots(rows, masses)].T)
    labels = (rows @ (left @ right)).argmax(axis=1)
    parts = np.arange(rows.shape[1])
    for _ in range(_ROUNDS):
        sums, totals = np.zeros((len(parts), len(parts))), np.zeros(len(parts))
        _add_up(rows, masses, labels, sums, totals)
        centers = sums[totals > 0] / totals[totals > 0, None]
        if _assign(rows @ centers.T, np.square(centers).sum(axis=1) / 2, parts[totals > 0], labels) < _SETTLED:
            break
    return labels


def _pivots(rows: np.ndarray, masses: np.ndarray) -> list[int]:
    """Again and again, the row that those picked before explain least."""
    lengths = np.einsum("ij,ij->i", rows, rows)
    # A node far lighter than the rest may have a long row that stands for nothing.
    trust = np.minimum(masses / np.median(masses), 1)
    picked: list[int] = []
    for _ in range(rows.shape[1]):
        picked.append(int((lengths * trust).argmax()))
        lengths -= np.square(rows @ np.linalg.qr(rows[picked].T)[0][:, -1])
    return picked


@compiled
def _add_up(rows: np.ndarray, masses: np.ndarray, labels: np.ndarray, sums: np.ndarray, totals: np.ndarray) -> None:
    for i in range(len(rows)):
        totals[labels[i]] += masses[i]
        for column in range(rows.shape[1]):
            sums[labels[i], column] += masses[i] * rows[i, column]


@compiled
def _assign(products: np.ndarray, offsets: np.ndarray, names: np.ndarray, labels: np.ndarray) -> float:
    """Give each row its nearest centre's name. Return the share that changed."""
    changed = 0
    for i in range(len(labels)):
        best = 0
        for center in range(1, len(offsets)):
            if products[i, center] - offsets[center] > products[i, best] - offsets[best]:
                best = center
        changed += labels[i] != names[best]
        labels[i] = names[best]
    return changed / len(labels)
