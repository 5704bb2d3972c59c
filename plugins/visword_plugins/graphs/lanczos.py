"""The first eigenvectors of a small connected graph: Lanczos's method on (L + σM)⁻¹M (Ericsson and Ruhe 1980).

The inverse makes the smallest eigenvalues the largest and spreads them, so about two steps find each.
"""

import numpy as np

from visword import ViswordError, compiled
from visword_plugins.graphs.adjacency import INDEFINITE
from visword_plugins.graphs.envelope import SHIFT, Envelope, dot, solve, subtract


def lanczos(envelope: Envelope, count: int, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """The `count` smallest eigenvalues after the constant vector's 0, and their vectors as columns."""
    shift = SHIFT * envelope.graph.scale
    rows = envelope.factor(shift)
    if not (rows[envelope.ends[1:] - 1] > 0).all():
        raise ViswordError(INDEFINITE)
    values, vectors = _iterate(envelope, rows, shift, count, tolerance, chains=1)
    # One chain of steps finds a repeated eigenvalue only once. Counting the eigenvalues shows that.
    bound = 0.999 * values[-1]
    if count > 1 and bound > shift and envelope.count_below(bound) > 1 + np.count_nonzero(values < bound):
        values, vectors = _iterate(envelope, rows, shift, count, tolerance, chains=count)
    unordered = np.empty_like(vectors)
    unordered[envelope.order] = vectors
    return values, unordered


def _iterate(
    envelope: Envelope, rows: np.ndarray, shift: float, count: int, tolerance: float, chains: int
) -> tuple[np.ndarray, np.ndarray]:
    masses = envelope.graph.masses
    nodes, done = len(masses), 0
    # Row 0 of the basis is the constant. Row j + chains is what is new in the image of row j, and row j of
    # `shares` holds that image's coordinates.
    basis, shares = np.full((1, nodes), masses.sum() ** -0.5), np.zeros((1, 1))
    steps = 2 * count + 8
    while True:
        steps = min(steps, nodes - 1)
        size = steps + chains + 1
        basis, shares = _enlarged(basis, size, nodes), _enlarged(shares, size, size)
        _extend(envelope.ends, rows, masses, basis, shares, done, chains)
        inverses, mixtures = np.linalg.eigh(shares[1 : steps + 1, 1 : steps + 1])
        inverses, mixtures = inverses[: -count - 1 : -1], mixtures[:, : -count - 1 : -1]
        outside = mixtures.T @ shares[1 : steps + 1, steps + 1 :]
        if steps == nodes - 1 or not (np.abs(outside).max(axis=1) > tolerance * inverses).any():
            return np.maximum(1 / inverses - shift, 0), basis[1 : steps + 1].T @ mixtures
        done, steps = size - 1, steps + steps // 2


def _enlarged(array: np.ndarray, height: int, width: int) -> np.ndarray:
    larger = np.zeros((height, width))
    larger[: array.shape[0], : array.shape[1]] = array
    return larger


@compiled
def _extend(
    ends: np.ndarray,
    rows: np.ndarray,
    masses: np.ndarray,
    basis: np.ndarray,
    shares: np.ndarray,
    done: int,
    chains: int,
) -> None:
    """Fill the rows of the basis after row `done`. Rows beyond the dimension of the space stay zero."""
    for new in range(done + 1, min(len(basis), len(masses) + chains)):
        x, source = basis[new], max(new - chains, 0)
        length = 0.0
        if source:
            for i in range(len(x)):
                x[i] = masses[i] * basis[source, i]
            solve(ends, rows, x)
            length = _orthonormalize(x, basis[: min(new, len(x))], masses, shares[source])
            shares[source, new] = length
        if length == 0:  # a chain starts, or has run out of new directions
            for i in range(len(x)):
                x[i] = np.sin(1.0 + new * 12.9898 + i * 78.233) * 43758.5453 % 1 - 0.5
            _orthonormalize(x, basis[:new], masses, shares[0])


@compiled
def _orthonormalize(x: np.ndarray, basis: np.ndarray, masses: np.ndarray, shares: np.ndarray) -> float:
    """Take the basis out of `x`, adding its coordinates to `shares`. Scale the rest to 1 and return its length."""
    weighted, before = np.empty(len(x)), np.inf
    for _ in range(5):
        for i in range(len(x)):
            weighted[i] = masses[i] * x[i]
        length = np.sqrt(dot(weighted, x))
        # A pass that removes most of the vector leaves rounding errors that need another.
        if length > 0.5 * before and len(basis) < len(x):
            for i in range(len(x)):
                x[i] /= length
            return length
        before = length
        for j in range(len(basis)):
            share = dot(weighted, basis[j])
            shares[j] += share
            subtract(share, basis[j], x)
    return 0.0
