import warnings

import cv2
import numpy as np
import pytest
from scipy.stats import multivariate_normal

import visword
from visword import DataError, ViswordWarning
from visword_plugins.cutouts import band
from visword_plugins.graphs import MaxFlow
from visword_plugins.preprocessors import Mask
from visword_plugins.segmenters import GraphCut

PAPERS = {"superpixels": None, "prior": 0, "votes": 1}
COLORS = np.array([(40, 90, 160), (200, 70, 50), (60, 190, 70)])


def scene(scale=1, noise=8):
    """Two discs on a ground, and the truth: 0 for the ground, 1 and 2 for the discs."""
    truth = np.zeros((120 * scale, 160 * scale), np.uint8)
    for label, x in ((1, 45), (2, 120)):
        cv2.circle(truth, (x * scale, 60 * scale), 28 * scale, label, -1)
    pixels = COLORS[truth] + np.random.default_rng(0).normal(0, noise, (*truth.shape, 3))
    return pixels.clip(0, 255).astype(np.uint8), truth


def dots(shape, *seeds):
    scribbles = np.zeros(shape[:2], np.int32)
    for y, x, label in seeds:
        scribbles[y, x] = label
    return scribbles


@pytest.mark.parametrize("form", [np.asarray, visword.to_grey, visword.to_float])
@pytest.mark.parametrize("settings", [{}, {**PAPERS, "rounds": 100}])
def test_a_box_gives_its_object(form, settings):
    image, truth = scene(noise=2)
    assert np.mean(GraphCut(**settings)(form(image), box=(10, 25, 80, 95)).labels != (truth == 1)) < 0.001


@pytest.mark.parametrize("hint", ["box", "scribbles"])
def test_the_edge_of_a_large_image_is_exact_also_in_strips(hint, monkeypatch):
    image, truth = scene(8)
    hints = {"box": (80, 200, 640, 760), "scribbles": dots(image.shape, (480, 360, 1), (9, 9, 2), (480, 960, 2))}
    monkeypatch.setattr(band, "_CELLS", 8000)
    assert np.array_equal(GraphCut()(image, **{hint: hints[hint]}).labels, truth == 1)


def test_the_papers_settings_minimise_boykov_and_jollys_energy():
    rng = np.random.default_rng(1)
    image = rng.integers(90, 130, (12, 14, 3)).astype(np.uint8)
    image[:, 7:] += 9
    scribbles = np.zeros((12, 14), int)
    scribbles[:, :2], scribbles[:, -2:] = 1, 2
    z, seeds = image.reshape(-1, 3).astype(float), scribbles.ravel()
    models = [
        multivariate_normal(z[seeds == k].mean(0), np.cov(z[seeds == k].T, bias=True) + np.eye(3)) for k in (1, 2)
    ]
    gains = models[0].logpdf(z) - models[1].logpdf(z) + 1e6 * np.array([0, 1, -1])[seeds]
    places = np.argwhere(scribbles >= 0)
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    p, q = np.nonzero(np.triu(apart < 1.5, 1))
    squares = ((z[p] - z[q]) ** 2).sum(axis=1)
    weights = np.exp(-squares / (2 * squares[apart[p, q] == 1].mean())) / apart[p, q]
    for smoothness in (0, 0.2, 0.5, 1, 5):
        expected = MaxFlow(len(z), np.c_[p, q], smoothness * weights).cut(gains)
        cut = GraphCut(**PAPERS, rounds=1, gaussians=1, smoothness=smoothness)
        assert np.array_equal(cut(image, scribbles=scribbles).labels.ravel(), expected)


@pytest.mark.parametrize("labels", [2, 4])
@pytest.mark.parametrize("box", [None, (100, 80, 200, 160)])
def test_every_seed_holds_at_full_size(labels, box):
    image, rng = scene(2)[0], np.random.default_rng(0)
    scribbles = rng.integers(1, labels + 1, image.shape[:2]) * (rng.random(image.shape[:2]) < 0.001)
    scribbles[100, 100:102] = 1, 2
    found = GraphCut(votes=2)(image, box=box, scribbles=scribbles).labels
    assert np.array_equal(found[scribbles > 0], (scribbles % 2 if labels == 2 else scribbles)[scribbles > 0])


def test_three_labels_keep_their_numbers():
    image, truth = scene()
    found = GraphCut()(image, scribbles=dots(image.shape, (5, 5, 700), (60, 45, 1), (60, 120, 2))).labels
    assert np.array_equal(found, np.array([700, 1, 2])[truth])


def test_hints_of_one_side_and_a_box_over_the_whole_image():
    image, truth = scene()
    assert np.array_equal(GraphCut()(image, scribbles=dots(image.shape, (60, 45, 1))).labels, truth == 1)
    assert np.array_equal(GraphCut()(image, scribbles=dots(image.shape, (5, 5, 2))).labels, truth > 0)
    assert np.array_equal(GraphCut()(image, box=(0, 0, 160, 120)).labels, truth > 0)


def test_further_strokes_equal_a_fresh_cut_and_reuse_the_graph():
    image, truth = scene()
    first, second = dots(image.shape, (60, 45, 1), (5, 5, 2), (60, 120, 2)), dots(image.shape, (60, 120, 1))
    cutout = GraphCut().start(image, scribbles=first)
    before, flow = cutout.labels, cutout._voters._flow
    assert np.array_equal(cutout.add(second), truth > 0)
    assert np.array_equal(before, truth == 1)
    assert cutout._voters._flow is flow
    assert np.array_equal(cutout.labels, GraphCut()(image, scribbles=np.where(second, second, first)).labels)


def test_strokes_correct_a_box():
    image, truth = scene()
    stroke, cutout = np.zeros(truth.shape, int), GraphCut().start(image, box=(10, 25, 155, 95))
    stroke[60, 105:135] = 2
    assert np.array_equal(cutout.labels, truth > 0)
    assert np.array_equal(cutout.add(stroke), truth == 1)
    stroke[60, 95:149] = 1
    assert np.array_equal(GraphCut().start(image, box=(10, 25, 80, 95)).add(stroke), truth > 0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 2, 3), (1, 50_000), (300, 1, 3), (90, 90)])
def test_flat_thin_and_tiny_images(shape):
    image = np.full(shape, 77, np.uint8)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ViswordWarning)
        for box in ((0, 0, 1, 1), (0, 0, shape[1], shape[0])):
            assert GraphCut(votes=2)(image, box=box).labels[box[3] :].sum() == 0
        for last in (0, 2, 3):
            assert GraphCut(votes=2)(image, scribbles=dots(shape, (-1, -1, last), (0, 0, 1))).labels[0, 0] == 1
        assert GraphCut(votes=2)(image, scribbles=np.ones(shape[:2], int)).labels.all()
        assert not GraphCut(votes=2)(image, scribbles=np.full(shape[:2], 2)).labels.any()


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize("box", [(42, 22, 119, 99), (0, 0, 160, 120)])
def test_an_object_on_a_plain_ground_has_no_rim(scale, box):
    disc = np.hypot(*np.ogrid[-60 * scale : 60 * scale, -80 * scale : 80 * scale]) <= 30 * scale
    image = np.where(disc[..., None], [200, 30, 30], 255).astype(np.uint8)
    assert np.array_equal(GraphCut()(image, box=tuple(scale * side for side in box)).labels, disc)


def test_messages():
    image = scene()[0]
    for hints, words in [
        ({}, "--box"),
        ({"scribbles": dots(image.shape)}, "--box"),
        ({"box": (0, 0, 500, 10)}, "within the image"),
        ({"scribbles": np.ones((3, 3), int)}, "shape"),
        ({"scribbles": np.arange(120 * 160).reshape(120, 160)}, "at most 255 labels"),
    ]:
        with pytest.raises(DataError, match=words):
            GraphCut()(image, **hints)
    with pytest.raises(DataError, match="superpixels"):
        GraphCut(**PAPERS)(np.zeros((2000, 2000), np.uint8), box=(5, 5, 50, 50))


def test_a_margin_lets_it_mask_images_without_hints():
    image, truth = scene()
    assert np.array_equal(Mask(segmenter=GraphCut(margin=0.05)).foreground(image), truth > 0)


def test_the_recipe_on_photographs(real_data):
    folder, pipeline = real_data / "grabcut", visword.from_recipe("grabcut")
    for name in ("124084", "181079", "grave"):
        found = pipeline.segment(
            folder / "images" / f"{name}.jpg", scribbles=folder / "scribbles-sparse" / f"{name}.png"
        )
        assert visword.score_cutout(found, folder / "truth" / f"{name}.png")["iou"] > 0.9
