"""color, hog, lbp and spectrum against their formulas, and the identity coder."""

import cv2
import numpy as np
import pytest
from skimage.color import rgb2lab
from skimage.feature import local_binary_pattern

from visword import Keypoints, Traits, to_float
from visword_plugins import boxes
from visword_plugins.coders import Identity
from visword_plugins.descriptors import HOG, LBP, Color, Spectrum
from visword_plugins.detectors import Grid

DESCRIPTORS = [Color(), Color(cells=1, brightness=0.4), HOG(), LBP(), LBP(radii=[1.5, 9], smoothing=0.4), Spectrum()]


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def scattered(image, count=30):
    """Keypoints of any size, some of them outside the image."""
    rng, extent = np.random.default_rng(1), np.array(image.shape[1::-1])
    return Keypoints.at(rng.uniform(-10, extent + 10, (count, 2)), tuple(extent), size=2 ** rng.uniform(-1, 7, count))


def cells_of(values, keypoints, cells):
    """For each keypoint and cell, the values of its pixels."""
    for centre, size in zip(keypoints.xy, keypoints.size, strict=True):
        edges = np.floor(centre[:, None] + max(size, cells) * np.linspace(-0.5, 0.5, cells + 1) + 1 + 1e-6)
        xs, ys = edges.astype(int).clip(0)
        boxes = [values[ys[v] : ys[v + 1], xs[u] : xs[u + 1]] for v in range(cells) for u in range(cells)]
        yield [box.reshape(-1, values.shape[2]) if box.size else np.zeros((1, values.shape[2])) for box in boxes]


@pytest.mark.parametrize("image", [noise(40, 50, 3), noise(40, 50) / 100, (255 * noise(40, 50, 3)).astype(np.uint8)])
@pytest.mark.parametrize("most_values", [1 << 22, 2000])
def test_color_is_the_mean_and_deviation_of_lab(image, most_values, monkeypatch):
    monkeypatch.setattr(boxes, "_MOST_VALUES", most_values)
    lab = rgb2lab(image if image.ndim == 3 else np.dstack([image] * 3)) / 100
    for keypoints in (scattered(image), Grid(step=5, sizes=[12, 16]).detect(image)):
        expected = [np.ravel([(c.mean(0), c.std(0)) for c in cells]) for cells in cells_of(lab, keypoints, 3)]
        np.testing.assert_allclose(Color(cells=3).describe(image, keypoints).descriptors, expected, atol=2e-4)


@pytest.mark.parametrize("signed", [False, True])
def test_hog_follows_its_formula(signed):
    image = noise(40, 50)
    falling, rising = image[1:, 1:] - image[:-1, :-1], image[:-1, 1:] - image[1:, :-1]
    gradient = np.pad((falling + rising + 1j * (falling - rising)) / 2, (0, 1))[..., None]
    apart = (np.angle(gradient) * 7 / (2 * np.pi if signed else np.pi) - np.arange(7) + 3.5) % 7 - 3.5
    votes, keypoints = np.abs(gradient) * np.maximum(1 - np.abs(apart), 0), scattered(image)
    rows = HOG(cells=2, orientations=7, signed=signed, contrast=0).describe(image, keypoints).descriptors
    for row, cells in zip(rows, cells_of(votes, keypoints, 2), strict=True):
        block = np.ravel([cell.mean(0) for cell in cells])
        block = np.minimum(block, 0.2 * np.linalg.norm(block))
        np.testing.assert_allclose(row, block / max(np.linalg.norm(block), 1e-9), atol=1e-3)


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")
@pytest.mark.parametrize("radius", [1, 2.4])
def test_lbp_counts_the_patterns_of_scikit_image(radius):
    image = noise(30, 41)
    # scikit-image goes round the circle the other way.
    patterns = local_binary_pattern(np.pad(image, 4, "reflect")[::-1], 8, radius)[::-1][4:-4, 4:-4].astype(int)
    for keypoints in (scattered(image), Grid(step=3).detect(image)):
        expected = [cells[0].mean(0) for cells in cells_of(np.eye(256)[patterns], keypoints, 1)]
        rows = LBP(radii=[radius], patterns="all").describe(image, keypoints).descriptors
        np.testing.assert_allclose(rows, expected, atol=1e-6)


def test_lbp_has_the_known_numbers_of_bins():
    for patterns, bins in {"all": 256, "uniform": 59, "invariant": 30, "invariant_uniform": 10}.items():
        assert LBP(radii=[1], patterns=patterns).check(Traits()).width == bins


def test_spectrum_follows_its_formula():
    patch = cv2.GaussianBlur(noise(32, 32), (0, 0), 1.2).astype(float)
    window = np.cos(np.pi / 2 * np.minimum(np.hypot(*(np.indices((32, 32)) - 15.5)) / 16.5, 1)) ** 2
    power = np.abs(np.fft.fft2(window * (patch - np.average(patch, weights=window)))) ** 2
    u, v = np.meshgrid(*[np.fft.fftfreq(32, 1 / 32)] * 2)
    rho, theta = np.hypot(u, v), np.arctan2(v, u)
    rings = [np.exp(-((np.minimum(rho, 16) - r) ** 2)) * rho * power for r in range(1, 17)]
    c = np.abs([[np.sum(ring * np.exp(1j * m * theta)) for ring in rings] for m in (0, 2, 4, 6)])
    row = Spectrum().describe(patch.astype(np.float32), Grid(sizes=[32]).detect(patch)).descriptors.reshape(4, 16)
    np.testing.assert_allclose(row[0], np.log1p(1000 * c[0] / c[0].sum()) / 4, atol=1e-4)
    np.testing.assert_allclose(row[1:, :10], (c[1:] / c[0])[:, :10], atol=2e-3)


@pytest.mark.parametrize("period", [2.5, 4, 6])
def test_spectrum_is_the_same_at_any_angle_and_follows_the_size(period):
    def row(angle, zoom=1):
        y, x = np.indices((32 * zoom, 32 * zoom)) / zoom
        image = np.float32(0.5 + 0.4 * np.sin(2 * np.pi / period * (x * np.cos(angle) + y * np.sin(angle))))
        return Spectrum().describe(image, Grid(sizes=[32 * zoom]).detect(image)).descriptors[0, :16]

    for other in (row(0.4), row(np.pi / 4), row(2), row(1, zoom=4)):
        np.testing.assert_allclose(other, row(0), atol=0.06)


@pytest.mark.parametrize("descriptor", [LBP(patterns="invariant"), Spectrum(), Color(cells=1, brightness=0.4)])
def test_quarter_turns_flips_and_exposure_change_nothing(descriptor):
    image = noise(32, 32, 3)
    keypoints = Grid(sizes=[32]).detect(image)
    expected = descriptor.describe(image, keypoints).descriptors
    for changed in (np.rot90(image), image[::-1], image / 500):
        np.testing.assert_allclose(descriptor.describe(changed.copy(), keypoints).descriptors, expected, atol=1e-3)


@pytest.mark.parametrize("descriptor", DESCRIPTORS)
@pytest.mark.parametrize("shape", [(1, 1), (2, 70), (40, 33, 3)])
def test_any_image_and_keypoints_give_finite_rows(descriptor, shape):
    traits = descriptor.check(Traits())
    for image in (noise(*shape), np.zeros(shape, np.uint8), to_float(np.full(shape, 77, np.uint8))):
        for count in (0, 1, 30):
            rows = descriptor.describe(image, scattered(image, count)).descriptors
            assert rows.shape == (count, traits.width) and rows.dtype == np.float32
            assert np.isfinite(rows).all() and (traits.signed or (rows >= 0).all())


def test_identity_keeps_values_and_unpacks_bits():
    np.testing.assert_array_equal(Identity().encode(noise(3, 5)).to_dense(), noise(3, 5))
    assert Identity().encode(np.uint8([[5]])).to_dense().tolist() == [[1, 0, 1, 0, 0, 0, 0, 0]]
    assert Identity().check(Traits(binary=True, width=32)) == Traits(width=256)
    assert Identity().check(Traits(signed=True)).signed
