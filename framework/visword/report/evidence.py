"""What the page of an explanation shows: the heat map, the words with their patches, the nearest training images."""

from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from visword.parallel import parallel_map
from visword.pipelines.explaining.explanation import Explanation, Word
from visword.pipelines.explaining.neighbors import Neighbor
from visword.pipelines.traces import Trace
from visword.pixels import to_uint8
from visword.readers.images import name_of
from visword.report.pictures import PATCHES, cut_patch, data_url, patch_strip, thumbnail_url

_SIDE, _FOR, _AGAINST, _CLASSES = 640, 8, 4, 8


class WordRow(NamedTuple):
    word: Word
    here: str | None  #: its patches in the image
    there: str | None  #: and in the training images


def page_values(why: Explanation) -> dict[str, Any]:
    fitted, classes = why.model.fitted_, why.model.classes_.tolist()
    settings = fitted.read_settings()
    words = [word for word in why.words[:_FOR] if word.evidence > 0]
    words += [word for word in why.words[-_AGAINST:] if word.evidence < 0]
    lines = fitted.lines()

    def trace(task: tuple[int, Neighbor]) -> tuple[int, Trace]:
        return task[0], Trace(lines[task[0]], task[1].source, {})

    tasks = [(channel, n) for channel in sorted({word.channel for word in words}) for n in why.neighbors]
    others = [] if settings.descriptors else list(parallel_map(trace, tasks))
    ranked = [classes[i] for i in np.argsort(-why.scores, kind="stable")]
    return {
        "why": why,
        "name": PurePath(name_of(why.source)).name,
        "picture": data_url(why.picture(_SIDE)),
        "heat": data_url(why.draw(_SIDE)),
        "scores": [(c, why.scores[classes.index(c)]) for c in ranked if c in ranked[:_CLASSES] or c == why.label],
        "channels": [sum(part.sum() for part in parts) for parts in why.parts],
        "words": [
            WordRow(word, _here(why, word), _there([t for c, t in others if c == word.channel], word)) for word in words
        ],
        "strongest": [] if why.words else [_strongest(why, sign) for sign in (1, -1)],
        "neighbors": [
            (n, PurePath(name_of(n.source)).name, None if settings.descriptors else thumbnail_url(n.source, settings))
            for n in why.neighbors
        ],
    }


def _here(why: Explanation, word: Word) -> str | None:
    """The word's patches that give the most of its evidence."""
    found = []
    for trace, evidence in zip(why.traces[word.channel], why.parts[word.channel], strict=True):
        found += [(-np.sign(word.evidence) * evidence[i], trace, i) for i in _members(trace, word)[:1000]]
    return _cut(found)


def _there(traces: list[Trace], word: Word) -> str | None:
    """The patches nearest to the word, the images taking turns."""
    return _cut([(turn, trace, i) for trace in traces for turn, i in enumerate(_members(trace, word)[:PATCHES])])


def _strongest(why: Explanation, sign: int) -> str | None:
    found = []
    for sides, parts in zip(why.traces, why.parts, strict=True):
        against = -sign * parts[0]
        found += [(against[i], sides[0], i) for i in np.argsort(against)[:PATCHES] if against[i] < 0]
    return _cut(found)


def _members(trace: Trace, word: Word) -> np.ndarray:
    """The word's keypoints, the nearest to it first."""
    numbers, distances = trace.words or (np.empty(0), np.empty(0))
    members = np.flatnonzero(numbers == word.number)
    return members[np.argsort(distances[members], kind="stable")]


def _cut(found: list[tuple[Any, Trace, Any]]) -> str | None:
    """A strip of the keypoints with the lowest keys."""
    chosen = [
        (Image.fromarray(to_uint8(trace.pixels)), trace.features.keypoints, i)
        for _, trace, i in sorted(found, key=lambda item: item[0])[:PATCHES]
        if trace.pixels is not None
    ]
    return (
        data_url(patch_strip([cut_patch(image, k.xy[i], k.size[i], k.angle[i]) for image, k, i in chosen]))
        if chosen
        else None
    )
