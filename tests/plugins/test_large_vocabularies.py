"""The vocabulary tree and approximate search, against brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import visword
from visword_plugins import byte_products
from visword_plugins.coders import LLC, VLAD, VQ, Soft
from visword_plugins.nearest import WordSearch
from visword_plugins.tree_growth import level_sizes, search_by_cells
from visword_plugins.vocabularies import KMajority, KMeans, Tree


def rows(count, seed=0, width=21):
    """Rows of few intrinsic dimensions, as descriptors are."""
    mixing = np.random.default_rng(0).normal(size=(6, width))
    return (np.random.default_rng(seed).normal(size=(count, 6)) @ mixing + 50).astype(np.float32)


def bits(count, seed=0):
    return np.packbits(rows(count, seed, 200) > 50, axis=1)


def true_distances(X, words):
    if X.dtype == np.uint8:
        return np.bitwise_count(X[:, None] ^ words).sum(axis=2)
    return cdist(X, words, "sqeuclidean")


class Given(visword.Vocabulary):
    """Another author's, with nothing but words."""

    def fit(self, X, y=None):
        self.words_ = X[: self.words]
        return self


@pytest.mark.parametrize(("make", "kind"), [(rows, KMeans), (bits, KMajority)])
def test_a_query_gets_several_words_nearest_first(make, kind):
    vocabulary, X, coder = kind(words=40).fit(make(400)), make(50, 1), VQ(query_words=3)
    expected = np.argsort(true_distances(X, vocabulary.words_), axis=1, kind="stable")
    assert np.array_equal(coder.encode(X, vocabulary, query=True).index, expected[:, :3].ravel())
    assert np.array_equal(coder.encode(X, vocabulary).index, expected[:, 0])
    assert np.array_equal(VQ(query_words=64).encode(X, vocabulary, query=True).index, expected.ravel())


@pytest.mark.parametrize("in_bytes", {False, byte_products.AVAILABLE})
@pytest.mark.parametrize("make", [rows, bits])
def test_with_all_branches_kept_the_search_finds_the_nearest(make, in_bytes, monkeypatch):
    monkeypatch.setattr(byte_products, "AVAILABLE", in_bytes)
    tree, X = Tree(words=700, branches=10).fit(make(5000)), make(300, 1)
    truth = true_distances(X, tree.words_)
    for search in (tree.tree(), search_by_cells(tree.words_)):
        index, distance = search.nearest(X, 4, 1024)
        np.testing.assert_allclose(distance, np.take_along_axis(truth, index, axis=1), rtol=1e-4)
        assert np.isclose(distance, np.sort(truth, axis=1)[:, :4], rtol=1e-4).mean() > 0.98


def test_recall_grows_with_the_probes():
    X = rows(1000, 1)
    for vocabulary in (Tree(words=2000).fit(rows(20_000)), Given(words=2000).fit(rows(2000))):
        exact = true_distances(X, vocabulary.words_).argmin(axis=1)
        one, three, eight = (np.mean(VQ(probes=n).encode(X, vocabulary).index == exact) for n in (1, 3, 8))
        assert 0.4 < one < three < eight and eight > 0.98


@pytest.mark.parametrize("seed", range(30))
def test_any_sample_gives_exactly_the_words_and_distinct_neighbours(seed):
    rng = np.random.default_rng(seed)
    count, distinct = rng.integers(1, 400), rng.choice([1, 3, 1000])
    X = (bits if seed % 2 else rows)(distinct, seed)[rng.integers(distinct, size=count)]
    words, k = int(rng.choice([1, count, rng.integers(1, count + 1)])), int(rng.integers(1, 40))
    before = X.copy()
    tree = Tree(words=words, branches=int(rng.integers(2, 20)), probes=int(rng.integers(1, 4))).fit(X, seed=seed)
    assert tree.words_.shape == (words, X.shape[1]) and tree.words_.dtype == X.dtype
    assert np.isfinite(tree.words_).all() and np.array_equal(X, before)
    index = np.sort(VQ(query_words=k).encode(X, tree, query=True).index.reshape(count, min(k, words)), axis=1)
    assert index.min() >= 0 and index.max() < words and (np.diff(index, axis=1) > 0).all()
    assert len(VQ().encode(X[:0], tree)) == 0


def test_results_depend_neither_on_the_jobs_nor_on_the_other_rows():
    X, found = rows(40_000), []
    for jobs in (1, 2):
        with visword.use_jobs(jobs):
            tree = Tree(words=3000, branches=16).fit(X)
            found.append((tree.words_, VQ().encode(X, tree).index))
    assert all(map(np.array_equal, *found))
    assert np.array_equal(VQ().encode(X[77:90], tree).index, found[0][1][77:90])


@pytest.mark.parametrize(
    ("make", "approximate", "exact", "margin"),
    [
        (rows, KMeans(words=1000, rounds=3, probes=4), KMeans(words=1000, rounds=3), 1.02),
        (rows, Tree(words=1000), KMeans(words=1000, rounds=3), 1.1),
        (bits, Tree(words=300), KMajority(words=300), 1.1),
    ],
)
def test_the_words_serve_about_as_well_as_those_of_exact_rounds(make, approximate, exact, margin):
    ours, best = (true_distances(make(1000, 1), v.fit(make(10_000)).words_).min(axis=1) for v in (approximate, exact))
    assert ours.mean() < margin * best.mean()


def test_many_equal_descriptors_do_not_take_the_words():
    X = np.concatenate([rows(10_000), np.zeros((10_000, 21), np.float32)])
    assert len(np.unique(Tree(words=2000).fit(X).words_.round(3), axis=0)) > 1400


@pytest.mark.parametrize("kind", [VQ, Soft, LLC, VLAD])
def test_every_coder_searches_every_vocabulary(kind):
    sample, X = rows(3000), rows(100, 1)
    for vocabulary in (Tree(words=600), KMeans(words=600, rounds=1, probes=2), Given(words=600)):
        flat = Given(words=600).fit(vocabulary.fit(sample).words_)
        exact, wide = (
            np.asarray(coder.fit(sample, **({"vocabulary": flat} if coder.learns else {})).encode(X, words))
            for coder, words in ((kind(), flat), (kind(probes=64), vocabulary))
        )
        assert np.isclose(wide, exact, atol=0.01).all(axis=1).mean() > 0.95


def test_the_search_is_exact_unless_asked():
    assert isinstance(VQ().search(KMeans(words=600, rounds=1).fit(rows(600))), WordSearch)


def test_a_model_with_a_tree_survives_saving(data, tmp_path):
    vocabulary = {"name": "tree", "words": 100, "branches": 5, "samples": 2000}
    model = visword.from_recipe("spm", {"vocabulary": vocabulary}).fit(data.paths, data.labels).save(tmp_path / "m")
    loaded = visword.load(tmp_path / "m")
    assert np.array_equal(loaded.decision_function(data.paths), model.decision_function(data.paths))


def test_large_settings_are_bounded_or_refused():
    assert level_sizes(65_536, 256) == [256, 65_536] and level_sizes(10**6, 256) == [100, 10**4, 10**6]
    assert [Tree(words=words).sample_size for words in (100, 65_536, 10**6)] == [100_000, 655_360, 3_000_000]
    with pytest.raises(visword.RecipeError, match="use tree"):
        visword.from_recipe("spm", {"vocabulary.words": 10**6})
    with pytest.raises(visword.DataError, match="too large"), np.errstate(all="ignore"):
        Tree(words=5).fit(rows(50) * 1e25)
    with pytest.raises(visword.ViswordError, match="packed bits"):
        VQ().encode(rows(5, width=25), Tree(words=5).fit(bits(50)))
