"""harris, orb and mser, the ORB descriptor, and words of packed bits."""

import cv2
import numpy as np
import pytest

import visword
from samples import stripes
from visword import Keypoints, RecipeError, Traits, ViswordError, to_float
from visword_plugins import descriptors
from visword_plugins.coders import VQ
from visword_plugins.detectors import MSER, ORB, Harris
from visword_plugins.hamming import HammingSearch
from visword_plugins.vocabularies import KMajority

DETECTORS = [Harris(), ORB(), MSER()]


def blobs(side=160):
    smooth = cv2.GaussianBlur(np.random.default_rng(0).random((side, side)), (0, 0), 3)
    return cv2.normalize(smooth, None, -100, 355, cv2.NORM_MINMAX).clip(0, 255).astype(np.uint8)


def hamming(A, B):
    return np.unpackbits(A[:, None] ^ B, axis=2).sum(axis=2)


def test_harris_finds_corners_that_point_inwards_and_no_edges():
    image = np.zeros((60, 60), np.uint8)
    image[20:] = 200
    assert not len(Harris().detect(image))
    image[40:] = image[:, :20] = image[:, 40:] = 0
    found = Harris().detect(image)
    assert sorted(found.xy.tolist()) == [[20, 20], [20, 39], [39, 20], [39, 39]]
    np.testing.assert_allclose(found.angle, np.arctan2(*(29.5 - found.xy).T[::-1]) % (2 * np.pi), atol=0.01)


def test_mser_gives_a_regions_centre_size_and_axis():
    image = cv2.ellipse(np.zeros((90, 120), np.uint8), (70, 40), (20, 8), 30, 0, 360, 200, -1)
    found = MSER(max_area=2000, magnify=1).detect(cv2.GaussianBlur(image, (0, 0), 1))
    assert len(found) and np.abs(found.xy - (70, 40)).max() < 0.5
    np.testing.assert_allclose(found.size, np.sqrt(np.pi * 160), rtol=0.3)
    np.testing.assert_allclose(found.angle % np.pi, np.radians(30), atol=0.05)


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("exposure", [1, 0.002])
def test_features_match_in_a_turned_and_dim_copy(detector, exposure):
    image, turn = blobs(), cv2.getRotationMatrix2D((80, 80), 50, 1)
    turned = to_float(cv2.warpAffine(image, turn, image.shape, borderMode=cv2.BORDER_REFLECT)) * exposure
    (a, A), (b, B) = (descriptors.ORB().describe(i, detector.detect(i)) for i in (image, turned))
    central = np.linalg.norm(a.xy - 80, axis=1) < 55
    errors = np.linalg.norm(a.xy @ turn[:, :2].T + turn[:, 2] - b.xy[hamming(A, B).argmin(axis=1)], axis=1)
    assert central.sum() > 10 and np.mean(errors[central] < 3) > 0.5


def test_orb_rows_are_opencvs_and_follow_the_size():
    image, orb = blobs(), descriptors.ORB()
    points, expected = cv2.ORB.create(nlevels=1).detectAndCompute(image, None)
    keypoints = Keypoints.at([p.pt for p in points], image.shape, size=31, angle=np.radians([p.angle for p in points]))
    assert np.diagonal(hamming(orb.describe(image, keypoints).descriptors, expected)).mean() < 0.1
    larger = cv2.resize(image, None, fx=3, fy=3)
    assert (
        np.diagonal(hamming(orb.describe(larger, keypoints.rescaled(larger.shape)).descriptors, expected)).mean() < 25
    )


@pytest.mark.parametrize("shape", [(1, 1), (2, 90), (3, 3), (90, 5, 3), (33, 33), (50, 60, 3)])
def test_tiny_and_blank_images(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for detector in DETECTORS:
        assert not len(detector.detect(np.full(shape, 9, np.uint8))) + len(detector.detect(np.zeros(shape, np.float32)))
        found = detector.detect(noise)
        assert descriptors.ORB().describe(noise, found).descriptors.shape == (len(found), 32)
    odd = Keypoints.at([(-50, 0), (0, 0), (500, 3)], shape[1::-1], size=[0, 5000, 31], angle=-1)
    assert descriptors.ORB().describe(noise, odd).descriptors.shape == (3, 32)


@pytest.mark.parametrize(("rows", "words", "width"), [(0, 3, 32), (50, 1, 32), (70, 37, 1), (70, 130, 61)])
def test_hamming_search_is_exact(rows, words, width):
    X, B = np.split(np.random.default_rng(0).integers(0, 256, (rows + words, width), np.uint8), [rows])
    index, distance = HammingSearch(B).nearest(X)
    np.testing.assert_array_equal(index[:, 0], hamming(X, B).argmin(axis=1))
    np.testing.assert_array_equal(distance[:, 0], hamming(X, B).min(axis=1))
    with pytest.raises(ViswordError, match="packed bits"):
        HammingSearch(B).nearest(X.astype(np.float32))


def test_kmajority_ends_on_the_majority_of_each_cluster():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 256, (5, 32), np.uint8).repeat(200, axis=0) ^ np.packbits(rng.random((1000, 256)) < 0.1, axis=1)
    vocabulary = KMajority(words=5, rounds=100).fit(X)
    for word, members in zip(vocabulary.words_, VQ().encode(X, vocabulary).to_dense().T, strict=True):
        assert (np.abs(np.unpackbits(X[members > 0], axis=1).mean(axis=0) - np.unpackbits(word)) <= 0.5).all()
    assert KMajority(words=4).fit(np.ones((9, 32), np.uint8)).words_.shape == (4, 32)
    with pytest.raises(RecipeError, match="binary"):
        KMajority().check(Traits(width=128))


def test_a_binary_pipeline_survives_saving(tmp_path):
    images, labels = [stripes(i % 2 * 1.5, i) for i in range(12)], np.arange(12) % 2
    settings = {"descriptor": "orb", "vocabulary": {"name": "kmajority", "words": 16}, "preprocess": []}
    visword.from_recipe("spm", settings).fit(images[:8], labels[:8]).save(tmp_path / "model.vw")
    assert list(visword.load(tmp_path / "model.vw").predict(images[8:])) == list(labels[8:])
