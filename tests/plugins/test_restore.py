"""Labels of a shrunk image, brought back to full size."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visword import RecipeError, from_recipe, resample, to_float
from visword_plugins.merging import connected
from visword_plugins.preprocessors import Resize

Y, X = np.indices((480, 600))
SHAPES = {
    "disc": np.hypot(Y - 231, X - 310) < 150,
    "slope": 0.37 * X + 101 < Y,
    "box": (abs(Y - 240) < 103) & (abs(X - 290) < 177),
}


def restored(truth, image, side=50):
    resize = Resize(max_side=side)
    labels = (resize.apply(truth.astype(np.float32)) > 0.5).astype(np.int32)
    return resize.restore(labels, resize.apply(image), image)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("side", [50, 83, 431])
def test_a_sharp_edge_is_found_to_the_pixel(shape, side):
    truth = SHAPES[shape]
    image = np.array([[90, 120, 60], [140, 90, 70]], np.uint8)[truth.astype(int)]
    for form in (image, to_float(image), image[..., 0]):
        np.testing.assert_array_equal(restored(truth, form, side), truth)


@pytest.mark.parametrize(("contrast", "noise", "share"), [(0, 0, 0.6), (0, 30, 0.7), (60, 20, 0.25)])
def test_boundaries_are_smooth_without_an_edge_and_in_noise(contrast, noise, share):
    truth = SHAPES["disc"]
    image = (100 + contrast * truth + np.random.default_rng(0).normal(0, noise, truth.shape)).clip(0, 255)
    labels = restored(truth, image.astype(np.uint8))
    blocks = resample(resample(truth, (40, 50)), truth.shape)
    assert (labels != truth).sum() < share * (blocks != truth).sum()
    assert connected(labels).max() == 1
    assert np.count_nonzero(np.diff(labels)) < 1.15 * np.count_nonzero(np.diff(truth))


@given(st.integers(0, 10_000), st.integers(1, 60), st.integers(1, 60), st.integers(1, 20))
def test_no_piece_is_made_or_lost(seed, height, width, side):
    rng = np.random.default_rng(seed)
    image, resize = rng.integers(256, size=(height, width, 3), dtype=np.uint8), Resize(max_side=side)
    small = resize.apply(image)
    labels = connected(rng.integers(3, size=small.shape[:2]))
    before = labels.copy()
    large = resize.restore(labels, small, image)
    assert large.shape == (height, width)
    assert len(np.unique(large)) == connected(large).max() + 1 == labels.max() + 1
    np.testing.assert_array_equal(labels, before)


def test_labels_of_an_enlarged_image_are_sampled():
    labels = np.arange(81).reshape(9, 9)
    found = Resize().restore(labels, np.zeros((9, 9), np.uint8), np.zeros((3, 3), np.uint8))
    np.testing.assert_array_equal(found, labels[1::3, 1::3])


@pytest.mark.parametrize("threshold", [0.02, 0.98])
def test_a_boundary_beside_the_blend_of_an_enlarged_image_returns_to_the_edge(threshold):
    truth, resize = SHAPES["disc"][::10, ::10], Resize(max_side=100, enlarge=True)
    image = (50 + 150 * truth).astype(np.uint8)
    labels = (resize.apply(truth.astype(np.float32)) > threshold).astype(np.int32)
    assert (resample(labels, truth.shape) != truth).any()
    np.testing.assert_array_equal(resize.restore(labels, resize.apply(image), image), truth)


def test_a_region_of_blended_colours_vanishes():
    image, resize = np.uint8([[0, 0, 0, 200, 200, 200]] * 2), Resize(max_side=60, enlarge=True)
    labels = np.tile(np.digitize(np.arange(60), [25, 35]), (20, 1))
    assert resize.restore(labels, resize.apply(image), image).tolist() == [[0, 0, 0, 2, 2, 2]] * 2


def test_a_side_is_not_ignored_beside_an_area():
    with pytest.raises(RecipeError, match="set pixels to null"):
        from_recipe("ncut", {"preprocess.resize.max_side": 100})
