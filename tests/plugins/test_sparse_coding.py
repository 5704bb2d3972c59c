import sys
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import visword
from samples import stripes
from visword_plugins import coders, vocabularies
from visword_plugins.coders import Sparse
from visword_plugins.lasso import MAX_ATOMS, Lasso
from visword_plugins.rows import unit_l2
from visword_plugins.vocabularies import Dictionary, KMeans

needs_spams = pytest.mark.skipif(find_spec("spams") is None, reason="SPAMS is not installed")
CODERS = [Sparse, pytest.param(coders.SPAMS, marks=needs_spams)]
LEARNERS = [Dictionary, pytest.param(vocabularies.SPAMS, marks=needs_spams)]


def vocabulary_of(words):
    vocabulary = KMeans(words=len(words))
    vocabulary.words_ = np.asarray(words, np.float32)
    return vocabulary


def mixtures(seed, count=2000, atoms=24, width=16):
    """Unit atoms, and unit rows that each mix three of them."""
    rng = np.random.default_rng(seed)
    B = unit_l2(rng.normal(size=(atoms, width)).astype(np.float32))
    X = np.einsum("ik,ikd->id", rng.normal(size=(count, 3)), B[rng.integers(atoms, size=(count, 3))])
    return B, unit_l2(X.astype(np.float32))


def objective(X, B, penalty=0.15, codes=None):
    C = (Lasso(B).solve(X, penalty) if codes is None else codes).to_dense().astype(float)
    return 0.5 * np.square(X - C @ B).sum(axis=1) + penalty * np.abs(C).sum(axis=1)


def assert_optimal(X, B, codes, penalty, positive):
    X, B, C = (np.asarray(M, float) for M in (X, B, codes.to_dense()))
    assert np.count_nonzero(C) == len(codes.index)
    assert not positive or C.min() >= 0
    g, lengths = (X - C @ B) @ B.T, np.linalg.norm(B, axis=1)
    slack = 2e-5 * lengths.max() * (np.linalg.norm(X, axis=1) + np.abs(C) @ lengths)[:, None]
    assert np.all((g if positive else np.abs(g)) <= penalty + slack)
    assert np.all((np.abs(g - penalty * np.sign(C)) <= slack)[C != 0])


@given(
    atoms=st.integers(1, 300),
    width=st.integers(1, 70),
    penalty=st.sampled_from([0.003, 0.15, 2]),
    scale=st.sampled_from([1e-3, 1, 255]),
    kind=st.sampled_from(["unit", "uneven", "alike", "repeated", "nearly repeated", "low rank", "integers"]),
    positive=st.booleans(),
)
def test_codes_meet_the_optimality_conditions(atoms, width, penalty, scale, kind, positive):
    rng = np.random.default_rng([atoms, width])
    B, X = (unit_l2(rng.normal(size=(n, width))) for n in (atoms, 53))
    repeated = B[rng.integers(atoms // 3 + 1, size=atoms)]
    B = {
        "unit": B,
        "uneven": B * rng.choice([0, 0.05, 1, 4], (atoms, 1)),
        "alike": np.abs(B) + 0.3,
        "repeated": repeated * rng.choice([-1, 1, 2], (atoms, 1)),
        "nearly repeated": repeated + B * rng.choice([1e-6, 1e-4, 1e-3, 1e-2], (atoms, 1)),
        "low rank": B[:, :3] @ X[: min(3, width)],
        "integers": np.rint(B * width**0.5),
    }[kind]
    X[0], X[1], X[2] = 0, B[0], B[0] + B[-1]
    B, X, penalty = (B * scale).astype(np.float32), (X * scale).astype(np.float32), penalty * scale**2
    codes = Sparse(penalty=penalty, positive=positive).encode(X, vocabulary_of(B))
    assert_optimal(X, B, codes, penalty, positive)


def test_orthonormal_atoms_give_soft_thresholding():
    X = np.random.default_rng(0).normal(size=(500, 40)).astype(np.float32)
    codes = Lasso(np.eye(40)).solve(X, 0.1)
    np.testing.assert_allclose(codes.to_dense(), np.sign(X) * np.maximum(np.abs(X) - 0.1, 0), atol=1e-5)


def test_a_code_depends_on_its_descriptor_alone():
    B, X = mixtures(0, count=200)
    X[7], X[8] = np.nan, np.inf
    lasso = Lasso(B)
    together = lasso.solve(X, 0.05).to_dense()
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(together, np.concatenate([lasso.solve(x[None], 0.05).to_dense() for x in X]))


@needs_spams
@pytest.mark.parametrize("positive", [False, True])
def test_codes_agree_with_spams(positive):
    B, X = mixtures(1, count=300, atoms=200, width=32)
    ours, theirs = (coder(positive=positive).encode(X, vocabulary_of(B)) for coder in (Sparse, coders.SPAMS))
    assert np.all(objective(X, B, codes=ours) <= objective(X, B, codes=theirs) + 1e-7)
    np.testing.assert_allclose(ours.to_dense(), theirs.to_dense(), atol=1e-3)


@pytest.mark.parametrize("coder", CODERS)
@pytest.mark.parametrize("positive", [False, True])
def test_coders_take_awkward_input(coder, positive):
    B, X = mixtures(2, count=40)
    B = np.concatenate([B[:5], B[:5], 0 * B[:1], B[5:] / 2])
    X[0], X[1] = 0, B[0]
    vocabulary, coder = vocabulary_of(B), coder(positive=positive)
    assert_optimal(X, B, coder.encode(X, vocabulary), 0.15, positive)
    assert coder.encode(X[:0], vocabulary).to_dense().shape == (0, len(B))
    assert not coder.encode(X[:1], vocabulary).to_dense().any()
    assert coder.check(visword.Traits(), vocabulary).signed != positive
    with pytest.raises(visword.ViswordError, match="16 values"):
        coder.encode(X[:, :5], vocabulary)


def test_dictionary_finds_the_atoms_behind_the_data():
    B, X = mixtures(3)
    words = Dictionary(words=32).fit(X).words_
    assert np.linalg.norm(words, axis=1).max() <= 1 + 1e-6
    assert np.abs(B @ words.T).max(axis=1).min() > 0.97


@needs_spams
def test_dictionary_reaches_the_objective_of_spams():
    _, X = mixtures(4, count=4000, atoms=60)
    ours, theirs = (learner(words=40).fit(X).words_ for learner in (Dictionary, vocabularies.SPAMS))
    assert objective(X, ours).mean() <= objective(X, theirs).mean() * 1.01  # each finds a local minimum


@pytest.mark.parametrize("learner", LEARNERS)
def test_atoms_depend_on_the_seed_and_not_on_the_jobs(learner):
    _, X = mixtures(5)

    def learn(jobs, seed):
        with visword.use_jobs(jobs):
            return learner(words=20, rounds=4, positive=True).fit(X, seed=seed).words_

    assert np.array_equal(learn(1, 0), learn(3, 0))
    assert not np.array_equal(learn(1, 0), learn(1, 1))


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("X", [np.zeros((30, 5)), np.ones((30, 5)), np.eye(30, 1), np.full((30, 5), 1e-4)])
def test_learners_take_degenerate_samples(learner, X):
    words = learner(words=8, rounds=3).fit(X).words_
    assert words.shape == (8, X.shape[1]) and np.isfinite(words).all()
    with pytest.raises(visword.DataError, match="only 30"):
        learner(words=31).fit(X)


@pytest.mark.parametrize("vocabulary", ["kmeans", "dictionary"])
def test_too_many_atoms_are_refused_with_the_recipe(vocabulary):
    with pytest.raises(visword.RecipeError, match="at most 16,384"):
        visword.from_recipe("scspm", {"vocabulary": {"name": vocabulary, "words": MAX_ATOMS + 1}})


@pytest.mark.parametrize("kind", ["coder", "vocabulary"])
def test_spams_says_how_to_install_it(kind, monkeypatch):
    monkeypatch.setitem(sys.modules, "spams", None)
    with pytest.raises(visword.RecipeError, match=r'pip install "\.\[spams\]"` in a clone'):
        visword.from_recipe("scspm", {kind: "spams"})


def test_scspm_tells_stripes_apart():
    labels = np.arange(18) % 3
    images = [stripes(label * np.pi / 3, seed) for seed, label in enumerate(labels)]
    model = visword.from_recipe("scspm", {"vocabulary.words": 16, "vocabulary.rounds": 3, "preprocess": []})
    assert list(model.fit(images[:12], labels[:12]).predict(images[12:])) == list(labels[12:])
