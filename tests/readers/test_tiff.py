"""TIFF pages, channels and colour spaces."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from visword.errors import ImageError
from visword.readers.images import ReadSettings, inspect_image, read_image


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "a.tif"


@pytest.fixture
def stack() -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (6, 16, 24), dtype=np.uint8)


def test_pages(path: Path, stack: np.ndarray) -> None:
    tifffile.imwrite(path, stack)
    with pytest.raises(ImageError, match=r"6 pages.*--set read\.page=0"):
        inspect_image(path)
    with pytest.raises(ImageError, match=r"read\.page is 6"):
        read_image(path, page=6)
    assert_array_equal(read_image(path, page=4), stack[4])
    assert_array_equal(read_image(path, channels=[4]), stack[4])


def test_pages_of_several_sizes(path: Path, stack: np.ndarray) -> None:
    pages = [stack[0], stack[1, ::2, ::2], stack[2]]
    for page in pages:
        tifffile.imwrite(path, page, append=True, metadata=None)
    for index, page in enumerate(pages):
        assert_array_equal(read_image(path, page=index), page)


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("layout", ["contig", "separate"])
def test_channels_in_one_page(path: Path, stack: np.ndarray, layout: str, count: int) -> None:
    samples = stack[:count] if layout == "separate" else np.dstack(list(stack[:count]))
    tifffile.imwrite(path, samples * np.uint16(257), photometric="minisblack", planarconfig=layout)
    with pytest.raises(ImageError, match=rf"{count} channels.*--set read\.channels"):
        inspect_image(path)
    with pytest.raises(ImageError, match="asks for channel 5"):
        read_image(path, channels=[5])
    assert_array_equal(read_image(path, channels=[1]), stack[1], strict=True)
    assert_array_equal(read_image(path, channels=[1, 0, 1]), np.dstack([stack[1], stack[0], stack[1]]))


@pytest.mark.parametrize("flavour", ["imagej", "ome"])
def test_hyperstacks(path: Path, stack: np.ndarray, flavour: str) -> None:
    tifffile.imwrite(path, stack.reshape(3, 2, 16, 24), metadata={"axes": "ZCYX"}, **{flavour: True})
    with pytest.raises(ImageError, match="3 pages"):
        read_image(path, channels=[0])
    with pytest.raises(ImageError, match="2 channels"):
        read_image(path, page=0)
    assert_array_equal(read_image(path, page=2, channels=[1]), stack[5], strict=True)


def test_the_extent_is_that_of_the_chosen_channel(path: Path) -> None:
    tifffile.imwrite(path, np.full((8, 8, 3), [10, 2000, 60000], np.uint16), photometric="rgb")
    assert inspect_image(path, ReadSettings(channels=[1])).extent == (2000, 2000)


@pytest.mark.parametrize("options", [{"subfiletype": 1}, {"tile": (16, 16)}])
def test_smaller_levels_are_not_pages(path: Path, rgb: np.ndarray, options: dict) -> None:
    full = np.tile(rgb, (8, 8, 1))
    with tifffile.TiffWriter(path) as writer:
        writer.write(full, tile=(16, 16), metadata=None)
        writer.write(full[::2, ::2], metadata=None, **options)
    assert_array_equal(read_image(path), full)


def test_colour_spaces(path: Path, rgb: np.ndarray, grey: np.ndarray) -> None:
    deep = np.uint16(257)
    for samples, options, expected in [
        (255 - grey, {"photometric": "miniswhite"}, grey),
        ((255 - grey) * deep, {"photometric": "miniswhite"}, grey),
        (grey < 99, {"photometric": "miniswhite"}, np.where(grey < 99, 0, 255)),
        (np.moveaxis(rgb, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, rgb),
        (np.dstack([255 - rgb, 0 * grey]) * deep, {"photometric": "separated"}, rgb),
        (np.dstack([rgb, 0 * grey + 255]) * deep, {"photometric": "rgb"}, rgb),
        (np.dstack([rgb // 2, 0 * grey + 128]), {"photometric": "rgb", "extrasamples": [1]}, rgb // 2 + 127),
    ]:
        tifffile.imwrite(path, samples, **options)
        assert_array_equal(read_image(path), expected)


def test_jpeg_compression(path: Path) -> None:
    tifffile.imwrite(path, np.full((32, 32, 3), [200, 40, 90], np.uint8), compression="jpeg")
    assert np.abs(read_image(path) - np.array([200, 40, 90])).max() <= 2


@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"imagej": True}])
def test_a_cut_stack_does_not_pass_for_its_first_page(path: Path, stack: np.ndarray, options: dict) -> None:
    tifffile.imwrite(path, stack, **options)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(ImageError, match="file is truncated"):
        read_image(path)


def test_a_large_stack(path: Path) -> None:
    tifffile.imwrite(path, np.broadcast_to(np.arange(5, dtype=np.uint8)[:, None, None], (5, 2000, 2000)))
    assert np.all(read_image(path, page=3) == 3)
    before = inspect_image(path, ReadSettings(page=0)).digest
    path.write_bytes(path.read_bytes() + b"\0")
    assert inspect_image(path, ReadSettings(page=0)).digest != before
