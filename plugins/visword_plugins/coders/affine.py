"""Weights c with Σc = 1 that rebuild a descriptor from words: the two solvers of LLC."""

import numpy as np

from visword import compiled
from visword_plugins import simd
from visword_plugins.products import aligned_scratch

#: Descriptors that are solved side by side, one in each lane.
_TOGETHER = 16


@compiled
def affine_weights(words: np.ndarray, index: np.ndarray, squares: np.ndarray, ridge: float) -> np.ndarray:
    """c ∝ (C / trace(C) + ridge·I)⁻¹·1 for each row's words `index`, at the squared distances `squares`.

    The width of `words` is a multiple of 16. One system is too small to fill a vector and is a chain of
    dependent steps, so each lane solves that of another descriptor.
    """
    count, k = index.shape
    weights = np.empty((count, k), np.float32)
    C, c = aligned_scratch(k * k, _TOGETHER), aligned_scratch(k, _TOGETHER)
    for start in range(0, count, _TOGETHER):
        lanes = min(_TOGETHER, count - start)
        for lane in range(lanes):
            _fill_lane(words, index, squares, start + lane, C, lane)
        _solve_lanes(C, ridge, c)
        for lane in range(lanes):
            for j in range(k):
                weights[start + lane, j] = c[j, lane]
    return weights


@compiled(inline="always")
def _fill_lane(words: np.ndarray, index: np.ndarray, squares: np.ndarray, i: int, C: np.ndarray, lane: int) -> None:
    """The lower triangle of C, as 2·(a − x)·(b − x) = ‖a − x‖² + ‖b − x‖² − ‖a − b‖²: the search knows two terms."""
    k = index.shape[1]
    for j in range(k):
        C[j * k + j, lane] = squares[i, j]
        for m in range(j):
            a, b, apart = np.uint32(index[i, j]), np.uint32(index[i, m]), simd.full(0, 16)
            for d in range(0, words.shape[1], 16):
                gap = simd.load(words, (a, np.uint64(d)), 16) - simd.load(words, (b, np.uint64(d)), 16)
                apart += gap * gap
            C[j * k + m, lane] = np.float32(0.5) * (squares[i, j] + squares[i, m] - simd.total(apart))


@compiled
def _solve_lanes(C: np.ndarray, ridge: float, c: np.ndarray) -> None:
    """Gaussian elimination on the lower triangle, then substitution backwards and scaling to sum 1."""
    k = len(c)
    trace = simd.full(1e-30, _TOGETHER)
    for j in range(k):
        trace += simd.load(C, (j * k + j, 0), _TOGETHER)
        simd.store(c, (j, 0), simd.full(1, _TOGETHER))
    scale = 1 / trace
    for j in range(k):
        for m in range(j + 1):
            simd.store(C, (j * k + m, 0), simd.load(C, (j * k + m, 0), _TOGETHER) * scale)
    for p in range(k):
        # No pivot is below the ridge, except by rounding.
        inverse = 1 / (simd.maximum(simd.load(C, (p * k + p, 0), _TOGETHER), 0) + ridge)
        right = simd.load(c, (p, 0), _TOGETHER)
        simd.store(c, (p, 0), right * inverse)
        for j in range(k - 1, p, -1):
            factor = simd.load(C, (j * k + p, 0), _TOGETHER) * inverse
            for m in range(p + 1, j + 1):
                part = factor * simd.load(C, (m * k + p, 0), _TOGETHER)
                simd.store(C, (j * k + m, 0), simd.load(C, (j * k + m, 0), _TOGETHER) - part)
            simd.store(c, (j, 0), simd.load(c, (j, 0), _TOGETHER) - factor * right)
            simd.store(C, (j * k + p, 0), factor)
    total = simd.full(0, _TOGETHER)
    for p in range(k - 1, -1, -1):
        value = simd.load(c, (p, 0), _TOGETHER)
        for j in range(p + 1, k):
            value -= simd.load(C, (j * k + p, 0), _TOGETHER) * simd.load(c, (j, 0), _TOGETHER)
        simd.store(c, (p, 0), value)
        total += value
    for j in range(k):
        simd.store(c, (j, 0), simd.load(c, (j, 0), _TOGETHER) / total)


def penalized_weights(X: np.ndarray, words: np.ndarray, penalty: float, sigma: float) -> np.ndarray:
    """c ∝ (C + λ·diag(d²))⁻¹·1 over all words, by a system no larger than the descriptor or the vocabulary.

    With v = 1 / λd² and μ the mean of the words weighted by v, Woodbury's identity gives

        c = v / Σv + v ⊙ (B − μ)·r,    (I + (B − μ)ᵀ·diag(v)·(B − μ))·r = x − μ
    """
    centre = words.mean(axis=0, dtype=np.float64)
    B, axes = words - centre, None
    lengths = np.square(B).sum(axis=1)
    if len(B) < B.shape[1]:  # what lies outside the words' span has no bearing on the weights
        axes = np.linalg.qr(B.T)[0]
    spanned = B if axes is None else B @ axes
    codes, scaled, identity = np.empty((len(X), len(B)), np.float32), np.empty_like(spanned), np.eye(spanned.shape[1])
    for row, code in zip(X, codes, strict=True):
        x = row - centre
        distances = np.sqrt(np.maximum(lengths - 2 * (B @ x) + x @ x, 0))
        farthest = distances.max()
        # The floor keeps the system regular where the penalty vanishes beside C.
        v = 1 / np.maximum(penalty * np.exp(2 * (distances - farthest) / sigma), 1e-11 * farthest**2 + 1e-100)
        share, root = v / v.sum(), np.sqrt(v)
        mean = share @ spanned
        _centre_and_scale(spanned, mean, root, scaled)
        r = np.linalg.solve(identity + scaled.T @ scaled, (x if axes is None else x @ axes) - mean)
        moves = root * (scaled @ r)
        code[:] = share + moves - share * moves.sum()
    return codes


@compiled
def _centre_and_scale(B: np.ndarray, mean: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(B)):
        for d in range(B.shape[1]):
            out[j, d] = (B[j, d] - mean[d]) * factors[j]
