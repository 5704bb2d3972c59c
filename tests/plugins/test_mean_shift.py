import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

import visword
from visword_plugins.colors import to_luv
from visword_plugins.density import mean_shift_filter
from visword_plugins.region_graph import region_graph
from visword_plugins.segmenters import MeanShift


def naive_filter(image, spatial, colour):
    places = np.indices(image.shape[:2]).reshape(2, -1).T / spatial
    points = np.hstack([places, to_luv(image).reshape(-1, 3) / colour])
    modes = []
    for point in points:
        for _ in range(100):
            squares = np.square(points - point)
            inside = np.maximum(squares[:, :2].sum(axis=1), squares[:, 2:].sum(axis=1)) < 1 - 1e-9
            previous, point = point, points[inside].mean(axis=0)
            if np.square(point - previous).sum() < 0.01:
                break
        modes.append(point[2:] * colour)
    return np.reshape(modes, (*image.shape[:2], 3))


def quadrants(shape, noise, seed=0):
    truth = 2 * (np.arange(shape[0])[:, None] > shape[0] // 2) + (np.arange(shape[1]) > shape[1] // 3)
    colours = np.array([[200, 60, 60], [60, 200, 60], [50, 50, 160], [235, 235, 235]])
    noisy = colours[truth] + np.random.default_rng(seed).normal(0, noise, (*shape, 3))
    return noisy.clip(0, 255).astype(np.uint8), truth


@pytest.mark.parametrize(("spatial", "colour"), [(7, 6.5), (2.5, 12), (10, 8)])
@pytest.mark.parametrize("grey", [False, True])
def test_the_filter_follows_the_formula(spatial, colour, grey):
    image = quadrants((19, 26), 8)[0][..., 0 if grey else slice(None)]
    expected = naive_filter(image, spatial, colour)[..., 0 if grey else slice(None)]
    found = mean_shift_filter(image, spatial, colour)
    assert found.shape == image.shape
    assert np.mean(abs(found - expected) < 1e-2) > 0.99  # rounding decides about a pixel on a window's rim


def test_edisons_colours_skip_the_gamma_and_stretch_highlights():
    levels = np.array([[0.18, 1]], np.float32)
    found = mean_shift_filter(levels, edison_colors=True)
    assert np.allclose(found, [[116 * 0.18 ** (1 / 3) - 16, 120]], atol=0.01)


@pytest.mark.parametrize("convert", [np.asarray, visword.to_float, visword.to_grey])
def test_noisy_patches_are_recovered_whatever_the_jobs(convert):
    image, truth = quadrants((60, 80), 3)
    for jobs in (1, 2):
        with visword.use_jobs(jobs):
            assert np.array_equal(MeanShift()(convert(image)).labels, truth)


def test_fusion_leaves_no_touching_regions_of_like_colour():
    image, segmenter = quadrants((40, 50), 12)[0], MeanShift()
    labels = segmenter(image).labels
    means, pairs = visword.region_means(labels, segmenter.filter(image))[0], region_graph(labels).pairs
    assert np.linalg.norm(means[pairs[:, 0]] - means[pairs[:, 1]], axis=1).min() > 6.5 / 2 - 1e-3
    assert MeanShift(min_size=0)(image).labels.max() < MeanShift(min_size=0, fusion=0.1)(image).labels.max()


def test_weak_boundaries_go_first():
    image = np.tile(np.array([40, 60, 220], np.uint8).repeat(30), (40, 1))
    rows = [MeanShift(min_strength=least)(image).labels[0, 15::30].tolist() for least in (0, 3, 100)]
    assert rows == [[0, 1, 2], [0, 0, 1], [0, 0, 0]]


@given(st.integers(1, 30), st.integers(1, 30), st.floats(0.1, 20), st.integers(0, 60), st.sampled_from([0, 3]))
def test_regions_are_connected_and_large_enough(height, width, radius, min_size, min_strength):
    image = quadrants((height, width), 20)[0]
    labels = MeanShift(spatial_radius=radius, min_size=min_size, min_strength=min_strength)(image).labels
    assert np.bincount(labels.ravel()).min() >= min(min_size, labels.size)
    assert label(labels + 1, connectivity=1).max() == labels.max() + 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 40, 3), (50, 60, 3)])
def test_a_flat_image_is_one_region(shape):
    assert not MeanShift(min_size=0, min_strength=3)(np.full(shape, 77, np.uint8)).labels.any()


def test_the_filter_refuses_what_it_cannot_do():
    with pytest.raises(visword.ViswordError, match="spatial_radius"):
        mean_shift_filter(np.zeros((5, 5), np.uint8), 1e6)
    for image in (np.zeros((5, 5, 2)), np.full((5, 5), np.nan)):
        with pytest.raises(visword.ViswordError, match="grey or RGB"):
            mean_shift_filter(image)


def test_the_recipe_finds_the_same_regions_at_any_size():
    for shape in ((90, 120), (600, 800)):
        image, truth = quadrants(shape, 2)
        assert np.mean(visword.from_recipe("mean-shift").segment(image).labels == truth) > 0.98
