"""Gaussian mixtures of colours, in which a node belongs wholly to one component (Rother, Kolmogorov and Blake 2004).

    cost(z) = min over k of  −log π_k + ½ log det Σ_k + ½ (z − μ_k)ᵀ Σ_k⁻¹ (z − μ_k)

This is linear in the products of (1, z) with itself. So their means over a superpixel give its pixels' mean cost, and
their sums give a component's parameters, with no further look at a pixel.
"""

import numpy as np

from visword import compiled

_FLOOR = 4.0  # added to each variance, in squared 8-bit levels


def moments_of(colors: np.ndarray, nodes: np.ndarray, count: int) -> np.ndarray:
    """(count, 10) sums of 1, z and the products in z zᵀ over the pixels of each node, from (pixels, 3) uint8."""
    moments = np.zeros((count, 10))
    _add_moments(np.ascontiguousarray(colors).reshape(-1, 3), np.asarray(nodes, np.int32).ravel(), moments)
    return moments


def first_mixture(moments: np.ndarray, gaussians: int, rng: np.random.Generator) -> np.ndarray:
    """The (components, 10) coefficients of the cost, from the nodes nearest to each of some random ones."""
    colors = moments[:, 1:4] / moments[:, :1]
    centres, mixture = colors[rng.integers(len(colors), size=gaussians)], np.zeros((gaussians, 10))
    mixture[:, 0], mixture[:, 1:4] = (centres**2).sum(axis=1), -2 * centres
    for _ in range(2):
        mixture = refit(mixture, moments)
    return mixture


def refit(mixture: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Give each node to its cheapest component, and estimate these anew. Those without nodes go."""
    sums = np.zeros_like(mixture)
    _add_rows((moments @ mixture.T).argmin(axis=1), moments, sums)
    sums = sums[sums[:, 0] > 0]
    _estimate(sums, sums[:, 0].sum(), _FLOOR)
    return sums


def costs_of(mixture: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The mean cost of each node's pixels."""
    return (mixture @ moments.T).min(axis=0) / moments[:, 0]


@compiled
def _add_moments(colors: np.ndarray, nodes: np.ndarray, moments: np.ndarray) -> None:
    for i in range(len(nodes)):
        r, g, b, node = float(colors[i, 0]), float(colors[i, 1]), float(colors[i, 2]), np.uint32(nodes[i])
        for k, term in enumerate((1.0, r, g, b, r * r, g * g, b * b, r * g, r * b, g * b)):
            moments[node, k] += term


@compiled
def _add_rows(owners: np.ndarray, moments: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(owners)):
        for k in range(10):
            sums[np.uint64(owners[i]), k] += moments[i, k]


@compiled
def _estimate(rows: np.ndarray, total: float, floor: float) -> None:
    """Turn each row of summed moments into the coefficients of its Gaussian's cost, inverting Σ by cofactors."""
    for row in rows:
        n = row[0]
        r, g, b = row[1] / n, row[2] / n, row[3] / n
        rr, gg, bb = row[4] / n - r * r + floor, row[5] / n - g * g + floor, row[6] / n - b * b + floor
        rg, rb, gb = row[7] / n - r * g, row[8] / n - r * b, row[9] / n - g * b
        det = rr * (gg * bb - gb * gb) + rg * (rb * gb - rg * bb) + rb * (rg * gb - rb * gg)
        RR, GG, BB = (gg * bb - gb * gb) / det, (rr * bb - rb * rb) / det, (rr * gg - rg * rg) / det
        RG, RB, GB = (rb * gb - rg * bb) / det, (rg * gb - rb * gg) / det, (rg * rb - rr * gb) / det
        R, G, B = RR * r + RG * g + RB * b, RG * r + GG * g + GB * b, RB * r + GB * g + BB * b
        constant = (np.log(det) + R * r + G * g + B * b) / 2 - np.log(n / total)
        for k, term in enumerate((constant, -R, -G, -B, RR / 2, GG / 2, BB / 2, RG, RB, GB)):
            row[k] = term
