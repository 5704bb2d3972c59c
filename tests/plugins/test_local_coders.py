import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from visword import ViswordError
from visword_plugins.coders import LLC, Soft
from visword_plugins.vocabularies import KMeans

CODERS = [LLC(), LLC(exact=True), LLC(refine=True), LLC(exact=True, refine=True, sigma=1e-3), Soft(), Soft(sigma=1e-30)]


def vocabulary_of(words):
    vocabulary = KMeans(words=len(words))
    vocabulary.words_ = np.asarray(words, np.float32)
    return vocabulary


def points(seed, count, width):
    return (np.random.default_rng(seed).random((count, width)) / np.sqrt(width)).astype(np.float32)


@pytest.mark.parametrize(("width", "words", "k"), [(128, 70, 5), (3, 40, 5), (21, 3, 5), (40, 90, 40), (7, 9, 1)])
def test_llc_solves_the_system_of_the_nearest_words(width, words, k):
    X, B = points(0, 37, width), points(1, words, width)
    expected = np.zeros((len(X), words))
    for x, code, distances in zip(X.astype(float), expected, cdist(X, B), strict=True):
        near = np.argsort(distances)[:k]
        C = (B[near] - x) @ (B[near] - x).T
        c = np.linalg.solve(C + 1e-4 * np.trace(C) * np.eye(len(near)), np.ones(len(near)))
        code[near] = c / c.sum()
    np.testing.assert_allclose(LLC(neighbors=k).encode(X, vocabulary_of(B)).to_dense(), expected, atol=3e-3)


@pytest.mark.parametrize(("width", "words"), [(4, 15), (20, 8)])
@pytest.mark.parametrize(("penalty", "sigma"), [(0.1, 1.0), (500, 0.2), (1, 0.2)])
def test_exact_llc_equals_a_constrained_solver(width, words, penalty, sigma):
    X, B = points(2, 3, width), points(3, words, width)
    codes = LLC(exact=True, penalty=penalty, sigma=sigma).encode(X, vocabulary_of(B)).to_dense()
    for x, code, distances in zip(X, codes, cdist(X, B), strict=True):
        d = np.exp((distances - distances.max()) / sigma)
        best = minimize(
            lambda c, x, d: np.square(x - c @ B).sum() + penalty * np.square(d * c).sum(),
            np.full(words, 1 / words),
            (x, d),
            constraints={"type": "eq", "fun": lambda c: c.sum() - 1},
            tol=1e-14,
        )
        np.testing.assert_allclose(code, best.x, atol=1e-4)


@pytest.mark.parametrize("scale", [1, 100])
def test_refinement_reconstructs_better_and_leaves_the_vocabulary_alone(scale):
    X = scale * points(4, 3000, 16)
    vocabulary = KMeans(words=20).fit(X)
    before = vocabulary.words_.copy()
    coder = LLC(refine=True).fit(X, vocabulary=vocabulary)
    plain = np.square(X - LLC().encode(X, vocabulary).to_dense() @ before).sum()
    assert np.square(X - coder.encode(X, vocabulary).to_dense() @ coder.words_).sum() < plain
    np.testing.assert_array_equal(vocabulary.words_, before)
    assert coder.learns
    assert not LLC().learns


def test_soft_weights_are_gaussian_in_the_distance():
    X, B = points(5, 30, 10), points(6, 25, 10)
    squares = cdist(X, B, "sqeuclidean")
    expected = np.exp(-squares / (2 * 0.1**2)) * (squares <= np.sort(squares)[:, 2:3])
    codes = Soft(neighbors=3, sigma=0.1).encode(X, vocabulary_of(B)).to_dense()
    np.testing.assert_allclose(codes, expected / expected.sum(axis=1, keepdims=True), atol=1e-5)


def test_the_learned_sigma_follows_the_scale():
    X, B = points(5, 30, 10), points(6, 25, 10)
    small, large = (Soft().fit(s * X, vocabulary=vocabulary_of(s * B)).sigma_ for s in (1, 100))
    assert large == pytest.approx(100 * small, rel=1e-3)


@pytest.mark.parametrize("coder", CODERS)
@pytest.mark.parametrize("B", [np.zeros((6, 5)), np.ones((1, 5)), np.repeat(points(7, 4, 5), 3, axis=0)])
def test_degenerate_input_gives_weights_that_sum_to_one(coder, B):
    vocabulary = vocabulary_of(B)
    X = np.vstack([B, np.zeros((2, 5)), 1e3 * points(8, 3, 5)]).astype(np.float32)
    coder.fit(X, vocabulary=vocabulary)
    codes = coder.encode(X, vocabulary).to_dense()
    np.testing.assert_allclose(codes.sum(axis=1), 1, atol=1e-2)
    assert isinstance(coder, LLC) or codes.min() >= 0
    assert coder.encode(X[:0], vocabulary).to_dense().shape == (0, len(B))
    with pytest.raises(ViswordError, match="5 values"):
        coder.encode(X[:, :3], vocabulary)
