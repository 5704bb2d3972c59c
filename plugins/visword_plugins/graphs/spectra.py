"""The first eigenvectors of a graph: Ly = λMy, with L = D − W, and M = D unless masses are given."""

from typing import Any, NamedTuple

import numpy as np

from visword import ViswordError, use_jobs
from visword_plugins.graphs.adjacency import Graph, as_graph, members
from visword_plugins.graphs.envelope import Envelope
from visword_plugins.graphs.lanczos import lanczos
from visword_plugins.graphs.lobpcg import lobpcg

#: The most numbers that the vectors may have. The solver holds about ten times as many.
MOST_NUMBERS = 10_000_000
#: The most vectors.
MOST_VECTORS = 256
# No answer is given whose residual ‖Ly − λMy‖, in the norm of M⁻¹, exceeds this share of the geometric mean
# of λ and a typical eigenvalue. The solvers stop on finer measures of their own.
_RESIDUAL = 0.1
_LANCZOS_TOLERANCE, _LOBPCG_TOLERANCE = 1e-4, 1e-2


class NotConvergedError(ViswordError):
    """The eigensolver has no answer that passes its check."""


class Spectrum(NamedTuple):
    values: np.ndarray  #: (count,) ascending, from 0
    vectors: np.ndarray  #: (nodes, count), with YᵀMY = I


def eigenvectors(affinity: Any, count: int, *, masses: np.ndarray | None = None) -> Spectrum:
    """The `count` smallest eigenvalues of a symmetric affinity matrix's graph and their vectors, or all it has.

    Each component has an eigenvalue 0, whose vector is constant on it. So the first vector of a connected graph is
    constant. Masses of 1 give the eigenvectors of L itself.
    """
    with use_jobs(None):
        return spectrum(as_graph(affinity, masses), count)


def spectrum(graph: Graph, count: int) -> Spectrum:
    """The spectra of the components, merged."""
    if not isinstance(count, int | np.integer) or count < 1:
        raise ViswordError(f"The number of eigenvectors must be a whole number from 1, not {count!r}.")
    count = min(count, graph.nodes)
    _refuse_too_many(graph, count)
    parts = members(graph.search()[1])[:count]
    found = [(0.0, nodes, graph.masses[nodes].sum() ** -0.5) for nodes in parts]
    for nodes in parts:
        if wanted := min(count - len(parts), len(nodes) - 1):
            values, vectors = connected_spectrum(graph if len(nodes) == graph.nodes else graph.part(nodes), wanted)
            found += [(value, nodes, vector) for value, vector in zip(values, vectors.T, strict=True)]
    found = sorted(found, key=lambda each: each[0])[:count]
    rows = np.zeros((count, graph.nodes))
    for row, (_, nodes, vector) in zip(rows, found, strict=True):
        row[nodes] = vector
        row *= np.sign(row[np.abs(row).argmax()])
    return Spectrum(np.array([each[0] for each in found]), rows.T)


def connected_spectrum(graph: Graph, count: int) -> Spectrum:
    """The `count` checked eigenvectors of a connected graph that follow the constant one."""
    _refuse_too_many(graph, count)
    envelope = Envelope.if_small(graph)
    found = lanczos(envelope, count, _LANCZOS_TOLERANCE) if envelope else lobpcg(graph, count, _LOBPCG_TOLERANCE)
    if found is None or not _holds(graph, *found):
        raise NotConvergedError(
            f"The eigenvectors of a graph of {graph.nodes:,} nodes did not converge. "
            "Affinities that span fewer orders of magnitude, or a smaller graph, make them easier to find."
        )
    return Spectrum(*found)


def _refuse_too_many(graph: Graph, count: int) -> None:
    if count > (most := min(MOST_VECTORS, MOST_NUMBERS // graph.nodes)):
        raise ViswordError(f"{count:,} eigenvectors are too many: a graph of {graph.nodes:,} nodes can have {most}.")


def _holds(graph: Graph, values: np.ndarray, vectors: np.ndarray) -> bool:
    """Whether the vectors have unit length, no part of the constant and small residuals."""
    residuals = graph.laplacian_times(vectors) - graph.masses[:, None] * vectors * values
    # Beside heavy edges a light node's residual is large for a tiny error, so it counts by the degree.
    errors = np.sqrt(1 / (graph.masses + graph.degrees / graph.scale) @ np.square(residuals))
    bounds = _RESIDUAL * np.sqrt((graph.scale + values) * (values + 1e-6 * graph.scale))
    lengths, means = graph.masses @ np.square(vectors), graph.masses @ vectors / np.sqrt(graph.masses.sum())
    return bool(((errors <= bounds) & (np.abs(lengths - 1) < 1e-3) & (np.abs(means) < 1e-3)).all())
