import numpy as np
import pytest

import visword
from visword_plugins.graphs.pruning import rejoin
from visword_plugins.region_graph import region_graph
from visword_plugins.segmenters import SLIC, NCut, Watershed

FORMS = [
    *({"affinity": name} for name in ("gaussian", "contour", "matting")),
    *({"affinity": name, "over": Watershed(regions=60)} for name in ("gaussian", "contour", "matting", "appearance")),
    {"over": SLIC()},
]


def scene():
    truth = np.zeros((70, 100), int)
    truth[:, 62:] = 1
    truth[np.hypot(*(np.indices(truth.shape) - 32)) < 20] = 2
    colors = np.array([[30, 60, 160], [240, 220, 70], [220, 50, 40]])
    return (colors[truth] + np.random.default_rng(0).integers(-3, 4, (70, 100, 3))).astype(np.uint8), truth


@pytest.mark.parametrize("regions", [None, 3])
@pytest.mark.parametrize("form", FORMS)
def test_finds_the_shapes_and_repeats(form, regions):
    image, truth = scene()
    segmenter = NCut(regions=regions, **form)
    labels = segmenter(image).labels
    assert np.mean(labels == truth) > 0.97
    np.testing.assert_array_equal(segmenter(image).labels, labels)
    np.testing.assert_array_equal(image, scene()[0])


@pytest.mark.parametrize("regions", [None, 4])
@pytest.mark.parametrize("form", FORMS)
def test_flat_and_tiny_images(form, regions):
    segmenter, rng = NCut(regions=regions, **form), np.random.default_rng(0)
    for shape in [(1, 1), (1, 2, 3), (40, 1), (2, 30, 3), (12, 12)]:
        assert segmenter(np.full(shape, 90, np.uint8)).count == 1
        assert segmenter(rng.random(shape, np.float32)).labels.shape == shape[:2]


def test_a_nearly_flat_image_is_one_region():
    image = np.random.default_rng(0).integers(127, 129, (120, 160, 3), np.uint8)
    assert NCut()(image).count == visword.from_recipe("ncut").segment(image).count == 1


def test_pruning_joins_only_the_strong_ties():
    graph = region_graph(np.arange(4)[None])
    assert rejoin(graph, np.array([0.9, 0.01, 0.8]), np.ones(4), 0.1).tolist() == [0, 0, 1, 1]


def test_refusals():
    with pytest.raises(visword.RecipeError, match="Set over"):
        NCut(affinity="appearance")(scene()[0])
    with pytest.raises(visword.ViswordError, match="Resize the image"):
        NCut()(np.eye(1100, dtype=np.uint8))


def test_the_recipe_keeps_the_shapes():
    image, truth = scene()
    labels = visword.from_recipe("ncut").segment(image).labels
    assert sum(np.bincount(labels[truth == shape]).max() for shape in range(3)) > 0.93 * truth.size
    assert len({labels[2, 2], labels[32, 32], labels[32, 90]}) == 3


@pytest.mark.parametrize("noise", [0, 8])
@pytest.mark.parametrize("colors", [[50, 200, 120, 250], [[200, 40, 40], [40, 60, 200], [40, 180, 60], [230, 220, 60]]])
def test_the_recipe_finds_plain_quadrants_exactly(colors, noise):
    y, x = np.indices((200, 300))
    truth = (x >= 150) + 2 * (y >= 100)
    image = np.random.default_rng(0).normal(np.array(colors)[truth], noise).clip(0, 255).astype(np.uint8)
    np.testing.assert_array_equal(visword.from_recipe("ncut").segment(image).labels, truth)
