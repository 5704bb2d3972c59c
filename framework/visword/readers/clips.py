"""Clips: a video file, a folder of frames, or frames in memory. They are read frame by frame, as often as needed."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from visword.errors import DataError, ImageError
from visword.parallel import parallel_map
from visword.readers.images import Source, name_of, read_picture
from visword.readers.listing import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS, Lister, some
from visword.readers.settings import DEFAULT_SETTINGS, ReadSettings
from visword.readers.video import inspect_video, read_video

T = TypeVar("T")
R = TypeVar("R")

ClipSource = str | os.PathLike | np.ndarray | Sequence[Source]

_RATE = 25.0  # frames a second, where nothing says
_BATCH = 8  # frames that are worked on side by side


class Clip:
    """Iterating gives the upright frames, all of one size. `length` is a guess for a video file, and may be 0."""

    def __init__(self, source: ClipSource, settings: ReadSettings = DEFAULT_SETTINGS) -> None:
        self.settings, self.rate, self.name = settings, _RATE, "the clip"
        #: The frames' files or arrays; None for a video file.
        self.frames: Any = None
        if isinstance(source, str | os.PathLike):
            self.name = os.fsdecode(source)
            if os.path.isdir(source):
                self.frames = frame_files(self.name)
            elif os.path.isfile(source) and _ending(self.name) in IMAGE_EXTENSIONS - {".gif"}:
                raise ImageError(self.name, "it is an image, not a clip. Give a video, or the folder of the frames")
        else:
            self.frames = _checked_frames(source)
        self.length, rate = inspect_video(self.name) if self.frames is None else (len(self.frames), 0)
        self.rate, self._promised = rate or _RATE, self.length

    def __iter__(self) -> Iterator[np.ndarray]:
        promised, self._promised = self._promised, 0  # one warning is enough
        sources = read_video(self.name, promised) if self.frames is None else self.frames
        first = None
        for i, frame in enumerate(map_frames(lambda each: read_picture(each, self.settings).pixels, sources)):
            first = first or frame.shape[:2]
            if frame.shape[:2] != first:
                named = self.frames is not None and not isinstance(self.frames[i], np.ndarray)
                raise ImageError(
                    name_of(self.frames[i]) if named else f"{self.name}, frame {i}",
                    f"it has {frame.shape[1]}×{frame.shape[0]} pixels, and the frames before it "
                    f"{first[1]}×{first[0]}. All frames of a clip must have one size",
                )
            yield frame


def map_frames(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`parallel_map` for a stream, of which it holds a few items at a time."""
    stream = iter(items)
    while batch := list(islice(stream, _BATCH)):
        yield from list(parallel_map(function, batch))


def natural_order(name: str) -> tuple[list[Any], str]:
    """A key that puts frame2 before frame10."""
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"([0-9]+)", name))], name


def frame_files(folder: str) -> list[str]:
    """The images directly in a folder, in natural order."""
    images, folders = Lister().entries(folder)
    if not images:
        advice = f" If its subfolders hold the frames, give those: {some(folders)}" if folders else ""
        raise DataError(f"{folder}: this folder holds no frames.{advice}")
    return [os.path.join(folder, name) for name in sorted(images, key=natural_order)]


def video_files(folder: str) -> list[str]:
    """The videos directly in a folder, in natural order."""
    names = Lister(VIDEO_EXTENSIONS).entries(folder)[0]
    return [os.path.join(folder, name) for name in sorted(names, key=natural_order)]


def _ending(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _checked_frames(source: Any) -> Any:
    if isinstance(source, np.ndarray):
        if source.ndim not in (3, 4) or (source.ndim == 3 and source.shape[2] in (3, 4)):
            raise DataError(
                f"A clip is (frames, H, W) or (frames, H, W, 3), not {source.shape}. Put a single image in a list."
            )
    elif not isinstance(source, Sequence):
        raise DataError(f"A clip is a video file, a folder, or an array or list of frames, not a {name_of(source)}.")
    if not len(source):
        raise DataError("The clip has no frames.")
    return source
