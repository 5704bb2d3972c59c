import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import visword
from visword.pipelines.region_examples import Examples, at_working_size, label_regions
from visword.pipelines.region_vectors import region_vectors
from visword_plugins.segmenters import Potts

SMALL = {"preprocess.resize.pixels": 96 * 64, "segmenter.regions": 100}
PLAIN = {
    "task": "semantic",
    "segmenter": {"name": "slic", "regions": 24},
    "detector": {"name": "grid", "step": 4, "sizes": [8]},
    "descriptor": {"name": "color", "cells": 1},
    "coder": "identity",
    "pooler": "avg",
    "classifier": "knn",
}
CLASSES = [3, 40, 700]


def scene(seed):
    """Blue above green, with a red square, and its mask."""
    rng = np.random.default_rng(seed)
    places = np.repeat(np.arange(64)[:, None] > rng.integers(24, 40), 96, axis=1).astype(int)
    x, y = rng.integers(8, 60), rng.integers(8, 30)
    places[y : y + 24, x : x + 24] = 2
    colors = np.array([[80, 120, 220], [60, 160, 60], [200, 50, 40]])
    return (colors[places] + rng.integers(-20, 20, (64, 96, 3))).astype(np.uint8), np.array(CLASSES, np.uint16)[places]


IMAGE, MASK = scene(0)
NEW, TRUTH = scene(9)


def small(**settings):
    return visword.from_recipe("semantic", SMALL | settings)


def accuracy(model, truth=TRUTH):
    return np.mean(model.segment(NEW).labels == truth)


def save(path, pixels):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def test_class_numbers_come_back_and_survive_saving(tmp_path):
    images, masks = zip(scene(0), scene(1), strict=True)
    model = small(jobs=2).fit(images, masks).save(tmp_path / "m.vw")
    assert model.classes_.tolist() == CLASSES
    assert accuracy(model) > 0.97
    assert (model.was_trained_on(IMAGE), model.was_trained_on(NEW)) == (True, False)
    for other in (visword.load(tmp_path / "m.vw"), small(jobs=1).fit(images, masks)):
        assert np.array_equal(other.segment(NEW).labels, model.segment(NEW).labels)
    for image in (np.zeros((1, 1), np.uint8), NEW[:3, :, 0], NEW / np.float32(255), NEW.repeat(3, 0).repeat(3, 1)):
        labels = model.segment(image).labels
        assert labels.shape == image.shape[:2]
        assert np.isin(labels, CLASSES).all()


def test_a_stored_model_still_labels_a_scene():
    """Never make this model anew."""
    assert accuracy(visword.load(Path(__file__).parents[1] / "stored" / "format1-semantic.vw")) > 0.97


@pytest.mark.parametrize("side", [1, 8])
def test_one_pixel_of_each_class_is_enough_also_in_a_large_image(side):
    image, mask = (each.repeat(side, 0).repeat(side, 1) for each in (IMAGE, MASK))
    dots = np.zeros_like(mask)
    for number in CLASSES:
        inside = np.argwhere(mask == number)
        dots[tuple(inside[np.abs(inside - np.median(inside, axis=0)).sum(axis=1).argmin()])] = number
    assert np.mean(small().fit([image], [dots]).segment(IMAGE).labels == MASK) > 0.9


def test_strokes_far_from_an_edge_label_up_to_it():
    disc = np.hypot(*np.ogrid[-40:50, -40:100]) <= 20
    image, strokes = (
        np.where(disc[..., None], [220, 170, 40], [90, 80, 110]).astype(np.uint8),
        np.zeros(disc.shape, int),
    )
    strokes[39:42, 32:48], strokes[10:80, 100:103] = 1, 2
    labels = visword.from_recipe("semantic").fit([image], [strokes]).segment(image).labels
    assert np.count_nonzero((labels == 1) != disc) < 0.02 * disc.sum()


def test_a_class_that_wins_no_region_is_cut_out():
    regions, labels = label_regions(np.array([[0, 0, 0, 0, 1, 1]]), np.array([[1, 1, 2, 0, 0, 0]]))
    assert labels[regions].tolist() == [[1, 1, 2, 1, 0, 0]]


def test_shrinking_keeps_thin_strokes():
    mask = np.zeros((100, 100), np.uint16)
    mask[11], mask[50:] = 1, 2
    assert at_working_size(mask, (10, 10))[:, 3].tolist() == [0, 1, 0, 0, 0, 2, 2, 2, 2, 2]


def test_the_examples_are_bounded_and_keep_a_rare_class():
    examples = Examples(50, seed=0)
    for image in range(40):
        labels = np.array([1] * 30 + [2] * (image == 3))
        examples.add([np.column_stack([labels, np.full(len(labels), image)])], labels, image)
    assert np.bincount(examples.labels).tolist() == [0, 49, 1]
    assert np.array_equal(examples.parts[0], np.column_stack([examples.labels, examples.images]))
    assert 10 < examples.images.mean() < 30


@pytest.mark.parametrize("pooler", ["avg", "max"])
@pytest.mark.parametrize("coding", [{}, {"vocabulary": {"name": "kmeans", "words": 8}, "coder": "llc"}])
def test_pooling_all_regions_at_once_equals_pooling_each(pooler, coding):
    def vectors(pooler):
        model = visword.from_recipe(PLAIN | coding | {"pooler": pooler}).fit([IMAGE], [MASK])
        regions = np.arange(64)[:, None] // 3 * 6 + np.arange(96) // 16  # some hold no keypoint
        return region_vectors(model.fitted_._classification().lines(), IMAGE, regions)[0]

    together = vectors(pooler)
    assert np.abs(together).sum(axis=1).min() > 0
    np.testing.assert_allclose(together, vectors({"name": "pyramid", "grids": [1], "reduce": pooler}), atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"segmenter": {"name": "felzenszwalb", "min_size": 20}, "classifier": "linear_svm", "smoother": "potts"},
        {"vocabulary": {"name": "gmm", "words": 3}, "coder": "fisher", "normalize": ["power", "l2"]},
        {"vocabulary": {"name": "kmeans", "words": 6}, "coder": "vq", "kernel": "chi2", "classifier": "svm"},
        {"coder": "lattice"},
        {"pooler": {"name": "regions", "segmenter": {"regions": 4}}},
    ],
    ids=str,
)
def test_other_parts_fit_in(settings):
    assert accuracy(visword.from_recipe(PLAIN | settings).fit([IMAGE], [MASK])) > 0.75


def test_channels_may_have_their_own_size_and_kernel(tmp_path):
    settings = {"combine": "kernels", "weights": "learn", "channels.1.preprocess": [{"name": "resize", "max_side": 48}]}
    small(**settings).fit([IMAGE], [MASK]).save(tmp_path / "m.vw")
    assert accuracy(visword.load(tmp_path / "m.vw")) > 0.9


def test_fewer_descriptors_than_words():
    recipe = PLAIN | {"vocabulary": {"name": "kmeans", "words": 1000}, "coder": "vq"}
    with pytest.warns(visword.ViswordWarning, match="only 345 descriptors"):
        model = visword.from_recipe(recipe).fit([IMAGE], [MASK])
    assert np.mean(model.segment(IMAGE).labels == MASK) > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"descriptor": None}, "descriptor"),
        ({"descriptor": "orb", "project": ["pca"]}, "binary"),
        ({"coder": "vq"}, "vocabulary"),
        ({"kernel": "chi2"}, "kernel"),
        ({"tile": 64}, "whole images"),
        ({"smoother": "slic"}, "scores"),
        ({"segmenter": "potts"}, "unaided"),
        ({"examples": 50_000}, "linear"),
    ],
)
def test_parts_that_do_not_fit_are_refused_at_once(settings, message):
    with pytest.raises(visword.RecipeError, match=message):
        visword.from_recipe(PLAIN | settings)


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        ([0 * MASK], "empty"),
        ([MASK == 3], "only one class, 1"),
        ([MASK[:10]], "the mask is 96×10, but its image is 96×64"),
        ([MASK, MASK], "one for each"),
        (["absent.png"], "no such file"),
        ([np.arange(MASK.size).reshape(MASK.shape)], "limit is 255"),
    ],
)
def test_bad_masks_get_plain_messages(masks, message):
    with pytest.raises(visword.DataError, match=message):
        small().fit([IMAGE], masks)


def test_a_flat_image_teaches_nothing():
    with pytest.raises(visword.DataError, match="look the same"):
        small().fit([0 * IMAGE], [MASK])


def test_a_smoother_must_give_columns_of_the_scores():
    @dataclass(kw_only=True)
    class Wild(visword.Segmenter):
        numbered = True

        def segment(self, image, regions, scores):
            return regions

    with pytest.raises(visword.ViswordError, match="no column"):
        visword.from_recipe(PLAIN | {"smoother": Wild()}).fit([IMAGE], [MASK]).segment(NEW)


def test_a_colour_has_one_number_in_all_files(tmp_path):
    paints = {3: (255, 255, 255), 40: (0, 0, 255), 700: (255, 0, 0)}

    def painted(numbers, ground):
        picture = ground.copy()
        for number in numbers:
            picture[number == MASK] = (*paints[number], 255)[: picture.shape[2]]
        return picture

    black, clear = np.zeros_like(IMAGE), np.zeros((64, 96, 4), np.uint8)
    parts = [([3], black), ([40], black), ([3, 700], clear), (CLASSES, black), ([700], IMAGE)]
    masks = [save(tmp_path / f"{i}.png", painted(*part)) for i, part in enumerate(parts)]
    model = small().fit([IMAGE] * len(masks), masks)
    assert model.colors_ == ["#0000ff", "#ff0000", "#ffffff"]
    numbers = np.zeros(701, int)
    numbers[CLASSES] = 3, 1, 2
    for mask, (shown, _) in zip(masks, parts, strict=True):
        assert np.array_equal(model.read_mask(mask, IMAGE), numbers[MASK] * np.isin(MASK, shown))
    assert accuracy(model, numbers[TRUTH]) > 0.97


def test_potts_finds_the_least_energy():
    regions, image = np.arange(9).reshape(3, 3).repeat(4, 0).repeat(4, 1), np.zeros((12, 12), np.uint8)
    every = np.array(list(itertools.product([0, 1], repeat=9))).reshape(-1, 3, 3)
    changes = sum(np.abs(np.diff(every, axis=axis)).sum(axis=(1, 2)) for axis in (1, 2))
    for scores in np.random.default_rng(0).normal(size=(10, 9, 2)):
        energies = 0.6 * changes - scores[np.arange(9), every.reshape(-1, 9)].sum(axis=1)
        found = Potts(smoothness=0.6)(image, regions=regions, scores=scores).labels
        assert np.array_equal(found[::4, ::4], every[energies.argmin()])


def test_the_commands(cli, tmp_path):
    photos, masks, model = tmp_path / "photos", tmp_path / "masks", tmp_path / "m.vw"
    save(photos / "a.png", IMAGE), save(photos / "b.png", NEW), save(masks / "a.png", MASK)
    settings = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]
    trained = cli("train", "semantic", photos, "--truth", masks, "-o", model, "--json", *settings)
    assert json.loads(trained.out)["classes"] == CLASSES
    assert "Left out 1 image with no mask" in trained.err
    assert cli("segment", model, photos, "-o", tmp_path / "out").status == 0
    assert np.mean(visword.read_labels(tmp_path / "out" / "b.labels.png") == TRUTH) > 0.97
    for words, message in [
        (("train", "semantic", photos, "-o", model), "--truth DIR"),
        (("train", "semantic", photos / "b.png", "--truth", masks, "-o", model), "No image has a mask"),
        (("train", "spm", photos, "--truth", masks, "-o", model), "is for semantic"),
        (("segment", "semantic", photos, "-o", tmp_path / "out"), "--truth DIR"),
        (("predict", model, photos), "visword segment"),
    ]:
        result = cli(*words)
        assert (result.status > 0, message in result.err) == (True, True), result.err
