import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from samples import stripes
from visword import Keypoints
from visword_plugins.descriptors import DenseSIFT
from visword_plugins.detectors import Grid


def naive(grey, x, y, size, contrast=0):
    dx, dy = np.diff(grey[1:] + grey[:-1], axis=1) / 2, np.diff(grey[:, 1:] + grey[:, :-1], axis=0) / 2
    magnitude, angle = np.hypot(dx, dy), np.arctan2(dy, dx) * 4 / np.pi
    rows, columns = np.indices(dx.shape) + 0.5
    cell, bins = size / 4, np.zeros((4, 4, 8))
    for i, j, o in np.ndindex(bins.shape):
        distances = ((rows - y) / cell - i + 1.5, (columns - x) / cell - j + 1.5, (angle - o + 4) % 8 - 4)
        bins[i, j, o] = (magnitude * np.prod([np.maximum(0, 1 - abs(d)) for d in distances], axis=0)).sum() / cell**2
    length = np.linalg.norm(bins)
    clipped = np.minimum(bins.ravel() / length, 0.2)
    return clipped / np.linalg.norm(clipped) * length / max(length, contrast)


@given(
    st.integers(1, 13), st.lists(st.integers(4, 30), min_size=1, max_size=2), st.integers(30, 50), st.integers(30, 50)
)
def test_any_step_and_size_equal_the_formula(step, sizes, height, width):
    image = stripes(0.4, step, (height, width))
    points, rows = DenseSIFT(smoothing=0, contrast=0).describe(image, Grid(step=step, sizes=sizes).detect(image))
    assert len(rows) == sum(((height - s) // step + 1) * ((width - s) // step + 1) for s in sizes)
    for i in (0, len(rows) // 2, -1):
        np.testing.assert_allclose(rows[i], naive(image / 255, *points.xy[i], points.size[i]), atol=1e-4)


def test_scattered_keypoints_equal_the_formula():
    image = stripes(1, 0, (40, 50))
    points = Keypoints.at([(0, 0), (20.3, 11.7), (49, 39), (25, 20)], (50, 40), size=[12, 9.5, 20, 200])
    rows = DenseSIFT(smoothing=0, contrast=0).describe(image, points).descriptors
    expected = [naive(image / 255, *xy, size) for xy, size in zip(points.xy, points.size, strict=True)]
    np.testing.assert_allclose(rows, expected, atol=1e-4)


def test_smoothing_and_low_contrast():
    image = stripes(1, 0, (40, 40))
    points, rows = DenseSIFT(smoothing=0.25, contrast=1).describe(image, Grid().detect(image))
    blurred = gaussian_filter(image / 255, 1, mode="nearest", truncate=3)
    assert np.linalg.norm(rows[0]) < 0.9
    np.testing.assert_allclose(rows[0], naive(blurred, *points.xy[0], 16, contrast=1), atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 3), (16, 16), (40, 40, 3)])
def test_flat_and_tiny_images_give_zeros(shape):
    image = np.full(shape, 77, np.uint8)
    rows = DenseSIFT().describe(image, Grid().detect(image)).descriptors
    assert rows.shape[1] == 128 and not rows.any()
