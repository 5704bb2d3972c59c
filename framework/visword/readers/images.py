"""Reading one image, from a file or an array, as upright grey or RGB pixels."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from visword.errors import ImageError
from visword.readers.arrays import read_array
from visword.readers.channels import on_white, split_channels
from visword.readers.formats import load, read_file
from visword.readers.levels import choose_range, extent_of, holding_range, own_range, to_pixels
from visword.readers.listing import DESCRIPTOR_EXTENSIONS, VIDEO_EXTENSIONS
from visword.readers.orientation import turn_upright
from visword.readers.settings import DEFAULT_SETTINGS, ReadSettings
from visword.readers.stored import MAX_PIXELS, TRUNCATED, Stored, Unreadable

__all__ = [
    "MAX_PIXELS",
    "ImageInfo",
    "Page",
    "Picture",
    "ReadSettings",
    "Source",
    "find_range",
    "inspect_image",
    "name_of",
    "read_image",
    "read_picture",
]

Source = str | os.PathLike | np.ndarray


@dataclass(frozen=True, slots=True)
class Page:
    """One page of a file that has several. It brings its digest, so that the file is not hashed for every page."""

    path: str
    number: int
    digest: str

    def __fspath__(self) -> str:
        return self.path


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """pixels: upright, C-contiguous and writable; (H, W) or (H, W, 3); uint8, or float32 from 0 to 1.
    size: (width, height) of the upright original, which is larger if it was decoded at a reduced scale.
    levels: the values that became black and white; None for 8 bits.
    """

    pixels: np.ndarray
    size: tuple[int, int]
    levels: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class ImageInfo:
    """size: (width, height), upright.
    digest: a short hash of the file's bytes or of the array.
    extent: the least and greatest value of a deep image (ints, unless it holds floats); None for 8 bits.
    columns: the width of the descriptors that are given in place of an image.
    """

    size: tuple[int, int]
    digest: str
    extent: tuple[float, float] | None = None
    columns: int | None = None


def name_of(source: Source) -> str:
    """What messages call an image: its path as given, or a description of the array."""
    if isinstance(source, np.ndarray):
        return f"{source.dtype.type.__name__} array of shape {source.shape}"
    if isinstance(source, Page):
        return f"{source.path}, page {source.number}"
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    return f"{type(source).__name__} object"


def read_image(
    source: Source,
    *,
    page: int | None = None,
    channels: list[int] | None = None,
    range: tuple[float, float] | None = None,
) -> np.ndarray:
    """The upright picture, (H, W) grey or (H, W, 3) RGB: uint8, or float32 from 0 to 1 if it is deeper.

    `page` and `channels` (one for grey, three for RGB) count from 0. `range` gives the black and white
    levels of a deep image. Transparency is composited on white. Raises ImageError, with the cause.
    """
    return read_picture(source, ReadSettings(page=page, channels=channels, range=range)).pixels


def read_picture(source: Source, settings: ReadSettings = DEFAULT_SETTINGS, *, max_side: int | None = None) -> Picture:
    """`max_side` is the longest side that the caller will shrink to. At least twice that is decoded."""
    try:
        stored, channels, _ = _open(source, settings, header_only=False, max_side=max_side)
        pixels, alpha = split_channels(stored, channels)
        levels = None if pixels.dtype == np.uint8 else choose_range(pixels, settings)
        if levels is not None:
            pixels = to_pixels(pixels, levels)
        if alpha is not None:
            if alpha.dtype != np.uint8:
                alpha = to_pixels(alpha, own_range(extent_of(alpha)))
            pixels = on_white(pixels, alpha, premultiplied=stored.alpha == "premultiplied")
        pixels = turn_upright(pixels, stored.orientation)
        shared = isinstance(source, np.ndarray) and np.may_share_memory(pixels, source)
        pixels = pixels.copy() if shared else np.ascontiguousarray(pixels)
    except Exception as error:  # Decoders raise every kind of exception on damaged files.
        raise ImageError(name_of(source), cause_of(error, source)) from error
    return Picture(pixels, stored.upright_size, levels)


def inspect_image(source: Source, settings: ReadSettings = DEFAULT_SETTINGS, *, thorough: bool = False) -> ImageInfo:
    """Checks that the image can be read, and raises the ImageError of `read_picture` if not.

    An 8-bit JPEG or PNG that has a sound header and reaches its end marker is decoded only if `thorough`.
    """
    try:
        header_only = not thorough and settings.channels is None
        stored, channels, data = _open(source, settings, header_only=header_only, max_side=None)
        extent = None
        if stored.samples is not None:
            colours, _ = split_channels(stored, channels)
            extent = None if colours.dtype == np.uint8 else extent_of(colours)
        return ImageInfo(stored.upright_size, digest_of(source, data), extent)
    except Exception as error:
        raise ImageError(name_of(source), cause_of(error, source)) from error


def find_range(infos: Iterable[ImageInfo]) -> tuple[float, float] | None:
    """The black and white levels that hold all the deep images among these, or None if there are none."""
    extents = [info.extent for info in infos if info.extent is not None]
    if not extents:
        return None
    ranges = []
    for kind in (int, float):
        if alike := [extent for extent in extents if isinstance(extent[1], kind)]:
            ranges.append(holding_range((min(low for low, _ in alike), max(high for _, high in alike))))
    # Beside integers, floats from 0 to 1 keep their own range when they are read.
    return float(min(black for black, _ in ranges)), float(max(white for _, white in ranges))


def _open(
    source: Source, settings: ReadSettings, *, header_only: bool, max_side: int | None
) -> tuple[Stored, list[int] | None, bytes | None]:
    """The stored image, the channels still to be picked out of it, and the file's bytes if all were read."""
    if isinstance(source, np.ndarray):
        return read_array(source, settings), settings.channels, None
    if not isinstance(source, str | os.PathLike):
        raise Unreadable("expected a path or a NumPy array")
    path = os.fspath(source)
    if path[-4:].lower() in DESCRIPTOR_EXTENSIONS:
        raise Unreadable("it holds arrays, not an image. A recipe takes descriptors with --set descriptor=null")
    if os.path.splitext(path)[1].lower() in VIDEO_EXTENSIONS:
        raise Unreadable("it is a video, not an image. Use: visword segment video, or in Python segment_video")
    if isinstance(source, Page):
        settings = replace(settings, page=source.number)
    data = None if isinstance(source, Page) else load(path)
    stored, channels = read_file(path, data, settings, header_only=header_only, max_side=max_side)
    if stored.samples is not None and stored.samples.dtype.kind not in "uif":
        raise Unreadable(f"its values are {stored.samples.dtype}, not integers or floats")
    return stored, channels, data


def digest_of(source: Source, data: bytes | None) -> str:
    """`data` is the file's contents, if they are at hand."""
    if isinstance(source, Page):
        return source.digest
    # SHA-1 is the fastest of hashlib's on most processors, and only tells copies apart.
    digest = hashlib.sha1(data or b"", usedforsecurity=False)
    if isinstance(source, np.ndarray):
        digest.update(f"{source.dtype.str}{source.shape}".encode())
        digest.update(np.ascontiguousarray(source).data)
    elif data is None:
        with open(source, "rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()[:16]


def cause_of(error: Exception, source: Source) -> str:
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, FileNotFoundError):
        return "no such file"
    if isinstance(error, MemoryError):
        return "there is not enough memory to read it"
    if isinstance(error, OSError) and error.filename is not None:
        # Windows reports a folder as a denied permission.
        return "it is a folder" if os.path.isdir(name_of(source)) else f"cannot open it: {error.strerror}"
    if "truncated" in str(error).lower():
        return TRUNCATED
    detail = " ".join(str(error).split()) or type(error).__name__
    return f"the file is damaged or truncated, or uses an unsupported variant of its format ({detail})"
