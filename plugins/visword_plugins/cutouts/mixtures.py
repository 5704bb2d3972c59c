"""Gaussian mixtures of colours, in which a node belongs wholly to one component (Rother, Kolmogorov and Blake 2004).

    cost(z) = min over k of  −log π_k + ½ log det Σ_k + ½ (z − μ_k)ᵀ Σ_k⁻¹ (z − μ_k)

This is linear in the products of (1, z) with itself. So their means over a superpixel give its pixels' mean cost, and
their sums give a component's parameters, with no further look at a pixel. A superpixel also has a texture t,
which each component models by a Gaussian of its own.
"""

import numpy as np

from visword import compiled

CLIP = 10.0  #: the most that its colour may count against a label, for each pixel
_TERMS = 12  # 1, z, the six products in z zᵀ, t, t²
_FLOOR = 1.0  # added to each variance of colour, in squared 8-bit levels
_TEXTURE_FLOOR = 0.05


def moments_of(colors: np.ndarray, nodes: np.ndarray, textures: np.ndarray) -> np.ndarray:
    """The sums of the terms over the pixels of each node, from three uint8 a pixel and one texture a node."""
    moments = np.zeros((len(textures), _TERMS))
    _add_moments(np.ascontiguousarray(colors).reshape(-1, 3), np.asarray(nodes, np.int32).ravel(), moments)
    moments[:, 10], moments[:, 11] = moments[:, 0] * textures, moments[:, 0] * textures**2
    return moments


def first_mixture(moments: np.ndarray, chosen: np.ndarray, gaussians: int, rng: np.random.Generator) -> np.ndarray:
    """The (components, terms) coefficients of the cost, for the `chosen` nodes, from some random ones as centres."""
    picked = moments[chosen[rng.integers(len(chosen), size=gaussians)]]
    centres, mixture = picked[:, 1:4] / picked[:, :1], np.zeros((gaussians, _TERMS))
    mixture[:, 0], mixture[:, 1:4] = (centres**2).sum(axis=1), -2 * centres
    return refit(refit(mixture, moments, chosen), moments, chosen)


def refit(mixture: np.ndarray, moments: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Give each chosen node to its cheapest component, and estimate these anew. Those without nodes go."""
    if not len(chosen):
        return mixture
    sums = np.zeros_like(mixture)
    _add_to_cheapest(mixture, moments, chosen, sums)
    return sums[: _estimate(sums, _FLOOR)]


def costs_of(mixture: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The summed cost of each node's pixels."""
    return (mixture @ moments.T).min(axis=0)


@compiled
def _add_moments(colors: np.ndarray, nodes: np.ndarray, moments: np.ndarray) -> None:
    for i in range(len(nodes)):
        r, g, b, node = float(colors[i, 0]), float(colors[i, 1]), float(colors[i, 2]), np.uint32(nodes[i])
        terms = (1.0, r, g, b, r * r, g * g, b * b, r * g, r * b, g * b)
        for k in range(10):
            moments[node, k] += terms[k]


@compiled
def _add_to_cheapest(mixture: np.ndarray, moments: np.ndarray, chosen: np.ndarray, sums: np.ndarray) -> None:
    for node in chosen:
        best, least = 0, np.inf
        for component in range(len(mixture)):
            cost = 0.0
            for k in range(_TERMS):
                cost += mixture[component, k] * moments[node, k]
            best, least = component if cost < least else best, min(cost, least)
        for k in range(_TERMS):
            sums[best, k] += moments[node, k]


@compiled
def _estimate(rows: np.ndarray, floor: float) -> int:
    """Turn rows of summed moments into the coefficients of their Gaussians, and count those. Σ⁻¹ is by cofactors."""
    total, count = 0.0, 0
    for row in rows:
        total += row[0]
    for row in rows:
        n = row[0]
        if not n:
            continue
        r, g, b, t = row[1] / n, row[2] / n, row[3] / n, row[10] / n
        rr, gg, bb = row[4] / n - r * r + floor, row[5] / n - g * g + floor, row[6] / n - b * b + floor
        rg, rb, gb = row[7] / n - r * g, row[8] / n - r * b, row[9] / n - g * b
        tt = row[11] / n - t * t + _TEXTURE_FLOOR
        det = rr * (gg * bb - gb * gb) + rg * (rb * gb - rg * bb) + rb * (rg * gb - rb * gg)
        RR, GG, BB = (gg * bb - gb * gb) / det, (rr * bb - rb * rb) / det, (rr * gg - rg * rg) / det
        RG, RB, GB = (rb * gb - rg * bb) / det, (rg * gb - rb * gg) / det, (rg * rb - rr * gb) / det
        R, G, B = RR * r + RG * g + RB * b, RG * r + GG * g + GB * b, RB * r + GB * g + BB * b
        constant = (np.log(det * tt) + R * r + G * g + B * b + t * t / tt) / 2 - np.log(n / total)
        for k, term in enumerate((constant, -R, -G, -B, RR / 2, GG / 2, BB / 2, RG, RB, GB, -t / tt, 0.5 / tt)):
            rows[count, k] = term
        count += 1
    return count
