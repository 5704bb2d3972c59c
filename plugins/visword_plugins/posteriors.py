"""The posteriors of a mixture of Gaussians with diagonal covariances.

    q_k ∝ exp(−cost_k),    cost_k = ½ ‖(x − μ_k) / σ_k‖² + Σ ln σ_k − ln π_k

A cost is linear in x and x², so one matrix product gives them all, in 8 bits where the processor is quick at
that. Those rough costs only rule out the components whose posterior is negligible, which is nearly all of
them. The rest are measured by the formula above, which also avoids the cancellation in the product.
"""

import math

import numpy as np

from visword import ViswordError, compiled
from visword_plugins import byte_products, ragged, simd
from visword_plugins.byte_products import BytePanels, multiply_bytes, pack_bytes
from visword_plugins.products import ROWS, aligned_scratch, multiply, pack
from visword_plugins.residuals import Shares, padded
from visword_plugins.simd import LANES

_BLOCK = 6 * ROWS
_RUN = 32  # costs that are compared at once
_SQUARES = 0.375  # brings the squares into the range of the values, so that one step of rounding suits both
_SPREADS = 4


class Mixture:
    """A mixture, laid out for finding posteriors."""

    def __init__(self, means: np.ndarray, variances: np.ndarray, weights: np.ndarray) -> None:
        count, self.width = means.shape
        self.means, self.precisions = padded(means), padded(variances**-0.5)
        # In terms of u = (x − centre) / spread nothing depends on the scale of the data.
        centre = (weights @ means).astype(np.float32).astype(np.float64)
        spread = np.sqrt(weights @ (variances + np.square(means - centre)))
        means, variances = (means - centre) / spread, variances / np.square(spread)
        self._standard = padded(np.stack([centre, 1 / spread]))
        offsets = np.log(variances).sum(axis=1) / 2 - np.log(weights)
        self._offsets = offsets.astype(np.float32)

        # Against (u, _SQUARES · (u² − 1)). At unit length, one bound on the error serves every component.
        vectors = np.zeros((-(-count // _RUN) * _RUN, -(-2 * self.width // 16) * 16))
        vectors[:count, : 2 * self.width] = np.hstack([-means / variances, 0.5 / _SQUARES / variances])
        bias = np.full(len(vectors), np.inf)
        bias[:count] = offsets + ((np.square(means) + 1) / variances).sum(axis=1) / 2
        lengths = np.maximum(np.linalg.norm(vectors, axis=1), 1e-6)
        vectors, bias = (vectors / lengths[:, None]).astype(np.float32), (bias / lengths).astype(np.float32)
        self._lengths = lengths.astype(np.float32)
        self._floats = None if byte_products.AVAILABLE else pack(vectors, bias)
        self._bytes = pack_bytes(vectors, bias) if byte_products.AVAILABLE else None

    def posteriors(self, X: np.ndarray, negligible: float) -> Shares:
        """For float32 rows, those of at least `negligible` times the row's largest, scaled to sum to 1."""
        if X.ndim != 2 or X.shape[1] != self.width:
            raise ViswordError(f"The words have {self.width} values each; the descriptors are {X.shape}.")
        window = -math.log(max(negligible, 1e-30))
        rough = self._standard, self._floats, self._bytes, self._lengths
        return Shares(*_posteriors(X, *rough, self.means, self.precisions, self._offsets, window))


@compiled
def _posteriors(
    X: np.ndarray,
    standard: np.ndarray,
    floats: np.ndarray | None,
    packed: BytePanels | None,
    lengths: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    offsets: np.ndarray,
    window: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    block = aligned_scratch(_BLOCK, -(-2 * X.shape[1] // 16) * 16)
    costs, errors = aligned_scratch(_BLOCK, len(lengths)), np.zeros(_BLOCK, np.float32)
    # The bound on the error has all roundings fall the same way. They are as good as independent, so this
    # share of it is still _SPREADS standard deviations.
    likely = min(1.0, _SPREADS / math.sqrt(2 * X.shape[1]))
    room = costs.size + 1
    triples, found = np.empty((3, 4 * len(X) + room), np.int32), 0
    for start in range(0, len(X), _BLOCK):
        count = min(_BLOCK, len(X) - start)
        _expand(X, start, count, standard, block)
        if packed is not None:
            multiply_bytes(block, packed, costs, errors)
        if floats is not None:
            multiply(block, 0, count, floats, costs)
        if found + room > triples.shape[1]:
            triples = _doubled(triples, found)
        row, word, share = triples[0, found:], triples[1, found:], triples[2, found:].view(np.float32)
        listed = _shortlist(costs, start, count, lengths, errors, likely, window, row, word)
        _measure(X, means, precisions, offsets, listed, row, word, share)
        found += _normalize(start, window, listed, row, word, share)
    return triples[0, :found], triples[1, :found], triples[2, :found].view(np.float32)


@compiled
def _doubled(table: np.ndarray, used: int) -> np.ndarray:
    larger = np.empty((len(table), 2 * table.shape[1]), np.int32)
    for i in range(len(table)):
        for n in range(used):
            larger[i, n] = table[i, n]
    return larger


@compiled
def _expand(X: np.ndarray, start: int, count: int, standard: np.ndarray, block: np.ndarray) -> None:
    """Rows of u, then _SQUARES · (u² − 1)."""
    width = X.shape[1]
    for i in range(count):
        for d in range(0, width, LANES):
            u = (ragged.load(X, (start + i, d)) - simd.load(standard, (0, d), LANES)) * simd.load(
                standard, (1, d), LANES
            )
            simd.store(block, (i, d), u)
    # Backwards, because the first squares overwrite the zeros behind u. Values past the last square meet zeros.
    for i in range(count):
        for d in range((width - 1) // LANES * LANES, -1, -LANES):
            u = simd.load(block, (i, d), LANES)
            ragged.store(block, (i, width + d), _SQUARES * (u * u - 1))


@compiled
def _shortlist(
    costs: np.ndarray,
    start: int,
    count: int,
    lengths: np.ndarray,
    errors: np.ndarray,
    likely: float,
    window: float,
    row: np.ndarray,
    word: np.ndarray,
) -> int:
    """List the components whose cost may lie within `window` of their row's least."""
    limits = np.empty(count, np.float32)
    for i in range(count):
        error, highest = np.float32(likely * errors[i] + 1e-3), simd.full(3e38, _RUN)
        for at in range(0, costs.shape[1], _RUN):
            cost, length = simd.load(costs, (i, at), _RUN), simd.load(lengths, at, _RUN)
            highest = simd.minimum((cost + error) * length, highest)
            simd.store(costs, (i, at), (cost - error) * length)
        limits[i] = simd.least(highest) + window
    listed = 0
    for i in range(count):
        for at in range(0, costs.shape[1], _RUN):
            bits = simd.lanes_at_most(simd.load(costs, (i, at), _RUN), limits[i])
            # Few runs hold more than three candidates. Taking those without a branch spares mispredictions.
            for _ in range(3):
                row[listed], word[listed] = start + i, at + simd.lowest_bit(bits)
                listed += bits != 0
                bits &= bits - 1
            while bits:
                row[listed], word[listed] = start + i, at + simd.lowest_bit(bits)
                listed += 1
                bits &= bits - 1
    return listed


@compiled
def _measure(
    X: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    offsets: np.ndarray,
    listed: int,
    row: np.ndarray,
    word: np.ndarray,
    cost: np.ndarray,
) -> None:
    for n in range(listed):
        i, k, squares = row[n], word[n], simd.full(0, LANES)
        for d in range(0, X.shape[1], LANES):
            z = (ragged.load(X, (i, d)) - simd.load(means, (k, d), LANES)) * simd.load(precisions, (k, d), LANES)
            squares += z * z
        cost[n] = offsets[k] + np.float32(0.5) * simd.total(squares)


@compiled
def _normalize(start: int, window: float, listed: int, row: np.ndarray, word: np.ndarray, share: np.ndarray) -> int:
    """Turn costs into posteriors, and drop the negligible. The loops run over all rows' pairs, without branches."""
    least, totals = np.full(_BLOCK, np.inf, np.float32), np.zeros(_BLOCK, np.float32)
    for n in range(listed):
        least[row[n] - start] = min(least[row[n] - start], share[n])
    kept = 0
    for n in range(listed):
        excess = share[n] - least[row[n] - start]
        row[kept], word[kept], share[kept] = row[n], word[n], excess
        kept += excess <= window
    for n in range(kept):
        share[n] = math.exp(-share[n])
        totals[row[n] - start] += share[n]
    for n in range(kept):
        share[n] /= totals[row[n] - start]
    return kept
