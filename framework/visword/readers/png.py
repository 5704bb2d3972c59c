"""PNG files: one decoding call for still pictures of any depth, Pillow for the rare kinds."""

import struct

from visword.readers.orientation import exif_orientation
from visword.readers.stored import TRUNCATED, Stored, Unreadable, alpha_by_count, check_size, choose_page

_PIXEL_CHUNKS = frozenset([b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND"])
_TEXT_CHUNKS = frozenset([b"tEXt", b"zTXt", b"iTXt"])
_CHUNK_HEAD = struct.Struct(">I4s")


def read_png(data: bytes, *, header_only: bool, page: int | None) -> Stored:
    if len(data) < 33:
        raise Unreadable(TRUNCATED)
    if data[12:16] != b"IHDR":
        raise Unreadable("the file is damaged: it has no PNG header")
    width, height, bits, interlaced = struct.unpack_from(">IIB3xB", data, 16)
    check_size(width, height)
    metadata, whole = _find_metadata(data)

    orientation, rare = 1, not whole or interlaced
    for kind, start, end in metadata:
        if kind == b"eXIf":
            orientation = exif_orientation(data[start + 8 : end - 4])
        elif kind == b"acTL" or (kind in _TEXT_CHUNKS and data.startswith(b"Raw profile type", start + 8)):
            rare = True  # An animation, or EXIF written as text by ImageMagick.
    if rare and bits <= 8:
        from visword.readers.pillow import read_with_pillow

        return read_with_pillow("PNG", data, page=page)
    if not whole:
        raise Unreadable(TRUNCATED)

    choose_page(page, 1)
    if header_only and bits <= 8:
        return Stored((width, height), orientation=orientation)
    import imagecodecs

    if interlaced:
        _quieten_libpng()
    samples = imagecodecs.png_decode(_without(metadata, data))
    return Stored((width, height), samples, orientation, alpha_by_count(samples))


def _quieten_libpng() -> None:
    """It decodes interlaced files well but remarks on each, on standard error if there is no handler."""
    import logging

    if not (logger := logging.getLogger("imagecodecs")).hasHandlers():
        logger.addHandler(logging.NullHandler())


def _find_metadata(data: bytes) -> tuple[list[tuple[bytes, int, int]], bool]:
    """The kind, start and end of the chunks that hold no pixels, and whether the file reaches its end."""
    metadata: list[tuple[bytes, int, int]] = []
    at = 8
    while at + 12 <= len(data):
        length, kind = _CHUNK_HEAD.unpack_from(data, at)
        if kind == b"IEND":
            return metadata, True
        if kind not in _PIXEL_CHUNKS:
            metadata.append((kind, at, at + 12 + length))
        at += 12 + length
    return metadata, False


def _without(metadata: list[tuple[bytes, int, int]], data: bytes) -> bytes:
    """libpng complains aloud about harmless faults in metadata, such as Photoshop's colour profile."""
    if not metadata:
        return data
    view, kept, at = memoryview(data), [], 0
    for _, start, end in metadata:
        kept.append(view[at:start])
        at = end
    return b"".join([*kept, view[at:]])
