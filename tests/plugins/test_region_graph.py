from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from visword import renumber
from visword_plugins.region_graph import region_graph
from visword_plugins.union_find import components


@given(st.integers(0, 1000), st.integers(1, 9), st.integers(1, 9))
def test_the_graph_lists_every_boundary_once(seed, height, width):
    rng = np.random.default_rng(seed)
    labels, values = rng.integers(6, size=(height, width)), rng.random((height, width))
    along = defaultdict(list)
    for y, x in np.ndindex(height, width):
        for there in ((y + 1, x), (y, x + 1)):
            if there[0] < height and there[1] < width and labels[there] != labels[y, x]:
                along[tuple(sorted((labels[y, x], labels[there])))].append((values[y, x] + values[there]) / 2)
    graph = region_graph(labels, values)
    assert sorted(map(tuple, graph.pairs)) == sorted(along)
    assert graph.lengths.tolist() == [len(along[tuple(pair)]) for pair in graph.pairs]
    assert np.allclose(graph.means[:, 0], [np.mean(along[tuple(pair)]) for pair in graph.pairs], atol=1e-5)


@given(st.integers(0, 1000))
def test_components_are_scipys(seed):
    pairs = np.random.default_rng(seed).integers(30, size=(20, 2), dtype=np.int32)
    expected = connected_components(coo_array((np.ones(20), pairs.T), (30, 30)))[1]
    assert np.array_equal(components(30, pairs), renumber(expected))
