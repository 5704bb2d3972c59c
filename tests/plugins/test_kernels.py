import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import visword
from samples import histograms

FORMULAS = {
    "linear": lambda a, b: (a * b).sum(-1),
    "intersection": lambda a, b: np.minimum(a, b).sum(-1),
    "chi2": lambda a, b: (2 * a * b / np.where(a + b > 0, a + b, 1)).sum(-1),
    "hellinger": lambda a, b: np.sqrt(a * b).sum(-1),
    "rbf": lambda a, b: np.exp(-0.1 * ((a - b) ** 2).sum(-1)),
}


def make(name, **values):
    return visword.component("kernel", name, **values, **({"gamma": 0.1} if name == "rbf" else {}))


@pytest.mark.parametrize("name", FORMULAS)
@given(
    shape=st.tuples(st.integers(1, 140), st.integers(1, 140), st.integers(1, 150)),
    forms=st.tuples(*[st.sampled_from([np.asarray, csr_array])] * 2),
    normalize=st.booleans(),
)
def test_gram_equals_the_formula(name, shape, forms, normalize):
    A, B, k = histograms(0, shape[0], shape[2]), histograms(1, *shape[1:]), FORMULAS[name]
    expected = k(A[:, None], B)
    if normalize:
        expected /= np.maximum(np.sqrt(np.outer(k(A, A), k(B, B))), 1e-20)
    np.testing.assert_allclose(make(name, normalize=normalize)(forms[0](A), forms[1](B)), expected, 1e-4, 1e-5)


@pytest.mark.parametrize("name", FORMULAS)
def test_a_symmetric_gram_of_many_blocks(name):
    A = histograms(0, 700, 20)
    np.testing.assert_allclose(make(name)(A), FORMULAS[name](A[:, None], A), 1e-4, 1e-5)


@pytest.mark.parametrize("name", ["intersection", "chi2", "hellinger"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_signed_vectors_are_refused_and_soft_counts_match_by_sign(name, form):
    with pytest.raises(visword.RecipeError, match="negative"):
        make(name).check(visword.Traits(signed=True))
    A = histograms(0, 20, 30) - 0.2 * histograms(1, 20, 30)
    parts = np.maximum(np.hstack([A, -A]), 0)
    np.testing.assert_allclose(make(name)(form(A)), FORMULAS[name](parts[:, None], parts), 1e-4, 1e-5)


def test_rbf_takes_its_width_from_the_training_vectors():
    A = histograms(0, 30, 9)
    assert visword.component("kernel", "rbf").fit(A).gamma_ == pytest.approx(1 / ((A[:, None] - A) ** 2).sum(-1).mean())
