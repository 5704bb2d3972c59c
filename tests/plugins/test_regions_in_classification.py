"""Segmenters that give a pooler its cells, or mask the background."""

import numpy as np
import pytest

import visword
from visword import DenseCodes, Keypoints, Segmenter
from visword_plugins.poolers import Regions
from visword_plugins.preprocessors import Mask


class ByValue(Segmenter):
    def segment(self, image):
        return visword.to_uint8(image)


def nested():
    """A bright core, a dark ring and a grey frame of about equal areas."""
    return np.pad(np.pad(np.full((18, 18), 250, np.uint8), 4, constant_values=10), 3, constant_values=100)


@pytest.mark.parametrize(("order", "expected"), [("center", [0, 1, 2]), ("brightness", [1, 2, 0])])
def test_cells_come_in_their_order(order, expected):
    keypoints = Keypoints.at([[16, 16], [4, 16], [-0.5, 31.5]], (32, 32))
    pooled = Regions(segmenter=ByValue(), order=order).pool(DenseCodes(np.eye(3)), keypoints, nested())
    np.testing.assert_allclose(6 * pooled, np.vstack([np.ones(3), np.eye(3)[expected]]), rtol=1e-6)


def test_many_regions_are_grouped_by_area():
    image = np.random.default_rng(0).permutation(12).astype(np.uint8)[:, None].repeat(5, axis=1)
    cells = Regions(segmenter=ByValue(), order="top", cells=4).cell_map(image)
    np.testing.assert_array_equal(cells[:, 0], np.arange(12) // 3)


@pytest.mark.parametrize("shape", [(1, 1), (2, 70, 3), (40, 40)])
@pytest.mark.parametrize("count", [0, 1])
def test_the_length_is_fixed(shape, count):
    keypoints = Keypoints.at(np.zeros((count, 2)), shape[1::-1])
    pooled = Regions(cells=5, whole=False).pool(DenseCodes(np.ones((count, 2))), keypoints, np.zeros(shape, np.uint8))
    assert pooled.shape == (5, 2)
    assert pooled.sum() == 2 * count


def test_the_mask_blanks_the_frame_and_keeps_what_only_touches_the_border():
    image = nested()
    image[:3, 15:17] = 10
    for form, white in ((image, 255), (visword.to_float(image), 1)):
        np.testing.assert_array_equal(
            Mask(segmenter=ByValue(), fill=1).apply(form), np.where(image == 100, white, form)
        )


@pytest.mark.parametrize("shape", [(1, 1), (1, 50, 3), (60, 60, 3)])
def test_an_image_that_is_all_background_is_left_alone(shape):
    image = np.full(shape, 90, np.uint8)
    np.testing.assert_array_equal(Mask().apply(image), image)


@pytest.mark.parametrize(
    "settings",
    [
        {"pooler": "regions"},
        {"pooler": {"name": "regions", "segmenter": {"name": "felzenszwalb", "min_size": 50}, "reduce": "max"}},
        {"preprocess": ["mask"]},
        {"preprocess": [{"name": "mask", "segmenter": {"name": "slic", "regions": 40}}]},
    ],
)
def test_a_model_classifies_and_survives_saving(settings, data, tmp_path):
    model = visword.from_recipe("spm", {"vocabulary.words": 12, "preprocess": [], **settings})
    model.fit(data.paths[::2], data.labels[::2]).save(tmp_path / "model.vw")
    assert np.mean(model.predict(data.paths[1::2]) == np.array(data.labels[1::2])) > 0.9
    loaded = visword.load(tmp_path / "model.vw")
    np.testing.assert_array_equal(loaded.decision_function(data.paths), model.decision_function(data.paths))
