"""Colour spaces, the merging of regions, felzenszwalb and slic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from skimage import color, measure, segmentation

import visword
from visword import region_means, renumber
from visword_plugins.colors import to_lab, to_luv
from visword_plugins.edge_merging import merge_edges, sort_edges
from visword_plugins.merging import absorb_small, connected
from visword_plugins.segmenters import SLIC, Felzenszwalb
from visword_plugins.segmenters.felzenszwalb import pixel_graph

seeds, sides = st.integers(0, 10_000), st.integers(1, 14)


def quarters():
    truth = 2 * (np.indices((90, 120))[0] >= 37) + (np.indices((90, 120))[1] >= 71)
    colors = np.array([[200, 40, 40], [40, 160, 60], [50, 60, 200], [220, 220, 90]])
    return (colors[truth] + np.random.default_rng(0).integers(-6, 7, (90, 120, 3))).astype(np.uint8), truth


@pytest.mark.parametrize(("ours", "theirs"), [(to_lab, color.rgb2lab), (to_luv, color.rgb2luv)])
def test_colour_spaces_match_scikit_image(ours, theirs):
    image = np.random.default_rng(0).integers(256, size=(40, 37, 3), dtype=np.uint8)
    image[0] //= 20
    image[1, :2] = [[0], [255]]
    for form in (image, visword.to_float(image), image[::2, ::-1], image[..., 0]):
        np.testing.assert_allclose(ours(form), theirs(visword.to_rgb(form)), atol=0.03)
    assert not ours(visword.to_rgb(image[..., 0]))[..., 1:].any()


@given(seeds, sides, sides)
def test_connected_matches_scikit_image(seed, height, width):
    labels = np.random.default_rng(seed).integers(3, size=(height, width))
    np.testing.assert_array_equal(connected(labels), renumber(measure.label(labels + 1, connectivity=1)))


@given(seeds, sides, sides, st.integers(1, 300))
def test_absorbing_leaves_unions_that_are_whole_and_large(seed, height, width, min_size):
    rng = np.random.default_rng(seed)
    labels = connected(rng.integers(4, size=(height, width)))
    merged = absorb_small(2 * labels + 1, rng.random((height, width, 2)), min_size)
    assert np.bincount(merged.ravel()).min() >= min(min_size, labels.size)
    assert connected(merged).max() == merged.max()
    assert len(set(zip(labels.flat, merged.flat, strict=True))) == labels.max() + 1
    large = np.bincount(labels.ravel())[labels] >= min_size
    assert len(set(merged[large])) == len(set(labels[large]))


def test_the_smallest_region_goes_first_and_changes_the_mean():
    # The single 9 joins the 4s, whose mean of 5.7 is then nearer to 10 than to 0.
    values = np.array([[0, 0, 0, 0, 0, 0], [4, 4, 9, 30, 30, 30], [10, 10, 30, 30, 30, 30], [10] * 6])
    np.testing.assert_array_equal(absorb_small(connected(values), values, 4)[:, 0], [0, 1, 1, 1])


@given(seeds, st.integers(0, 500))
def test_edges_are_sorted_stably(seed, count):
    rng = np.random.default_rng(seed)
    weights = rng.choice(np.r_[0, np.inf, np.exp(rng.normal(0, 9, 50)), 1 + rng.random(50) / 1e5], count)
    weights = weights.astype(np.float32)
    np.testing.assert_array_equal(sort_edges(weights)[0], np.argsort(weights, kind="stable"))


@pytest.mark.parametrize(("scale", "min_size"), [(0.05, 1), (0.2, 1), (0.1, 15)])
def test_merging_on_the_pixel_graph_matches_scikit_image(scale, min_size):
    image = gaussian_filter(np.random.default_rng(1).random((40, 50, 3), np.float32), (1, 1, 0))
    ours = merge_edges(2000, *pixel_graph(image), scale, min_size).reshape(40, 50)
    assert ours.max() > 5
    np.testing.assert_array_equal(ours, renumber(segmentation.felzenszwalb(image, 255 * scale, 0, min_size)))


def test_components_of_a_graph_stay_apart():
    assert merge_edges(5, np.array([[0, 3], [1, 4]]), np.ones(2), 100, 5).tolist() == [0, 1, 2, 0, 1]


def test_the_recipe_finds_four_quarters():
    image, truth = quarters()
    pipeline = visword.from_recipe("felzenszwalb", {"segmenter.min_size": 8000})
    assert (pipeline.segment(image).labels == truth).mean() > 0.98


def test_felzenszwalb_refuses_a_graph_that_would_fill_the_memory():
    with pytest.raises(visword.ViswordError, match="resize"):
        Felzenszwalb().segment(np.broadcast_to(np.uint8(0), (10_000, 10_000)))


def test_superpixels_keep_to_edges_and_to_their_number():
    image, truth = quarters()
    labels = SLIC(regions=60)(image).labels
    assert 50 <= labels.max() + 1 <= 70
    np.testing.assert_array_equal(region_means(labels, truth)[0][labels, 0], truth)


def test_very_compact_superpixels_are_the_grid():
    labels = SLIC(regions=12, compactness=1e5)(quarters()[0]).labels
    np.testing.assert_array_equal(labels, np.arange(12).reshape(3, 4).repeat(30, 0).repeat(30, 1))


@pytest.mark.parametrize("segmenter", [Felzenszwalb(), Felzenszwalb(sigma=0, min_size=1), SLIC(), SLIC(regions=3)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (1, 90), (90, 1, 3), (2, 3), (41, 33, 3)])
def test_any_image_gives_connected_regions(segmenter, shape):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    for form in (image, visword.to_float(image), np.zeros_like(image)):
        labels = segmenter(form).labels
        np.testing.assert_array_equal(connected(labels), labels)
        np.testing.assert_array_equal(segmenter(form).labels, labels)


def test_a_flat_image_is_one_region():
    assert not Felzenszwalb()(np.full((50, 60, 3), 77, np.uint8)).labels.any()
