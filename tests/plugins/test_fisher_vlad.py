import copy
import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn import decomposition
from sklearn.mixture import GaussianMixture

from visword import Cells, DenseCodes, Keypoints, RecipeError, Traits, ViswordError, use_jobs
from visword_plugins import byte_products
from visword_plugins.coders import VLAD, VQ, Fisher
from visword_plugins.transforms import L1, L2, PCA, Position, Power, Root
from visword_plugins.vocabularies import GMM, KMeans


def blobs(seed, rows, width, count=6, apart=1.0):
    rng = np.random.default_rng(seed)
    centres, deviations = rng.normal(0, apart, (count, width)), rng.uniform(0.3, 1.5, (count, width))
    which = rng.integers(count, size=rows)
    return (centres[which] + deviations[which] * rng.normal(size=(rows, width))).astype(np.float32)


def log_densities(X, gmm):
    z = (X[:, None].astype(float) - gmm.words_) / np.sqrt(gmm.variances_)
    return z, np.log(gmm.weights_) - (z**2 + np.log(2 * np.pi * gmm.variances_)).sum(axis=2) / 2


def naive_fisher(X, gmm):
    z, logs = log_densities(X, gmm)
    q, weights = softmax(logs, axis=1)[..., None], gmm.weights_[:, None]
    return np.hstack([q * z / np.sqrt(weights), q * (z**2 - 1) / np.sqrt(2 * weights)]).reshape(len(X), -1)


def naive_vlad(X, words):
    residuals = X[:, None] - words
    nearest = np.square(residuals).sum(axis=2).argmin(axis=1)
    return (residuals * np.eye(len(words))[nearest][..., None]).reshape(len(X), -1)


def whole(codes):
    return codes.accumulate(Cells(np.zeros((len(codes), 1), np.int32), 1), "sum")


@pytest.mark.parametrize("in_bytes", {False, byte_products.AVAILABLE})
@pytest.mark.parametrize(("width", "words"), [(1, 3), (5, 1), (16, 33), (23, 7), (82, 40)])
def test_fisher_follows_its_formula(width, words, in_bytes, monkeypatch):
    monkeypatch.setattr(byte_products, "AVAILABLE", in_bytes)
    X = blobs(width, 2000, width, apart=0.3)
    X[::9] = 0  # flat patches get a narrow component of their own
    gmm = GMM(words=words, rounds=2).fit(X)
    X = np.vstack([X[:150], gmm.words_, 8 * X[:20]])
    expected = naive_fisher(X, gmm)
    peaks = abs(expected).max(axis=1, keepdims=True)
    for negligible in (0, 1e-4):
        codes = Fisher(negligible=negligible).encode(X, gmm).to_dense()
        np.testing.assert_allclose(codes / peaks, expected / peaks, atol=2e-3 + 100 * negligible)
    best = Fisher(negligible=1).encode(X, gmm).shares
    assert np.array_equal(best.word, log_densities(X, gmm)[1].argmax(axis=1))


@pytest.mark.parametrize("width", [1, 16, 21])
def test_vlad_follows_its_formula(width):
    X = blobs(0, 300, width)
    kmeans = KMeans(words=9).fit(X)
    X = X[:12]
    expected = naive_vlad(X, kmeans.words_)
    np.testing.assert_allclose(VLAD().encode(X, kmeans).to_dense(), expected, atol=1e-6)
    sums = expected.sum(axis=0).reshape(9, width)
    units = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-20)
    np.testing.assert_allclose(whole(VLAD().encode(X, kmeans)).ravel(), units.ravel(), atol=1e-5)


@pytest.mark.parametrize("coder", [Fisher(), VLAD(unit_words=False)], ids=["fisher", "vlad"])
@pytest.mark.parametrize("rows", [0, 1, 7, 200])
def test_pooling_equals_that_of_dense_codes(coder, rows):
    X = blobs(1, 300, 19, apart=0.4)
    codes = coder.encode(X[:rows], GMM(words=4, rounds=1).fit(X))
    rng = np.random.default_rng(rows)
    fine, other = rng.integers(6, size=rows), rng.integers(-1, 3, size=rows)
    cells = Cells(np.column_stack([fine // 3, 2 + fine, np.where(other < 0, -1, 8 + other)]).astype(np.int32), 12)
    dense = DenseCodes(codes.to_dense())
    for reduction in ("sum", "max"):
        for ours, theirs in ((codes, dense), (abs(codes), abs(dense))):
            expected = theirs.accumulate(cells, reduction)
            np.testing.assert_allclose(ours.accumulate(cells, reduction), expected, rtol=1e-4, atol=1e-3)


def test_scikit_learn_cannot_improve_the_mixture():
    X = blobs(2, 4000, 6, count=3, apart=2)
    gmm = GMM(words=3).fit(X)
    start = {"weights_init": gmm.weights_, "means_init": gmm.words_, "precisions_init": 1 / gmm.variances_}
    theirs = GaussianMixture(3, covariance_type="diag", random_state=0, **start).fit(X).score(X)
    assert np.logaddexp.reduce(log_densities(X, gmm)[1], axis=1).mean() > theirs - 0.01
    assert VQ().encode(X, gmm).width == 3


@pytest.mark.parametrize("scale", [2.0**-70, 2.0**70])
def test_fisher_vectors_do_not_depend_on_the_scale(scale):
    X = blobs(3, 1000, 7)
    X[:, 2], X[::4] = 3, X[0]
    vectors = [whole(Fisher().encode(rows[:50], GMM(words=5).fit(rows))) for rows in (X, X * np.float32(scale))]
    np.testing.assert_allclose(*vectors, atol=0.02)


@pytest.mark.parametrize("value", [0, 0.3])
@pytest.mark.parametrize("coder", [Fisher(), VLAD()], ids=["fisher", "vlad"])
def test_identical_descriptors_give_finite_codes(coder, value):
    X = np.full((40, 5), value, np.float32)
    gmm = GMM(words=4).fit(X)
    assert np.isfinite(whole(coder.encode(np.vstack([X, X + 1]), gmm))).all()


def test_gmm_does_not_depend_on_the_jobs_and_can_be_copied():
    X = blobs(4, 9000, 8)
    with use_jobs(1):
        one = GMM(words=5, rounds=1).fit(X)
    with use_jobs(3):
        three = GMM(words=5, rounds=1).fit(X)
    expected = whole(Fisher().encode(X, one))
    for other in (three, copy.deepcopy(one), pickle.loads(pickle.dumps(one))):
        assert np.array_equal(whole(Fisher().encode(X, other)), expected)


def test_refusals():
    with pytest.raises(RecipeError, match="gmm"):
        Fisher().check(Traits(), KMeans())
    X = blobs(0, 50, 4)
    for wrong in (lambda: Fisher().encode(X[:, :3], GMM(words=2).fit(X)), lambda: PCA().fit(X).transform(X[:, :3])):
        with pytest.raises(ViswordError, match=r"4 (values|features)"):
            wrong()


@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(("rows", "width", "kept"), [(301, 20, 5), (203, 128, 80), (400, 130, 97), (12, 3000, 5)])
def test_pca_agrees_with_scikit_learn(rows, width, kept, whiten, form):
    X = blobs(5, rows, width) * np.linspace(1, 3, width, dtype=np.float32) + 2
    X[:, 3] = 0
    ours = PCA(dimensions=kept, whiten=whiten).fit(form(X)).transform(form(X + 1))
    theirs = decomposition.PCA(kept, whiten=whiten, svd_solver="full").fit(X.astype(float)).transform(X + 1)
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=0.02)


def test_pca_keeps_to_what_the_data_has():
    X = blobs(6, 50, 3)
    assert PCA().fit(X).transform(X[:0]).shape == (0, 3)
    assert PCA().fit(X.T).transform(X.T).shape == (3, 2)
    assert not PCA(whiten=True).fit(X[:1]).transform(X).any()
    doubled = np.hstack([X, X])
    assert not PCA(whiten=True).fit(doubled).transform(blobs(7, 5, 6))[:, 3:].any()


@pytest.mark.parametrize("width", [1, 16, 19])
def test_position_is_relative_to_the_image(width):
    X, keypoints = blobs(0, 2, width), Keypoints.at([[-0.5, 4.5], [29.5, 9.5]], (40, 10))
    expected = np.hstack([X, [[-1, 0], [0.5, 1]]])
    np.testing.assert_allclose(Position(weight=2).transform(X, keypoints), expected, atol=1e-6)


@pytest.mark.parametrize("width", [1, 16, 37, 5000])
def test_norms_and_roots_at_any_width(width):
    X = blobs(8, 11, width)
    l1 = X / abs(X).sum(axis=1, keepdims=True)
    for transform, expected in (
        (L1(), l1),
        (L2(), X / np.linalg.norm(X, axis=1, keepdims=True)),
        (Root(), np.sign(X) * np.sqrt(abs(l1))),
        (Power(), np.sign(X) * np.sqrt(abs(X))),
        (Power(exponent=0.3), np.sign(X) * abs(X) ** 0.3),
    ):
        np.testing.assert_allclose(transform.transform(X), expected, rtol=1e-4)
        assert transform.transform(X[:0]).shape == (0, width)
