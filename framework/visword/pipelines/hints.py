"""A person's hints: read, checked, and brought to the size that a segmenter works at."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from visword.errors import DataError, ImageError, warn
from visword.labels import resample
from visword.readers.images import Source, name_of
from visword.readers.labels import size_text

Box = tuple[int, int, int, int]
Shape = tuple[int, ...]


class Hints(NamedTuple):
    """As a segmenter gets them."""

    box: Box | None = None
    scribbles: np.ndarray | None = None
    trimap: np.ndarray | None = None

    def resized(self, old: Shape, new: Shape) -> "Hints":
        if old[:2] == new[:2]:
            return self
        scale = (new[1] / old[1], new[0] / old[0]) * 2
        return Hints(
            None if self.box is None else _covering([a * b for a, b in zip(self.box, scale, strict=True)], new),
            None if self.scribbles is None else resize_strokes(self.scribbles, new),
            None if self.trimap is None else _resize_trimap(self.trimap, new),
        )

    def impose(self, values: np.ndarray) -> None:
        """Make labels or alpha agree with the hints, which hold at a finer scale than the segmenter saw."""
        many = self.scribbles is not None and self.scribbles.max() > 2
        if self.box is not None and not many:
            x0, y0, x1, y1 = self.box
            outside = (np.s_[:y0], np.s_[y1:], np.s_[:, :x0], np.s_[:, x1:])
            # An object stroke that leaves the box overrules it.
            if self.scribbles is None or not any((self.scribbles[part] == 1).any() for part in outside):
                for part in outside:
                    values[part] = 0
        if self.trimap is not None:
            values[self.trimap == 0], values[self.trimap == 1] = 0, 1
        if self.scribbles is not None:
            np.copyto(values, self.scribbles if many else self.scribbles == 1, "unsafe", self.scribbles > 0)


def read_hints(
    image: np.ndarray,
    box: Any = None,
    scribbles: Source | None = None,
    trimap: Source | None = None,
    colors: Any = None,
) -> Hints:
    """The hints for the upright original `image`, at its size."""
    strokes = known = None
    if scribbles is not None:
        strokes = read_strokes(scribbles, image, colors)
        if not strokes.any():
            unseen = "" if isinstance(scribbles, np.ndarray) else ", or none that differ from what lies under them"
            if box is None and trimap is None:
                raise ImageError(name_of(scribbles), f"it has no strokes{unseen}")
            strokes = None
        elif colors is None:
            check_numbers(strokes, scribbles)
        if strokes is not None and strokes.all():
            warn(f"{name_of(scribbles)} marks every pixel, so nothing is left to decide. Leave the unpainted ones 0.")
    if trimap is not None:
        from visword.readers.scribbles import read_trimap

        known = read_trimap(trimap)
        known = _resize_trimap(known, image.shape) if _needs_scaling(known, trimap, image.shape) else known
    return Hints(None if box is None else fit_box(box, image.shape), strokes, known)


def read_strokes(source: Source, image: np.ndarray, colors: Any = None) -> np.ndarray:
    """Scribbles as new int32 labels of the image's size. White alone, in a grey mask, marks the object."""
    from visword.readers.scribbles import read_scribbles

    strokes = read_scribbles(source, image, colors).astype(np.int32)
    if (top := strokes.max()) in (255, 65535) and np.count_nonzero(strokes) == np.count_nonzero(strokes == top):
        strokes //= top
    return resize_strokes(strokes, image.shape) if _needs_scaling(strokes, source, image.shape) else strokes


def check_numbers(strokes: np.ndarray, source: Source) -> None:
    if strokes.max() > 2 and len(used := np.unique(strokes[strokes > 0])) < 3:
        raise ImageError(
            name_of(source),
            f"its strokes have the value{'s' * (len(used) - 1)} {' and '.join(map(str, used))}, but 1 marks the object "
            "and 2 the background. To go by colour, name the object's and the background's, as in --colors white,gray",
        )


def fit_box(box: Any, shape: Shape) -> Box:
    """The pixels of the image that lie between two opposite corners."""
    try:
        x0, y0, x1, y1 = corners = np.asarray(box, float).ravel().tolist()
    except (TypeError, ValueError):
        corners = [math.nan]
    if not all(map(math.isfinite, corners)):
        raise DataError(f"A box is four numbers, x0, y0, x1 and y1, not {box!r}.")
    text, cure = ",".join(f"{v:g}" for v in corners), "left, top, right and bottom, not a width and a height"
    if x0 == x1 or y0 == y1:
        raise DataError(f"The box {text} is empty. Give {cure}.")
    if max(corners) <= 1 and any(v % 1 for v in corners):
        raise DataError(f"The box {text} is smaller than a pixel. Give pixels, not shares of the image.")
    (left, right), (top, bottom) = sorted((x0, x1)), sorted((y0, y1))
    if right <= 0 or bottom <= 0 or left >= shape[1] or top >= shape[0]:
        raise DataError(f"The box {text} lies outside the image, which is {size_text(shape)} when upright.")
    if x1 < x0 or y1 < y0:
        warn(f"The box {text} is taken as {left:g},{top:g},{right:g},{bottom:g}. A box is {cure}.")
    return _covering((left, top, right, bottom), shape)


def resize_strokes(strokes: np.ndarray, shape: Shape) -> np.ndarray:
    """No stroke is lost, however thin. Where several fall on one pixel, the label with the fewest pixels wins."""
    resized = resample(strokes, shape).copy()
    if shape[0] < strokes.shape[0] or shape[1] < strokes.shape[1]:
        places = np.nonzero(strokes)
        labels = strokes[places]
        rows, columns = ((2 * at + 1) * shape[i] // (2 * strokes.shape[i]) for i, at in enumerate(places))
        used, counts = np.unique(labels, return_counts=True)
        for label in used[np.argsort(-counts, kind="stable")]:
            resized[rows[labels == label], columns[labels == label]] = label
    return resized


def resize_smoothly(values: np.ndarray, shape: Shape) -> np.ndarray:
    import cv2

    shrinks = shape[0] < values.shape[0] or shape[1] < values.shape[1]
    return cv2.resize(values, (shape[1], shape[0]), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def _resize_trimap(trimap: np.ndarray, shape: Shape) -> np.ndarray:
    """A pixel is known if all that it covers is. A side that would vanish so is kept as strokes are."""
    mean = resize_smoothly(trimap, shape)
    resized = np.full(shape[:2], 0.5, np.float32)
    for side in (0, 1):
        known = np.abs(mean - side) < 1e-4
        resized[known if known.any() else resize_strokes(trimap == side, shape)] = side
    return resized


def _covering(box: Sequence[float], shape: Shape) -> Box:
    x0, y0 = (max(math.floor(v), 0) for v in box[:2])
    return x0, y0, min(math.ceil(box[2]), shape[1]), min(math.ceil(box[3]), shape[0])


def _needs_scaling(hint: np.ndarray, source: Source, shape: Shape) -> bool:
    """Whether a hint was drawn on a larger or smaller copy. Other proportions than the image's are refused."""
    if hint.shape == shape[:2]:
        return False
    (h, w), (height, width) = hint.shape, shape[:2]
    sizes = f"it is {size_text(hint.shape)} and the upright image {size_text(shape)}"
    # Each side of the smaller one may have been rounded.
    if abs(w * height - h * width) > max(w, h, width, height) or (w, h) == (height, width):
        turned = "; was it saved on its side?" if (w - h) * (width - height) < 0 else ", which are other proportions"
        raise ImageError(name_of(source), sizes + turned)
    warn(f"{name_of(source)}: {sizes}, so it is scaled.")
    return True
