"""A file as the images that it holds: itself, or each page of a TIFF."""

import hashlib
from collections.abc import Sequence

from visword.errors import ImageError
from visword.readers.formats import format_of, load
from visword.readers.images import Page, cause_of, digest_of
from visword.readers.settings import DEFAULT_SETTINGS, ReadSettings


def pages_of(path: str, settings: ReadSettings = DEFAULT_SETTINGS) -> Sequence[str | Page]:
    """The file, or each of its pages if it is a TIFF of several and the settings choose none. Raises ImageError."""
    return sources_of(path, *examine(path, settings))


def examine(path: str, settings: ReadSettings) -> tuple[str, int]:
    """The file's digest, and how many images it stands for."""
    try:
        data, count = load(path), 1
        if settings.page is None and not settings.descriptors and (data is None or format_of(data) == "TIFF"):
            from visword.readers.tiff import count_pages

            count = count_pages(data or path, settings)
        return digest_of(path, data), count
    except Exception as error:  # Decoders raise every kind of exception on damaged files.
        raise ImageError(path, cause_of(error, path)) from error


def sources_of(path: str, digest: str, count: int) -> Sequence[str | Page]:
    if count == 1:
        return [path]
    hashes = (hashlib.sha1(f"{digest} {number}".encode(), usedforsecurity=False) for number in range(count))
    return [Page(path, number, each.hexdigest()[:16]) for number, each in enumerate(hashes)]


def pages_or_file(path: str, settings: ReadSettings) -> Sequence[str | Page]:
    """As `pages_of`, but a file that cannot be read is passed on, for its reader to say why."""
    try:
        return pages_of(path, settings)
    except ImageError:
        return [path]
