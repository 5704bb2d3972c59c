from itertools import product

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_flow

from visword import ViswordError
from visword_plugins.graphs import MaxFlow, expand_labels


def scipy_flow(pairs, forward, backward, source, sink):
    n = len(source)
    tails = np.r_[pairs[:, 0], pairs[:, 1], np.full(n, n), np.arange(n)].astype(np.int32)
    heads = np.r_[pairs[:, 1], pairs[:, 0], np.arange(n), np.full(n, n + 1)].astype(np.int32)
    capacities = np.r_[forward, backward, source, sink].astype(np.int32)
    return maximum_flow(coo_array((capacities, (tails, heads)), (n + 2, n + 2)).tocsr(), n, n + 1).flow_value


@pytest.mark.parametrize("unit", [1, 0.1])
def test_flow_and_cut_equal_scipys_also_after_strokes(unit):
    rng = np.random.default_rng(0)
    for _ in range(150):
        n = int(rng.integers(1, 300))
        pairs = rng.integers(0, n, (rng.integers(0, 4 * n), 2))  # with loops and repeated edges
        if rng.random() < 0.5:  # long paths
            pairs[:, 1] = (pairs[:, 0] + rng.integers(1, 6, len(pairs))) % n
        forward, backward = rng.integers(0, 20, (2, len(pairs)))
        source, sink = rng.integers(0, 40, (2, n)) * (rng.random((2, n)) < rng.random())
        graph = MaxFlow(n, pairs, unit * forward, unit * backward)
        for _ in range(4):
            side = graph.cut(unit * source, unit * sink)
            a, b = side[pairs.T]
            expected = scipy_flow(pairs, forward, backward, source, sink)
            assert forward[a & ~b].sum() + backward[b & ~a].sum() + source[~side].sum() + sink[side].sum() == expected
            assert graph.value == pytest.approx(unit * expected, abs=1e-8)
            stroke = rng.integers(0, n, 5)
            source[stroke], sink[stroke] = rng.permutation([0, 1000])


def energy(labels, costs, pairs, weights):
    unlike = labels[..., pairs[:, 0]] != labels[..., pairs[:, 1]]
    return costs[np.arange(len(costs)), labels].sum(axis=-1) + unlike @ weights


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_no_expansion_lowers_the_energy(count):
    rng = np.random.default_rng(count)
    subsets = np.array(list(product([False, True], repeat=9)))
    for _ in range(40):
        problem = 3 * rng.random((9, count)), rng.integers(0, 9, (16, 2)), rng.random(16)
        labels = expand_labels(*problem)
        rivals = np.array([np.where(subsets, k, labels if count != 2 else 1 - k) for k in range(count)])
        assert energy(labels, *problem) == pytest.approx(energy(rivals, *problem).min())


def test_graphs_without_edges_or_nodes():
    none = np.empty((0, 2), int), np.empty(0)
    assert expand_labels(np.array([[2, 1, 3], [0, 1, 1]]), *none).tolist() == [1, 0]
    assert expand_labels(np.empty((0, 3)), *none).shape == (0,)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(
    ("pair", "weight", "cost"),
    [((0, 2), 1, 0), ((-1, 0), 1, 0), ((0, 1), -1, 0), ((0, 1), np.nan, 0), ((0, 1), 1, np.inf)],
)
def test_bad_graphs_are_refused(count, pair, weight, cost):
    with pytest.raises(ViswordError):
        expand_labels(np.full((2, count), cost), np.array([pair]), np.array([weight]))
