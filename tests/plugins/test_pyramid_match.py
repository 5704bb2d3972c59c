from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array, vstack
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from samples import histograms
from visword import Cells, SparseCodes, ViswordError
from visword_plugins.classifiers import KNN, SVM, LinearSVM
from visword_plugins.coders import Lattice
from visword_plugins.kernels import RBF, Chi2, Hellinger, Intersection, Linear


def pooled(coder, sets):
    rows = [coder.encode(X).accumulate(Cells(np.zeros((len(X), 1), np.int32), 1), "sum") for X in sets]
    return vstack(rows, format="csr")


def point_sets(seed, sizes, width=2):
    rng = np.random.default_rng(seed)
    return [rng.normal(rng.uniform(0, 4, width), rng.uniform(0.5, 2), (n, width)).astype(np.float32) for n in sizes]


def widened(X):
    rows = csr_array(X)
    return csr_array((rows.data, rows.indices.astype(np.int64) << 30, rows.indptr), (len(X), 1 << 42))


def test_the_kernel_counts_new_matches_level_by_level():
    sets = point_sets(0, [30, 50], width=3)
    coder, expected = Lattice(levels=4, shifts=2).fit(np.vstack(sets)), 0
    for offset in coder.offsets_:
        matches = [30]
        for level in range(4):
            a, b = (Counter(map(tuple, np.floor((X / coder.extent_ + offset) * 2**level))) for X in sets)
            matches.append((a & b).total())
        expected += (matches[4] + sum(2.0 ** (i - 4) * (matches[i] - matches[i + 1]) for i in range(4))) / 2
    assert Intersection()(pooled(coder, sets))[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("sizes", [[5] * 25, [100] * 25, range(5, 101, 4)])
def test_the_kernel_ranks_sets_as_optimal_matching_does(sizes):
    sets = point_sets(1, sizes)
    gram = Intersection(normalize=True)(pooled(Lattice().fit(np.vstack(sets)), sets))
    assert np.linalg.eigvalsh(gram).min() > -1e-6

    def matched(A, B):
        distances = cdist(A, B, "cityblock")
        return (1 / (1 + distances[linear_sum_assignment(distances)])).sum() / np.sqrt(len(A) * len(B))

    optimal = [matched(A, B) for A, B in combinations(sets, 2)]
    assert spearmanr(gram[np.triu_indices(len(sets), 1)], optimal).statistic > 0.8


def test_flat_empty_and_remote_sets_give_finite_matches():
    sets = [np.zeros((4, 3)), np.zeros((0, 3)), np.full((2, 3), -1e38)]
    gram = Intersection(normalize=True)(pooled(Lattice().fit(sets[0]), sets))
    np.testing.assert_allclose(np.diagonal(gram), [1, 0, 1], atol=1e-6)
    with pytest.raises(ViswordError, match="3 dimensions"):
        Lattice().fit(sets[0]).encode(np.zeros((1, 4)))


@pytest.mark.parametrize("reduction", ["sum", "max"])
def test_wide_codes_pool_as_narrow_ones(reduction):
    rng = np.random.default_rng(0)
    index, weight = np.argsort(rng.random((40, 4)))[:, :3], rng.normal(-1, 1, (40, 3))
    cells = Cells(np.column_stack([rng.integers(-1, 20, 40), np.full(40, 21)]).astype(np.int32), 23)
    wide = SparseCodes.from_table(index, weight, 1 << 30).accumulate(cells, reduction)
    narrow = SparseCodes.from_table(index, weight, 4).accumulate(cells, reduction)
    np.testing.assert_allclose(wide[:, :4].toarray(), narrow, atol=1e-5)
    with pytest.raises(ViswordError, match="outside its width"):
        SparseCodes.from_table(-index, weight, 1 << 30).accumulate(cells, reduction)


@pytest.mark.parametrize("kernel", [Linear(), Intersection(), Chi2(), Hellinger(), RBF(gamma=0.1)])
def test_kernels_take_any_width_and_any_mix_of_common_and_rare_columns(kernel):
    A, B = (np.hstack([histograms(n, n, 30, 0.6), histograms(n, n, 300, 0.01)]) for n in (70, 90))
    np.testing.assert_allclose(kernel(widened(A), widened(B)), kernel(A, B), atol=1e-4)
    np.testing.assert_allclose(kernel(widened(A)), kernel(A), atol=1e-4)
    np.testing.assert_allclose(kernel(widened(A), widened(0 * B)), kernel(A, 0 * B), atol=1e-4)


@pytest.mark.parametrize("classifier", [SVM(), KNN(), LinearSVM()])
@pytest.mark.parametrize("kernel", [Linear(), RBF()])
def test_classifiers_take_any_width(classifier, kernel):
    X, y = widened(histograms(0, 30, 50)), np.arange(30) % 3
    np.testing.assert_array_equal(classifier.with_kernel(kernel.fit(X)).fit(X, y).predict(X), y)
