"""Deep files and arrays: ranges, and 8-bit pictures in disguise."""

from collections.abc import Callable
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from visword.errors import ImageError
from visword.readers.images import ReadSettings, find_range, inspect_image, read_image, read_picture

pytestmark = pytest.mark.filterwarnings("error")

INTEGER_FORMS = [
    lambda v: v * np.uint16(257),
    lambda v: v * np.uint16(256),
    lambda v: v * np.uint16(16),
    lambda v: np.rint(v * (4095 / 255)).astype(np.uint16),
    lambda v: (v * (4095 / 255)).astype(np.uint16),
]
UNIT_FORMS = [lambda v: v / 255, lambda v: v / np.float32(255), lambda v: (v / 255).astype(np.float16)]


@pytest.mark.parametrize("deepen", INTEGER_FORMS)
@pytest.mark.parametrize("extension", ["png", "tif", "jp2", "ppm"])
def test_deep_forms_of_an_8_bit_picture(tmp_path: Path, rgb: np.ndarray, deepen: Callable, extension: str) -> None:
    path = tmp_path / f"a.{extension}"
    for pixels in (rgb, rgb[..., 0]):
        deep = deepen(pixels)
        if extension == "tif":
            tifffile.imwrite(path, deep, compression="lzw", byteorder=">")
        elif extension == "ppm":
            path.write_bytes(b"P%d\n# scan\n24 16\n65535\n" % (deep.ndim + 3) + deep.astype(">u2").tobytes())
        else:
            path.write_bytes((imagecodecs.png_encode if extension == "png" else imagecodecs.jpeg2k_encode)(deep))
        assert_array_equal(read_image(path), pixels, strict=True)
        info = inspect_image(path)
        assert info.extent == (0, deep.max())
        assert_array_equal(read_picture(path, ReadSettings(found_range=find_range([info]))).pixels, pixels)


@pytest.mark.parametrize(
    "deepen",
    [
        *UNIT_FORMS,
        lambda v: v.astype(np.float32),
        lambda v: v * np.float32(257),
        lambda v: (v / 127.5 - 1).astype(np.float32),
        lambda v: (v * np.int32(257) - 32768).astype(np.int16),
    ],
)
def test_float_and_signed_tiffs(tmp_path: Path, grey: np.ndarray, deepen: Callable) -> None:
    tifffile.imwrite(tmp_path / "a.tif", deepen(grey))
    assert_array_equal(read_image(tmp_path / "a.tif"), grey, strict=True)


@pytest.mark.parametrize(("top", "white"), [(300, 4095), (4095, 4095), (4096, 65535), (70000, 131071)])
def test_true_depth_is_kept(top: int, white: int) -> None:
    deep = np.random.default_rng(top).integers(0, top, (9, 7, 3), dtype=np.uint32)
    deep[0, 0] = top
    pixels = read_image(deep)
    assert pixels.dtype == np.float32
    assert_allclose(pixels, deep / white, rtol=1e-6)


def test_twelve_bit_jpeg(tmp_path: Path) -> None:
    (tmp_path / "a.jpg").write_bytes(imagecodecs.jpeg8_encode(np.full((8, 8), 1000, np.uint16), bitspersample=12))
    assert_allclose(read_image(tmp_path / "a.jpg"), 1000 / 4095, atol=2e-3)


def test_the_users_range_clips_and_leaves_8_bits_alone(grey: np.ndarray) -> None:
    assert_allclose(read_image(np.uint16([[0, 100, 350, 1100, 9000]]), range=(100, 1100)), [[0, 0, 0.25, 1, 1]])
    assert_array_equal(read_image(grey, range=(100, 1100)), grey)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([0, 200], "u1", None),
        ([3, 200], "u2", (0, 4095)),
        ([3, 4096], "u2", (0, 8191)),
        ([3, 65535], "u2", (0, 65535)),
        ([-1000, 3000], "i2", (-1024, 4095)),
        ([-0.01, 1.02], "f4", (0, 1)),
        ([0, 3.5], "f4", (0, 4)),
        ([0, 2**-12], "f4", (0, 2**-12)),
        ([0, 200], "f4", (0, 255)),
    ],
)
def test_find_range(tmp_path: Path, values: list[float], dtype: str, expected: tuple | None) -> None:
    for index, value in enumerate(values):
        tifffile.imwrite(tmp_path / f"{index}.tif", np.full((2, 2), value, dtype))
    assert find_range(inspect_image(path) for path in tmp_path.iterdir()) == expected


def brightness(samples: np.ndarray, found: tuple[float, float] | None) -> float:
    pixels = read_picture(samples, ReadSettings(found_range=found)).pixels
    return float(pixels.mean() / (255 if pixels.dtype == np.uint8 else 1))


@pytest.mark.parametrize("seed", range(10))
def test_a_found_range_keeps_dim_images_dimmer(seed: int) -> None:
    random = np.random.default_rng(seed)
    scene = random.random((8, 8))
    images = [(scene * top).astype(np.uint16) for top in np.sort(2 ** random.uniform(6, 16, 6))]
    found = find_range(map(inspect_image, images))
    levels = [brightness(image, found) for image in images]
    assert levels == sorted(levels)


def test_a_found_range_gives_way_to_another_depth(grey: np.ndarray) -> None:
    sparse = np.where(grey > 200, grey, 0).astype(np.uint8)
    for samples, found, expected in [
        (grey * np.uint16(257), (0, 4095), grey),
        (sparse * np.uint16(257), (0, 4095), sparse),
        (grey * np.uint16(257), (0, 1), grey),
        (grey / 255, (0, 65535), grey),
    ]:
        assert_array_equal(read_picture(samples, ReadSettings(found_range=found)).pixels, expected)


def test_a_hot_pixel_is_clipped_to_the_found_range() -> None:
    image = np.full((20, 20), 2001, np.uint16)
    image[0, 0] = 65535
    assert brightness(image, (0, 4095)) == pytest.approx(0.49, abs=0.005)


def test_values_under_transparency_do_not_set_the_range(tmp_path: Path) -> None:
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.uint16([[[1001, 65535], [60000, 0]]])))
    assert_allclose(read_image(tmp_path / "a.png"), [[1001 / 4095, 1]], rtol=1e-6)


def test_nan_and_infinity() -> None:
    assert_allclose(read_image(np.array([[np.nan, -np.inf, 0.5, np.inf]])), [[0, 0, 0.5, 1]])


@pytest.mark.parametrize("deepen", [np.copy, *INTEGER_FORMS, *UNIT_FORMS])
def test_arrays_are_read_like_files_and_left_alone(rgb: np.ndarray, deepen: Callable) -> None:
    array = deepen(rgb)
    array.flags.writeable = False
    for view in (np.s_[:], np.s_[::-1], np.s_[..., 0]):
        pixels = read_image(array[view])
        assert_array_equal(pixels, rgb[view], strict=True)
        assert pixels.flags.c_contiguous and pixels.flags.writeable and not np.shares_memory(pixels, array)


def test_other_array_layouts(rgb: np.ndarray, grey: np.ndarray) -> None:
    assert_array_equal(read_image(grey[..., None]), grey, strict=True)
    assert_array_equal(read_image(grey > 99), np.where(grey > 99, 255, 0))
    assert np.all(read_image(np.dstack([rgb, 0 * grey])) == 255)
    assert_array_equal(read_image(np.dstack([rgb, rgb]), channels=[3]), grey)
    assert_array_equal(read_image(grey.astype(float), range=(0, 255)), grey, strict=True)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((5, 5), 200.0), "must run from 0 to 1"),
        (np.full((5, 5), np.nan), "NaN"),
        (np.zeros((5, 5), np.int64), "white level"),
        (np.zeros((5, 5), complex), "integers or floats"),
        (np.zeros((3, 9, 9), np.uint8), "come first"),
        (np.zeros((9, 9, 2), np.uint8), "2 channels"),
        (np.zeros((0, 9), np.uint8), "no pixels"),
        (np.zeros(9, np.uint8), "expected the shape"),
    ],
)
def test_refused_arrays(array: np.ndarray, cause: str) -> None:
    for read in (read_image, inspect_image):
        with pytest.raises(ImageError, match=cause):
            read(array)
