"""The first eigenvectors of a large connected graph: LOBPCG (Knyazev 2001), with multigrid as its preconditioner.

A step takes the best vectors in the span of the present ones, their preconditioned residuals and their last moves.
Each graph of the multigrid starts from the eigenvectors of the next coarser one.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from visword import compiled, parallel_blocks, parallel_map
from visword_plugins.graphs.adjacency import Graph
from visword_plugins.graphs.lanczos import lanczos
from visword_plugins.graphs.multigrid import WIDTH, Multigrid, pull

#: Steps after which it gives up.
MOST_STEPS = 500
_COARSE_STEPS = 8
# Rows whose products are taken at once, within the cache.
_ROWS = 4096


def lobpcg(graph: Graph, count: int, tolerance: float) -> tuple[np.ndarray, np.ndarray] | None:
    """The `count` smallest eigenvalues after 0, each to about the share `tolerance`, and their vectors.

    None if the steps run out.
    """
    # At least one spare vector, so that the last wanted one need not be told from its successor.
    width = (count // WIDTH + 1) * WIDTH
    grid = Multigrid(graph, fewest=3 * width)
    vectors = lanczos(grid.coarsest, width, 1e-3)[1]
    for depth, level in reversed(list(enumerate(grid.levels))):
        block = _Block(level.graph, vectors[level.parents], partial(grid.solve, depth=depth))
        # Steps on the coarser graphs are cheap, and sort out which vectors come first.
        converged = block.converge(count, tolerance, grid.shift, _COARSE_STEPS if depth else MOST_STEPS)
        vectors = block.span[:, :width]
    return (np.maximum(block.values[:count], 0), vectors[:, :count].copy()) if converged else None


class _Block:
    """The columns of `span` are the vectors, their last moves, and new directions. `image` is L·span."""

    def __init__(self, graph: Graph, start: np.ndarray, solve: Callable[[np.ndarray], np.ndarray]) -> None:
        self.graph, self.width, self.solve = graph, start.shape[1], solve
        self.span, self.image = np.zeros((2, graph.nodes, 3 * self.width))
        self.span[:, : self.width], self.image[:, : self.width] = start, graph.laplacian_times(start)
        self.values = np.einsum("ij,ij->j", start, self.image[:, : self.width])

    def converge(self, count: int, tolerance: float, shift: float, steps: int) -> bool:
        """Step until the first `count` vectors are good enough, and say whether they are."""
        for step in range(steps):
            errors = np.concatenate([*parallel_map(self.search, range(0, self.width, WIDTH))])
            if not np.isfinite(errors).all() or self.values[0] < -1e3 * shift:
                return False
            # The directions are paid for, so the last ones are used too.
            close = step > 0 and bool((errors <= tolerance * (self.values + shift))[:count].all())
            if not self.improve() or close:
                return close
        return False

    def search(self, first: int) -> np.ndarray:
        """Find new directions for WIDTH vectors. Return rᵀL⁻¹r of their residuals, about their eigenvalues' errors."""
        masses, own = self.graph.masses, slice(first, first + WIDTH)
        residuals = np.empty((len(masses), WIDTH))
        _residuals(self.span, self.image, masses, self.values[own], first, residuals)
        directions = self.solve(residuals)
        directions -= masses @ directions / masses.sum()  # the solve magnifies any trace of the constant
        _store(*self.graph[:4], directions, 2 * self.width + first, self.span, self.image)
        return np.abs(np.diagonal(directions.T @ residuals))

    def improve(self) -> bool:
        """The Rayleigh-Ritz step. False if the span has collapsed."""
        width, nodes = self.width, self.graph.nodes
        products = parallel_blocks(self._products, nodes, _ROWS)
        energy, overlap, sums = (np.sum(each, axis=0) for each in zip(*products, strict=True))
        # Rounding brings the constant back in, and it would come first: lift its eigenvalue above the others.
        energy += 2 * self.values.max() / self.graph.masses.sum() * np.outer(sums, sums)
        # The columns grow dependent as they converge: keep the directions that rounding has not drowned.
        scales = 1 / np.sqrt(np.where(overlap.diagonal() > 0, overlap.diagonal(), 1))
        sizes, axes = np.linalg.eigh(overlap * scales * scales[:, None])
        basis = scales[:, None] * axes[:, sizes > 1e-10] / np.sqrt(sizes[sizes > 1e-10])
        if basis.shape[1] < width:
            return False
        values, mixtures = np.linalg.eigh(basis.T @ energy @ basis)
        self.values, mixture = values[:width], np.tile(basis @ mixtures[:, :width], 2)
        mixture[:width, width:] = 0

        def mix(rows: slice) -> None:
            for array in (self.span, self.image):
                array[rows, : 2 * width] = array[rows] @ mixture

        parallel_blocks(mix, nodes, _ROWS)
        return True

    def _products(self, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        span, masses = self.span[rows], self.graph.masses[rows]
        return span.T @ self.image[rows], span.T @ (masses[:, None] * span), masses @ span


@compiled
def _residuals(
    span: np.ndarray, image: np.ndarray, masses: np.ndarray, values: np.ndarray, first: int, residuals: np.ndarray
) -> None:
    for i in range(len(masses)):
        for column in range(WIDTH):
            residuals[i, column] = image[i, first + column] - values[column] * masses[i] * span[i, first + column]


@compiled
def _store(
    starts: np.ndarray,
    neighbors: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    directions: np.ndarray,
    first: int,
    span: np.ndarray,
    image: np.ndarray,
) -> None:
    """Put the directions and their images into the columns from `first`."""
    for i in range(len(degrees)):
        sums = pull(starts, neighbors, weights, directions, i)
        for column in range(WIDTH):
            span[i, first + column] = directions[i, column]
            image[i, first + column] = degrees[i] * directions[i, column] - sums[column]
