import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans as Reference

import visword
from visword_plugins import byte_products
from visword_plugins.coders import VQ
from visword_plugins.nearest import WordSearch
from visword_plugins.vocabularies import KMeans


@pytest.mark.parametrize("in_bytes", {False, byte_products.AVAILABLE})
@given(
    words=st.integers(1, 300),
    width=st.integers(1, 140),
    k=st.sampled_from([1, 2, 5, 40]),
    scale=st.sampled_from([1e-4, 1, 255]),
    offset=st.sampled_from([0, 30]),
)
def test_search_is_exact(in_bytes, words, width, k, scale, offset):
    rng = np.random.default_rng([words, width])
    B, X = (((rng.standard_t(2, (n, width)) + offset) * scale).astype(np.float32) for n in (words, 80))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(byte_products, "AVAILABLE", in_bytes)
        search = WordSearch(B)
    index, distance = search.nearest(X, k)
    squares = cdist(X, B, "sqeuclidean")
    expected = np.sort(squares)[:, :k]
    np.testing.assert_allclose(np.take_along_axis(squares, index, 1), expected, rtol=1e-4, atol=1e-8 * scale**2)
    np.testing.assert_allclose(distance, expected, rtol=1e-3, atol=1e-6 * scale**2)


def test_the_first_of_repeated_words_wins():
    words = np.tile(np.eye(3, dtype=np.float32), (30, 1))
    assert WordSearch(words).nearest(words[:3], 2)[0].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_kmeans_is_as_tight_as_scikit_learns():
    X = np.random.default_rng(0).normal(size=(6000, 8)).astype(np.float32)
    distortion = cdist(X, KMeans(words=30).fit(X).words_, "sqeuclidean").min(axis=1).sum()
    assert distortion < 1.01 * Reference(30, init="random", n_init=1, max_iter=20, random_state=0).fit(X).inertia_


def test_kmeans_revives_words_when_most_descriptors_are_equal():
    X = np.vstack([np.zeros((500, 4)), np.random.default_rng(0).random((20, 4))])
    assert len(np.unique(KMeans(words=10).fit(X).words_, axis=0)) == 10


def test_more_words_than_descriptors():
    with pytest.raises(visword.DataError, match=r"200 words.* 7 descriptors"):
        KMeans().fit(np.zeros((7, 2)))


def test_vq_marks_the_nearest_word():
    X = np.random.default_rng(0).random((50, 5))
    vocabulary = KMeans(words=6).fit(X)
    expected = np.eye(6)[cdist(X, vocabulary.words_).argmin(axis=1)]
    assert np.array_equal(VQ().encode(X, vocabulary).to_dense(), expected)
    assert VQ().encode(X[:0], vocabulary).to_dense().shape == (0, 6)
