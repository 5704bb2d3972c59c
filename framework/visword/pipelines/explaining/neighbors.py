"""The training images most like one image: picked by their sketches, found by their hashes, ranked by the kernel."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from visword.errors import DataError, ImageError
from visword.matrices import Matrix, stack_rows
from visword.pipelines.images import as_sources
from visword.pipelines.souvenirs import likeliest, name_hint
from visword.readers.datasets import Dataset, read_dataset
from visword.readers.descriptors import inspect_features
from visword.readers.images import ReadSettings, Source, inspect_image
from visword.readers.listing import Lister, lister_of

NEIGHBORS = 12
# The images that are encoded again: fewer where they would have more than so many keypoints in all.
_CANDIDATES, _FEWEST, _KEYPOINTS = 48, 16, 500_000

# The search lists at most so many files and folders. It opens those with a fitting name, and of others so many bytes,
# where no file counts for less than `_OPENING`.
_LISTED, _BYTES, _OPENING = 300_000, 1 << 30, 50_000


class Neighbor(NamedTuple):
    source: Source
    label: Any
    similarity: float  #: the cosine in the space of the model's kernel


def nearest_images(model: Any, vector: Matrix, keypoints: int, data: Any) -> tuple[list[Neighbor], str | None]:
    """The nearest first, and a sentence on what could not be found."""
    fitted = model.fitted_
    souvenirs = vars(fitted).get("souvenirs_")
    if not souvenirs:
        return [], "This model keeps nothing about its training images, so the nearest are not shown."
    cure = "Say where they are with --data (data= in Python)."
    if data is None and not os.path.isdir(souvenirs["folder"] or ""):
        where = f"are no longer in {souvenirs['folder']}" if souvenirs["folder"] else "have no known folder"
        return [], f"The training images {where}. {cure}"
    data, settings = souvenirs["folder"] if data is None else data, fitted.read_settings()
    order, count = likeliest(souvenirs, vector), min(max(_KEYPOINTS // keypoints, _FEWEST), _CANDIDATES)
    wanted = order[np.sort(np.unique(souvenirs["digests"][order], return_index=True)[1])][:count]
    found = _find(souvenirs, wanted, _listed(data, settings), settings)
    encoded = {i: item.vector for i, item in zip(found, model.encode(found.values()), strict=True) if not item.error}
    where = f"in {os.fspath(data)}" if isinstance(data, str | os.PathLike) else "among those given"
    if not encoded:
        return [], f"The training images were not found {where}. {cure}"
    others, classifier = stack_rows(encoded.values(), len(encoded)), fitted.classifier
    lengths = np.sqrt(classifier.kernel_diagonal(vector) * classifier.kernel_diagonal(others))
    cosines = classifier.gram(vector, others)[0] / np.where(lengths > 0, lengths, 1)
    labels = model.classes_[souvenirs["classes"][list(encoded)]].tolist()
    neighbors = map(Neighbor, (found[i] for i in encoded), labels, cosines.tolist())
    missing = len(wanted) - len(encoded)
    note = f"{missing} of the {len(wanted)} likeliest training images were not found {where}." if missing else None
    return sorted(neighbors, key=lambda neighbor: -neighbor.similarity)[:NEIGHBORS], note


def _listed(data: Any, settings: ReadSettings) -> Sequence[Source]:
    if isinstance(data, str | os.PathLike):
        if os.path.isdir(data):
            return list(filter(None, islice(_walk(os.fspath(data), lister_of(settings.descriptors)), _LISTED)))
        data = read_dataset(data, descriptors=settings.descriptors)
    return data.paths if isinstance(data, Dataset) else as_sources(data)


def _walk(root: str, lister: Lister) -> Iterator[str]:
    """The images, shallow ones first, and "" for each folder, so that the caller can stop in any tree."""
    waiting, seen = deque([root]), set()
    while waiting:
        yield ""
        folder = waiting.popleft()
        if (real := os.path.realpath(folder)) not in seen:
            seen.add(real)
            with suppress(DataError):
                images, folders = lister.entries(folder)
                yield from (os.path.join(folder, name) for name in images)
                waiting.extend(os.path.join(folder, name) for name in folders)


def _find(
    souvenirs: dict[str, Any], wanted: np.ndarray, sources: Sequence[Source], settings: ReadSettings
) -> dict[int, Source]:
    """The wanted images by their places in the souvenirs. Renamed files are found too, within the bounds."""
    missing = dict(zip(souvenirs["digests"][wanted].tolist(), wanted.tolist(), strict=True))
    hints, found, room = set(souvenirs["names"][wanted].tolist()), {}, _BYTES
    for source in sorted(sources, key=lambda source: name_hint(source) not in hints):
        with suppress(ImageError, OSError):
            if isinstance(source, str | os.PathLike) and name_hint(source) not in hints:
                room -= max(os.path.getsize(source), _OPENING)
            if room < 0 or not missing:
                break
            digest = int((inspect_features if settings.descriptors else inspect_image)(source, settings).digest, 16)
            if digest in missing:
                found[missing.pop(digest)] = source
    return found
