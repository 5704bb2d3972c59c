"""The verifier, on planted matches, warped pictures and pages of type."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import visword
from samples import mosaic
from visword import Features, Keypoints
from visword_plugins import descriptors, detectors
from visword_plugins.verifiers import RANSAC
from visword_plugins.verifiers.matching import nearest_with_ratio

TRANSFORMS = {
    "similarity": [[0.8, -0.9, 500], [0.9, 0.8, -40], [0, 0, 1]],
    "affine": [[1.2, 0.3, 20], [-0.1, 0.8, 70], [0, 0, 1]],
    "homography": [[1.1, 0.1, 10], [0.05, 1, 30], [5e-4, 2e-4, 1]],
}


def carried(H, xy):
    return cv2.perspectiveTransform(np.asarray(xy, float)[None], np.asarray(H, float))[0]


def scattered(count, seed):
    rng = np.random.default_rng(seed)
    points = Keypoints.at(rng.uniform(0, 600, (count, 2)), (600, 600), size=20, angle=rng.uniform(0, 6, count))
    return Features(points, rng.integers(0, 256, (count, 32), np.uint8))


def moved(features, H):
    points = features.keypoints
    xy, step = carried(H, points.xy), np.column_stack([np.cos(points.angle), np.sin(points.angle)])
    dx, dy = (carried(H, points.xy + step) - xy).T
    found = Keypoints.at(xy, (1200, 1200), size=points.size * np.hypot(dx, dy), angle=np.arctan2(dy, dx))
    return Features(found, features.descriptors)


def placed(features, xy):
    return Features(replace(features.keypoints, xy=np.array(xy, np.float32)), features.descriptors)


def sift(image):
    image = np.asarray(image)
    return descriptors.SIFT().describe(image, detectors.DoG().detect(image))


def orb(image):
    return descriptors.ORB().describe(np.asarray(image), detectors.ORB().detect(np.asarray(image)))


def kept(features):
    verifier = RANSAC().fit([(each, None) for each in features])
    return verifier, [verifier.keep(each) for each in features]


@given(st.integers(1, 600), st.integers(2, 30), st.sampled_from([1, 32, 61, 96]))
def test_nearest_and_ratio_follow_the_counted_bits(count, others, width):
    rng = np.random.default_rng(count)
    A, B = (rng.integers(0, 256, (n, width), np.uint8) for n in (count, others))
    distances = np.unpackbits(A[:, None] ^ B, axis=2).sum(axis=2)
    least = np.sort(distances, axis=1) + 0.04 * 8 * width
    partners, ratios = nearest_with_ratio(A, B)
    assert np.array_equal(partners, distances.argmin(axis=1))
    assert np.allclose(ratios, least[:, 0] / least[:, 1])


@pytest.mark.parametrize("model", TRANSFORMS)
def test_a_planted_transform_is_found_among_wrong_matches(model):
    query, H = scattered(300, 0), TRANSFORMS[model]
    astray = Features(scattered(200, 1).keypoints, query.descriptors[100:])
    candidate = Features.joined([moved(query.take(slice(100)), H), astray, scattered(500, 2)])
    match, back = RANSAC(model=model).verify(query, candidate), RANSAC(model=model).verify(candidate, query)
    assert match.verified and back.verified
    assert sorted(map(tuple, match.pairs)) == sorted(map(tuple, back.pairs)) == [(i, i) for i in range(100)]
    assert np.allclose(carried(match.transform, query.keypoints.xy), carried(H, query.keypoints.xy), atol=0.01)
    assert np.allclose(back.transform @ match.transform, np.eye(3))


def test_the_fit_is_no_richer_than_the_model():
    query = scattered(300, 0)
    candidate = moved(query, TRANSFORMS["homography"])
    (a, b, _), (c, d, _), last = RANSAC(model="similarity").verify(query, candidate).transform
    assert np.allclose([a, b, *last], [d, -c, 0, 0, 1])
    assert np.allclose(RANSAC(model="affine").verify(query, candidate).transform[2], [0, 0, 1])


def test_several_keypoints_at_one_place_count_once():
    features = placed(scattered(200, 0), np.repeat(scattered(5, 1).keypoints.xy, 40, axis=0))
    match = RANSAC().verify(features, features)
    assert len(match.pairs) == 5
    assert not match.verified


def test_degenerate_fits_are_refused():
    query = scattered(200, 0)
    line = placed(query, np.linspace((0, 0), (500, 300), 200))
    one_descriptor = Features(query.keypoints, query.descriptors[[0] * 200])
    assert RANSAC().verify(query, placed(query, np.full((200, 2), 50))) is None
    assert RANSAC().verify(one_descriptor, query) is None
    assert RANSAC().verify(line, line) is None
    for H in ([[-1, 0, 600], [0, 1, 0], [0, 0, 1]], np.diag([1, 0.01, 1])):
        match = RANSAC().verify(query, moved(query, H))
        assert match is None or not match.verified


@given(st.integers(0, 400), st.integers(0, 400))
def test_unrelated_features_are_not_verified(first, second):
    match = RANSAC().verify(scattered(first, first), scattered(second, 1000 + second))
    assert match is None or not match.verified


@pytest.mark.parametrize("extract", [sift, orb])
def test_a_warped_picture_is_verified_and_another_is_not(extract):
    image, H = np.asarray(mosaic(0, (320, 240))), np.array(TRANSFORMS["homography"])
    verifier, (own, warped, other) = kept(
        [extract(each) for each in (image, cv2.warpPerspective(image, H, (400, 300)), mosaic(1, (320, 240)))]
    )
    match, corners = verifier.verify(own, warped), [(0, 0), (320, 0), (320, 240), (0, 240)]
    assert own.descriptors.shape[1:] == (32,) and own.descriptors.dtype == np.uint8
    assert match.verified
    assert np.abs(carried(match.transform, corners) - carried(H, corners)).max() < 3
    assert not getattr(verifier.verify(own, other), "verified", False)


def test_a_piece_of_type_is_verified_on_its_own_page_alone():
    rng, font = np.random.default_rng(0), ImageFont.load_default(18)
    words = ["".join(rng.choice(list("etaoinshrdlu"), rng.integers(2, 8))) for _ in range(150)]
    pages = [Image.new("L", (600, 700), 240) for _ in range(3)]
    for page in pages:
        ImageDraw.Draw(page).text((10, 10), "\n".join(" ".join(rng.choice(words, 14)) for _ in range(30)), 20, font)
    verifier, (piece, *whole) = kept([sift(each) for each in [pages[0].crop((200, 300, 440, 460)), *pages]])
    match = verifier.verify(piece, whole[0])
    assert match.verified
    assert np.allclose(carried(match.transform, [(0, 0)]), [(200, 300)], atol=1)
    for pair in [(piece, whole[1]), (piece, whole[2]), whole[:2], whole[1:]]:
        assert not getattr(verifier.verify(*pair), "verified", False)


def test_descriptors_of_another_kind_are_refused():
    real = Features(scattered(9, 0).keypoints, np.ones((9, 5), np.float32))
    with pytest.raises(visword.ViswordError, match="keep"):
        RANSAC().verify(real, real)
    with pytest.raises(visword.ViswordError, match="5 columns"):
        RANSAC().fit([(scattered(9, 0), None)]).keep(real)
