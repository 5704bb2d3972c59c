from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from visword import Features, Keypoints, Traits, to_float
from visword_plugins.descriptors.sift import SIFT
from visword_plugins.detectors.dog import DoG
from visword_plugins.scale_space import ScaleSpace


def texture(height: int = 203, width: int = 261, seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    field = sum(sigma * gaussian_filter(rng.normal(size=(height, width)), sigma) for sigma in (1.5, 3, 7))
    return np.clip(128 + 70 * field, 0, 255).astype(np.uint8)


def extract(image: np.ndarray, **settings: Any) -> Features:
    return SIFT().describe(image, DoG(**settings).detect(image))


def opencv(image: np.ndarray, **settings: Any) -> Features:
    """OpenCV's result in our conventions: its points are ¼ pixel off, and its bins turn the other way."""
    points, rows = cv2.SIFT.create(**settings).detectAndCompute(image, None)
    keypoints = Keypoints.at(
        np.array([point.pt for point in points]) - 0.25,
        (image.shape[1], image.shape[0]),
        size=[6 * point.size for point in points],
        angle=np.radians([point.angle for point in points]),
        response=[point.response for point in points],
    )
    rows = rows.reshape(-1, 16, 8)[:, :, -np.arange(8)].reshape(-1, 128)
    return Features(keypoints, rows / np.linalg.norm(rows, axis=1, keepdims=True))


def frames(keypoints: Keypoints) -> np.ndarray:
    turn = 0.5 * np.column_stack([np.cos(keypoints.angle), np.sin(keypoints.angle)])
    return np.column_stack([keypoints.xy, 5 * np.log(keypoints.size), turn])


def naive_sift(image: np.ndarray, x: float, y: float, size: float, angle: float) -> np.ndarray:
    blurred = gaussian_filter(image / 255, np.sqrt((size / 12) ** 2 - 0.25), mode="mirror")
    dy, dx = (d[1:-1, 1:-1] for d in np.gradient(blurred))
    ys, xs = np.mgrid[1 : image.shape[0] - 1, 1 : image.shape[1] - 1]
    u = ((xs - x) * np.cos(angle) + (ys - y) * np.sin(angle)) / (size / 4)
    v = ((ys - y) * np.cos(angle) - (xs - x) * np.sin(angle)) / (size / 4)
    m, a = np.hypot(dx, dy) * np.exp(-(u**2 + v**2) / 8), (np.arctan2(dy, dx) - angle) * 4 / np.pi
    h = np.zeros((4, 4, 8))
    for i, j, o in np.ndindex(h.shape):
        tents = np.maximum(0, 1 - np.abs([v + 1.5 - i, u + 1.5 - j, (a - o + 4) % 8 - 4]))
        h[i, j, o] = np.sum(m * tents.prod(axis=0))
    h = np.minimum(h / np.linalg.norm(h), 0.2)
    return h.ravel() / np.linalg.norm(h)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"contrast": 0.08, "edge_ratio": 5}, {"contrastThreshold": 0.08, "edgeThreshold": 5}),
        ({"layers": 5, "sigma": 2.0}, {"nOctaveLayers": 5, "sigma": 2.0}),
        ({"layers": 1}, {"nOctaveLayers": 1}),
    ],
)
def test_features_are_those_of_opencv(ours: dict[str, Any], theirs: dict[str, Any]) -> None:
    (found, rows), (expected, expected_rows) = extract(texture(), **ours), opencv(texture(), **theirs)
    distances, nearest = KDTree(frames(found)).query(frames(expected))
    same = distances < 0.1
    assert len(found) == pytest.approx(len(expected), rel=0.05)
    assert same.mean() > 0.9
    assert np.mean(KDTree(found.xy).query(expected.xy)[0] < 0.01) > 0.98
    assert np.allclose(found.response[nearest][same], expected.response[same], rtol=0.01)
    assert np.median(np.sum(rows[nearest] * expected_rows, axis=1)) > 0.995


@pytest.mark.parametrize(
    ("x", "y", "rung", "angle"),
    [(30, 31, 0, 0), (28.3, 33.6, 2, 0.7), (31.5, 30.5, -2, np.pi / 2), (2.2, 60, 3, 4), (-3, 9, 1, -8)],
)
def test_descriptor_follows_its_formula(x: float, y: float, rung: int, angle: float) -> None:
    image, size = texture(64, 70), 12 * 1.6 * 2 ** (rung / 3)
    rows = SIFT().describe(image, Keypoints.at([x, y], (70, 64), size=size, angle=angle)).descriptors
    assert np.allclose(rows[0], naive_sift(image, x, y, size, angle), atol=5e-4)


@pytest.mark.parametrize("upsample", [True, False])
@pytest.mark.parametrize("sigma", [3, 5, 11])
def test_a_blob_is_found_at_its_centre_and_size(sigma: float, upsample: bool) -> None:
    ys, xs = np.mgrid[:128, :150]
    image = np.exp(-((xs - 70.3) ** 2 + (ys - 61.6) ** 2) / (2 * sigma**2)).astype(np.float32)
    found = DoG(upsample=upsample, upright=True, max_keypoints=1).detect(image)
    assert np.allclose(found.xy, [[70.3, 61.6]], atol=0.02 * sigma)
    # A difference of Gaussians is named after the smaller of its two.
    assert found.size[0] == pytest.approx(12 * sigma / 2 ** (1 / 6), rel=0.05)


@pytest.mark.parametrize(
    ("degrees", "scale", "tilt", "blur"),
    [(37, 1, 0, 0), (160, 0.6, 0, 0), (0, 1, 0, 1.5), (10, 1.2, 2e-3, 0)],
)
def test_warps_match_as_well_as_with_opencv(degrees: float, scale: float, tilt: float, blur: float) -> None:
    image = texture()
    warp = np.vstack([cv2.getRotationMatrix2D((130, 100), degrees, scale), [tilt, 0, 1]])
    warped = gaussian_filter(cv2.warpPerspective(image, warp, (261, 203)), blur)

    def correct_matches(a: Features, b: Features) -> int:
        nearest = np.argmax(a.descriptors @ b.descriptors.T, axis=1)
        moved = cv2.perspectiveTransform(a.keypoints.xy[None], warp)[0]
        return int(np.sum(np.linalg.norm(moved - b.keypoints.xy[nearest], axis=1) < 2))

    expected = correct_matches(opencv(image), opencv(warped))
    assert correct_matches(extract(image), extract(warped)) > 0.93 * expected > 30


def test_the_scale_space_is_reused_and_then_released(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delattr(ScaleSpace, "covering")
    assert extract(texture()).keypoints.shared is None


@pytest.mark.parametrize("shared", [None, "foreign"])
def test_keypoints_without_a_scale_space_get_nearly_the_same_rows(shared: Any) -> None:
    keypoints, rows = extract(texture())
    again = SIFT().describe(texture(), replace(keypoints, shared=shared))
    assert again.keypoints.shared is shared
    assert np.percentile(np.sum(rows * again.descriptors, axis=1), 1) > 0.98


def test_the_scale_space_of_another_image_is_not_used() -> None:
    keypoints, other = DoG().detect(texture()), texture(seed=1)
    assert np.array_equal(SIFT().describe(other, keypoints)[1], SIFT().describe(other, keypoints[:])[1])


def test_max_keypoints_keeps_the_strongest() -> None:
    every, few = DoG().detect(texture()), DoG(max_keypoints=50).detect(texture())
    assert np.array_equal(np.sort(few.response), np.sort(every.response)[-50:])


def test_upright_gives_each_blob_once() -> None:
    turned, upright = DoG().detect(texture()), DoG(upright=True).detect(texture())
    assert not upright.angle.any()
    assert len(upright) == len(np.unique(turned.xy, axis=0)) < len(turned)


def test_a_crowded_octave_loses_no_keypoints() -> None:
    image = texture(600, 300)
    assert len(DoG(contrast=0.01).detect(image)) == pytest.approx(
        len(opencv(image, contrastThreshold=0.01).keypoints), rel=0.02
    )


def test_types_and_threads_do_not_change_the_result() -> None:
    image = texture()
    keypoints, rows = extract(image)
    assert (rows.dtype, rows.shape[1], SIFT().check(Traits())) == (np.float32, 128, Traits(width=128))
    with ThreadPoolExecutor(3) as pool:
        for other in pool.map(extract, [to_float(image), np.dstack([image] * 3), np.asfortranarray(image)]):
            assert np.array_equal(other.keypoints.xy, keypoints.xy)
            assert np.array_equal(other.descriptors, rows)


@pytest.mark.parametrize("upsample", [True, False])
@pytest.mark.parametrize(
    "image",
    [*(texture(*shape) for shape in [(1, 1), (1, 300), (300, 2), (5, 90)])]
    + [np.full((60, 70), value, np.uint8) for value in (0, 77, 255)],
)
def test_tiny_thin_and_blank_images_have_no_features(image: np.ndarray, upsample: bool) -> None:
    keypoints, rows = extract(image, contrast=0, upsample=upsample)
    assert (keypoints.xy.shape, rows.shape, keypoints.image_size) == ((0, 2), (0, 128), image.shape[::-1])


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (90, 101)])
def test_flat_patches_give_zeros(shape: tuple[int, int]) -> None:
    keypoints = Keypoints.at([[0, 0]] * 4, shape[::-1], size=[4, 16, 50, 900])
    assert not SIFT().describe(np.full(shape, 0.5, np.float32), keypoints).descriptors.any()


def test_keypoints_that_cover_nothing_give_zeros() -> None:
    xy = [[-500, 20], [20, 1e30], [np.nan, 20], [20, 20], [20, 20], [20, 20], [20, 20]]
    sizes, angles = [16, 16, 16, 0, np.nan, np.inf, 16], [0, 0, 0, 0, 0, 0, np.nan]
    keypoints = Keypoints.at(xy, (50, 40), size=sizes, angle=angles)
    assert not SIFT().describe(texture(40, 50), keypoints).descriptors.any()


def test_the_limit_keeps_the_largest_responses_weighted_by_size() -> None:
    image = texture()
    every, kept = DoG(upright=True).detect(image), DoG(upright=True, max_keypoints=30, size_power=0.75).detect(image)
    expected = every[np.argsort(-every.response * every.size**0.75)[:30]]
    assert set(map(tuple, kept.xy)) == set(map(tuple, expected.xy))
    assert kept.size.mean() > DoG(upright=True, max_keypoints=30).detect(image).size.mean()
