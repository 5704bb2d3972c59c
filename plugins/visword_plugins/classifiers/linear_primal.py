"""The linear SVM's primal, by the finite Newton method (Keerthi and DeCoste 2005), all machines in step.

On the rows inside the margin the objective is a ridge regression. With h = 2C there and 0 elsewhere, and μ the
mean of the rows weighted by h, the intercept drops out and the step s of the weights solves

    (I + Σ h_i (x_i − μ)(x_i − μ)ᵀ) · s = −gradient

by conjugate gradients. An exact line search follows.
"""

from collections.abc import Callable

import numpy as np

from visword import Matrix, compiled, is_sparse, parallel_map, use_jobs, warn
from visword_plugins.classifiers.linear_passes import Passes

_STEPS = 1000
_GRADIENT_STEPS = 250
#: The duality gap to stop at, as a share of the objective.
_GAP = 1e-4
#: C times the rows' variance at the first stage, and its factor from stage to stage.
_EASY, _RISE = 100, 30
#: With no row further inside the margin than this, a higher cost changes nothing.
_HARD = 1e-5
#: No square matrices with a longer side are formed, nor more entries than this of them for all machines.
_MAX_SIDE, _MAX_ENTRIES = 4096, 1 << 26
#: Hessians are estimated from this many rows a column.
_SAMPLE = 8

Operator = Callable[[np.ndarray], np.ndarray]


def solve(X: Matrix, signs: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights and an intercept for each row of `signs`."""
    with use_jobs(None):
        if X.shape[0] >= min(X.shape[1], _MAX_SIDE):
            return _climb(Passes(X), signs, costs)
        # The weights lie in the span of the rows, and its principal axes make a small, well-behaved problem.
        coordinates, to_duals, means = _principal_coordinates(X)
        weights, intercepts = _climb(Passes(coordinates), signs, costs)
        duals = weights @ to_duals.T
        duals -= duals.mean(axis=1, keepdims=True)
        return Passes(X).combine(duals), intercepts - duals @ means


def _principal_coordinates(X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centred rows on their principal axes, those axes in terms of the rows, and x · mean for each row."""
    passes, count = Passes(X), X.shape[0]
    mean = passes.combine(np.full((1, count), 1 / count))
    means = passes.scores(mean)[0]
    if is_sparse(X):
        doubled = X.astype(np.float64)
        gram = (doubled @ doubled.T).toarray() - means - means[:, None] + means.mean()
    else:
        gram = np.zeros((count, count))
        for start in range(0, X.shape[1], 1024):
            block = X[:, start : start + 1024] - mean[:, start : start + 1024]
            gram += block @ block.T
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-15 * max(values[-1], means.mean() if is_sparse(X) else 0, 1e-200)
    lengths = np.sqrt(values[kept])
    return np.ascontiguousarray(vectors[:, kept] * lengths), vectors[:, kept] / lengths, means


def _climb(passes: Passes, signs: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Raise the costs by stages. From a cold start at a high cost, each step would find only a few support vectors."""
    weights, intercepts = np.zeros((len(signs), passes.width)), np.zeros(len(signs))
    scores, even = np.zeros(signs.shape), np.full((1, passes.count), 1 / passes.count)
    spread = passes.combine(even, squares=True).sum() - np.square(passes.combine(even)).sum()
    share = _EASY / max(float(costs.mean() * spread), _EASY)
    while True:
        converged = _newton(passes, signs, share * costs, weights, intercepts, scores)
        if share == 1:
            break
        scores = passes.scores(weights) + intercepts[:, None]
        if converged and (signs * scores).min() > 1 - _HARD:
            break
        share = min(share * _RISE, 1)
    if not converged:
        warn("The linear SVM did not converge. Normalize or standardize the vectors, or lower C.")
    return weights, intercepts


def _newton(
    passes: Passes,
    signs: np.ndarray,
    costs: np.ndarray,
    weights: np.ndarray,
    intercepts: np.ndarray,
    scores: np.ndarray,
) -> bool:
    """Improve the weights and intercepts in place, using up their `scores`. Returns whether all converged."""
    live, factor = np.arange(len(signs)), False
    for _ in range(_STEPS):
        W = weights[live]
        H, pulls, losses = _margins(scores, signs, costs)
        objective, mass = 0.5 * _dots(W, W) + losses, np.maximum(H.sum(axis=1), 1e-300)
        means, tilt = passes.combine(H) / mass[:, None], pulls.sum(axis=1)
        descent = passes.combine(pulls) - tilt[:, None] * means - W
        going = ~(_dots(descent, descent) + tilt**2 / mass <= 2 * _GAP * objective)
        if not going.all():
            live, W, H, objective, mass, means, tilt, descent, scores, signs = (
                array[going] for array in (live, W, H, objective, mass, means, tilt, descent, scores, signs)
            )
        if not len(live):
            return True

        hessian = _Hessian(passes, H, mass, means)
        step, rounds = _conjugate_gradients(hessian.times, hessian.inverse() if factor else hessian.scaling(), descent)
        factor = (factor or rounds > hessian.rounds_worth_inverting()) and hessian.fits()
        shift = tilt / mass - _dots(means, step)
        moves = passes.scores(step) + shift[:, None]
        lengths, crossed = _line_search(scores, moves, signs, costs, _dots(W, step), _dots(step, step))
        weights[live] += lengths[:, None] * step
        intercepts[live] += lengths * shift

        # Where rounding keeps the gap open, a step that gains nothing and moves no row across the margin ends it.
        going = crossed | (rounds == _GRADIENT_STEPS) | ~(_dots(descent, step) + tilt**2 / mass <= 1e-10 * objective)
        if not going.all():
            live, scores, signs = live[going], scores[going], signs[going]
    return False


class _Hessian:
    """I + Σ h (x − μ)(x − μ)ᵀ for each machine, and two preconditioners."""

    def __init__(self, passes: Passes, H: np.ndarray, mass: np.ndarray, means: np.ndarray) -> None:
        self.passes, self.H, self.mass, self.means = passes, H, mass, means

    def times(self, V: np.ndarray) -> np.ndarray:
        return V + self.passes.curve(V, self.H) - (self.mass * _dots(self.means, V))[:, None] * self.means

    def scaling(self) -> Operator:
        spread = self.passes.combine(self.H, squares=True) - self.mass[:, None] * self.means**2
        diagonal = 1 + np.maximum(spread, 0)
        return lambda V: V / diagonal

    def inverse(self) -> Operator:
        inverses = list(parallel_map(self._invert, range(len(self.H))))
        return lambda V: np.stack([inverse @ v for inverse, v in zip(inverses, V, strict=True)])

    def fits(self) -> bool:
        return self.passes.width <= _MAX_SIDE and len(self.H) * self.passes.width**2 <= _MAX_ENTRIES

    def rounds_worth_inverting(self) -> float:
        """The rounds of conjugate gradients that take about as long as `inverse`."""
        width, inside = self.passes.width, np.count_nonzero(self.H) / len(self.H)
        work = (min(inside, _SAMPLE * width) + 4 * width) * width**2
        return min(work / (10 * self.passes.entries * inside / self.passes.count + 1e5), _GRADIENT_STEPS / 4)

    def _invert(self, machine: int) -> np.ndarray:
        """The inverse, exact if few rows are inside the margin and else estimated from a sample of them."""
        h, width = self.H[machine], self.passes.width
        inside = np.flatnonzero(h)
        size = min(len(inside), max(_SAMPLE * width, 2048))
        picks = np.sort(np.random.default_rng(0).choice(inside, size, replace=False))
        matrix = np.zeros((width, width))
        for block in np.array_split(picks, 1 + size // 2048):
            rows = self.passes.X[block]
            rows = ((rows.toarray() if is_sparse(rows) else rows) - self.means[machine]) * np.sqrt(h[block, None])
            matrix += rows.T @ rows
        matrix *= len(inside) / max(size, 1)
        np.fill_diagonal(matrix, 1 + np.diagonal(matrix) * (1 + 1e-13))
        scale = np.outer(*[np.diagonal(matrix) ** -0.5] * 2)
        return np.linalg.inv(matrix * scale) * scale


def _conjugate_gradients(times: Operator, precondition: Operator, right: np.ndarray) -> tuple[np.ndarray, int]:
    """Solve one system a row, until the residual has shrunk tenfold. Also returns the rounds taken."""
    solution, residual = np.zeros(right.shape), right.copy()
    direction = precondition(residual)
    size = _dots(residual, direction)
    enough = 1e-2 * size
    for rounds in range(_GRADIENT_STEPS):
        if (size <= enough).all():
            return solution, rounds
        image = times(direction)
        length = _ratio(size, _dots(direction, image))[:, None]
        solution += length * direction
        residual -= length * image
        scaled, before = precondition(residual), size
        size = _dots(residual, scaled)
        direction = scaled + _ratio(size, before)[:, None] * direction
    return solution, _GRADIENT_STEPS


def _dots(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", A, B)


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.divide(a, b, out=np.zeros(len(a)), where=b > 0)


@compiled
def _margins(scores: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The loss's second derivative in each score, its first negated, and each machine's loss."""
    H, pulls, losses = np.empty(scores.shape), np.empty(scores.shape), np.zeros(len(scores))
    for m in range(len(scores)):
        loss = 0.0
        for i in range(len(costs)):
            slack = 1 - signs[m, i] * scores[m, i]
            h = 2 * costs[i] * (slack > 0)
            H[m, i], pulls[m, i] = h, h * slack * signs[m, i]
            loss += h * slack * slack
        losses[m] = loss / 2
    return H, pulls, losses


@compiled
def _line_search(
    scores: np.ndarray, moves: np.ndarray, signs: np.ndarray, costs: np.ndarray, along: np.ndarray, squares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move the scores by the best multiple of `moves`. Returns it, and whether a row crossed the margin.

    The slope is piecewise linear in the length, so Newton's method within a bracket finds its zero.
    """
    lengths, crossed = np.zeros(len(scores)), np.zeros(len(scores), np.bool_)
    for m in range(len(scores)):
        low, length, high = 0.0, 1.0, np.inf
        for _ in range(100):
            slope, bend = along[m] + length * squares[m], squares[m]
            for i in range(len(costs)):
                error = scores[m, i] + length * moves[m, i] - signs[m, i]
                weighted = 2 * costs[i] * moves[m, i] * (signs[m, i] * error < 0)
                slope += weighted * error
                bend += weighted * moves[m, i]
            if abs(slope) <= 1e-9 * bend * length:
                break
            low, high = (length, high) if slope < 0 else (low, length)
            length -= slope / bend
            if not low < length < high:
                length = min((low + high) / 2, 2 * low + 1)
        crossings = 0
        for i in range(len(costs)):
            before = signs[m, i] * scores[m, i] < 1
            scores[m, i] += length * moves[m, i]
            crossings += before != (signs[m, i] * scores[m, i] < 1)
        lengths[m], crossed[m] = length, crossings > 0
    return lengths, crossed
