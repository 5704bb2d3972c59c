import runpy
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.neighbors import KernelDensity
from sklearn.utils.estimator_checks import check_estimator

import visword
from visword_plugins import vocabularies
from visword_plugins.density import MeanShift, Parzen, estimate_bandwidth
from visword_plugins.density.windows import WINDOWS

KERNELS = {"normal": "gaussian", "uniform": "tophat", "epanechnikov": "epanechnikov"}
FORMS = list(product(KERNELS, ["radial", "product"]))


def blobs(count, width):
    return make_blobs(count, width, centers=4, random_state=1)[0]


def test_the_worked_example():
    assert Parzen().fit([[2], [2.5], [3], [1], [6]]).density([[3]]) == pytest.approx([0.2103], abs=5e-5)


@pytest.mark.parametrize("kernel", KERNELS)
def test_radial_estimates_are_scikit_learns(kernel):
    X, places = np.split(np.random.default_rng(0).normal(size=(300, 3)), [200])
    expected = KernelDensity(kernel=KERNELS[kernel], bandwidth=1.3).fit(X).score_samples(places)
    assert np.allclose(Parzen(kernel=kernel, bandwidth=1.3).fit(X).density(places), np.exp(expected))


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_product_kernel_multiplies_its_dimensions(kernel):
    places, widths = np.random.default_rng(0).normal(size=(50, 2)), [0.8, 2]
    lines = [Parzen(kernel=kernel, bandwidth=h).fit([[0]]).density(places[:, [d]]) for d, h in enumerate(widths)]
    found = Parzen(kernel=kernel, bandwidth=widths, form="product").fit([[0, 0]]).density(places)
    assert np.allclose(found, lines[0] * lines[1])


@pytest.mark.parametrize(("kernel", "form"), FORMS)
def test_the_gradient_is_the_slope_of_the_density(kernel, form):
    X, places = np.split(np.random.default_rng(0).normal(size=(90, 3)), [60])
    model = Parzen(kernel=kernel, form=form, bandwidth=[1, 1.5, 0.7]).fit(X)
    slopes = [(model.density(places + step) - model.density(places - step)) / 2e-7 for step in 1e-7 * np.eye(3)]
    assert np.allclose(model.gradient(places), np.transpose(slopes), atol=1e-7)


def test_the_log_density_outlasts_underflow():
    assert Parzen().fit([[0]]).score([[100]]) == pytest.approx(-5000 - np.log(2 * np.pi) / 2)


@given(st.integers(1, 400), st.sampled_from([1, 2, 5, 12]), st.sampled_from(list(WINDOWS)), st.integers(0, 99))
def test_a_window_gives_the_weighted_mean(count, width, window, seed):
    rng = np.random.default_rng(seed)
    points = np.round(rng.normal(size=(count, width)) * 3 / np.sqrt(width)) / 2  # many lie on a rim
    squares = cdist(points[:40], points, "sqeuclidean")
    weights = squares <= 1 if window == "flat" else np.exp(-squares / 2)
    means, totals = WINDOWS[window](points).means(points[:40])
    assert np.allclose(totals, weights.sum(axis=1))
    assert np.allclose(means, weights @ points / totals[:, None])


@pytest.mark.parametrize(("width", "bandwidth"), [(2, 1.5), (5, 3), (64, 12), (3, None)])
@pytest.mark.parametrize("bin_seeding", [False, True])
@pytest.mark.filterwarnings("ignore:Binning data failed")
def test_the_modes_are_scikit_learns(width, bandwidth, bin_seeding):
    X = blobs(120, width)
    ours, theirs = (cls(bandwidth=bandwidth, bin_seeding=bin_seeding).fit(X) for cls in (MeanShift, cluster.MeanShift))
    assert ours.cluster_centers_.shape == theirs.cluster_centers_.shape
    assert np.allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert np.array_equal(ours.predict(X), ours.labels_)


def test_bin_seeding_loses_no_mode_in_many_dimensions():
    assert len(MeanShift(bandwidth=12, bin_seeding=True).fit(blobs(200, 64).repeat(2, axis=0)).cluster_centers_) == 4


def test_the_bandwidth_is_scikit_learns_and_never_zero():
    X = blobs(300, 4)
    assert estimate_bandwidth(X, 0.1) == pytest.approx(cluster.estimate_bandwidth(X, quantile=0.1))
    assert MeanShift().fit([[0.1]] * 9 + [[0.4]] * 8).labels_.tolist() == [0] * 9 + [1] * 8
    assert MeanShift().fit([[3, 4]]).cluster_centers_.tolist() == [[3, 4]]


@pytest.mark.parametrize(("window", "kernel"), [("flat", "epanechnikov"), ("normal", "normal")])
def test_trajectories_climb_to_where_the_gradient_vanishes(window, kernel):
    X = blobs(150, 2)
    model = MeanShift(bandwidth=1.5, window=window, tol=0 if window == "flat" else None).fit(X)
    estimate = Parzen(bandwidth=1.5, kernel=kernel).fit(X)
    for start, path in zip(X[:20], model.trajectories(X[:20]), strict=True):
        assert np.array_equal(path[0], start)
        assert np.all(np.diff(estimate.density(path)) > -1e-9)
        assert abs(estimate.gradient(path[-1:])).max() < 1e-5
    assert pdist(model.cluster_centers_).min() > 1.5


@pytest.mark.parametrize(("window", "side"), [("flat", 1), ("normal", 2)])
def test_a_point_on_a_saddle_escapes(window, side):
    X = np.array([[-side, 0]] * 5 + [[side, 0]] * 5 + [[0, 0]])
    stuck, free = (MeanShift(bandwidth=1, window=window, escape=escape).fit(X) for escape in (False, True))
    assert abs(stuck.trajectories([[0, 0]])[0][-1, 0]) < 1e-9
    assert abs(free.trajectories([[0, 0]])[0][-1, 0]) > 0.8 * side


def test_a_cluster_is_a_basin_and_not_the_nearest_mode():
    slope = 10 * np.linspace(0, 1, 400) ** 2
    X = np.concatenate([slope, np.full(30, 14)])[:, None]
    assert MeanShift(bandwidth=1, window="normal").fit(X).labels_.tolist() == [0] * 400 + [1] * 30


@pytest.mark.parametrize("width", [2, 20])
def test_units_offset_and_jobs_do_not_matter(width):
    X = blobs(300, width)
    expected = MeanShift().fit(X).labels_
    with visword.use_jobs(1):
        for moved in (X * 1e-20, X + 1e9):
            assert np.array_equal(MeanShift().fit(moved).labels_, expected)


def test_climbs_that_are_cut_short_are_reported():
    with pytest.warns(visword.ViswordWarning, match="had not stopped"):
        MeanShift(max_iter=1).fit(blobs(50, 2))


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (MeanShift(bandwidth=0), [[1]], "bandwidth: expected"),
        (MeanShift(window="round"), [[1]], "flat or normal"),
        (MeanShift(), [[np.nan]], "NaN"),
        (MeanShift(bandwidth=1, window="normal"), np.arange(10**6)[:, None], "hours"),
        (Parzen(bandwidth=[1, 2]), [[1, 2, 3]], "list of 3"),
        (Parzen(kernel="box"), [[1]], "kernel: expected"),
    ],
)
def test_mistakes_are_named(model, X, message):
    with pytest.raises(visword.ViswordError, match=message):
        model.fit(X)


@pytest.mark.parametrize("model", [MeanShift(), MeanShift(window="normal"), Parzen()], ids=repr)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks(model):
    check_estimator(model)


def test_the_vocabulary_finds_rare_clusters_too():
    X, _, centres = make_blobs([2000, 300, 100, 50], 16, cluster_std=0.3, random_state=0, return_centers=True)
    words = vocabularies.MeanShift(words=4, bandwidth=3).fit(X).words_
    assert np.allclose(words, centres, atol=0.2)


@given(st.integers(1, 40), st.integers(1, 60), st.sampled_from([None, 1e-12, 1e6]))
def test_the_vocabulary_has_as_many_words_as_asked(words, distinct, bandwidth):
    X = np.resize(np.random.default_rng(distinct).random((distinct, 12), np.float32), (80, 12))
    found = vocabularies.MeanShift(words=words, bandwidth=bandwidth).fit(X).words_
    assert found.shape == (words, 12)
    assert len(np.unique(found, axis=0)) >= min(words, distinct)


def test_the_gallery_example_draws(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path / "out.png")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "density_trajectories.py"), run_name="__main__")
    assert visword.read_image(tmp_path / "out.png").std() > 10
