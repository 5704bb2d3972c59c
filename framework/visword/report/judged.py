"""For each set of measures, the small pictures that show where a result differs from its truth, by caption."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from visword.drawing import draw_image, fitted_size
from visword.evaluation.clips import ClipTruth
from visword.evaluation.cutout_measures import BACKGROUND, OBJECT, UNSCORED, in_numbers_of
from visword.evaluation.matte_measures import unknown_band
from visword.labels import boundaries_of, renumber, resample
from visword.pictures import label_colors
from visword.pipelines.clip_files import tinted
from visword.pipelines.hints import Hints, resize_smoothly
from visword.readers.labels import read_labels
from visword.segmentations import Segmentation

SIDE = 400

_PEOPLE, _FRAMES = 3, 4
_YELLOW, _CYAN, _MAGENTA, _RED, _BLUE = (255, 255, 0), (0, 255, 255), (255, 0, 255), (255, 30, 30), (0, 110, 255)
_COLORS = label_colors(4097)[1:]

Pictures = dict[str, np.ndarray]


class Scene(NamedTuple):
    """An image and its hints, at the size of the pictures."""

    shape: tuple[int, int]
    photo: np.ndarray | None
    hints: Hints

    def pale(self) -> np.ndarray:
        """A ground on which marks stand out."""
        grey = np.full(self.shape, 255) if self.photo is None else self.photo.mean(axis=2)
        return np.repeat((150 + 0.4 * grey).astype(np.uint8)[..., None], 3, axis=2)

    def on_contrast(self, alpha: np.ndarray) -> np.ndarray:
        opacity = alpha[..., None]
        return np.rint(opacity * (255 if self.photo is None else self.photo) + (1 - opacity) * _MAGENTA).astype(
            np.uint8
        )

    def in_colors(self, labels: np.ndarray) -> np.ndarray:
        colors = class_colors(labels)
        mixed = colors if self.photo is None else (0.65 * colors + 0.35 * self.photo).astype(np.uint8)
        return np.where((labels == 0)[..., None], np.uint8(0), mixed)

    def given(self) -> Pictures:
        if self.photo is None:
            return {}
        picture, (box, strokes, trimap) = self.photo.copy(), self.hints
        if trimap is not None:
            picture[boundaries_of(trimap)] = _YELLOW
        if strokes is not None:
            colors = class_colors(strokes) if strokes.max() > 2 else np.array([_RED, (0, 255, 0), _RED])[strokes]
            picture[strokes > 0] = colors[strokes > 0]
        if box is not None:
            x0, y0, x1, y1 = box
            inner = np.s_[y0 + 2 : max(y1 - 2, 0), x0 + 2 : max(x1 - 2, 0)]
            kept = picture[inner].copy()
            picture[y0:y1, x0:x1], picture[inner] = _YELLOW, kept
        return {"image" if all(hint is None for hint in self.hints) else "image and hints": picture}


def class_colors(labels: Any) -> np.ndarray:
    return _COLORS[np.asarray(labels, np.int64) % len(_COLORS)]


def _regions(scene: Scene, found: np.ndarray, people: Sequence[np.ndarray]) -> Pictures:
    """Without an image, each region gets a colour of its own."""

    def outlined(labels: np.ndarray, color: tuple[int, int, int]) -> np.ndarray:
        labels = renumber(resample(labels, scene.shape))
        return Segmentation(labels, image=class_colors(labels) if scene.photo is None else scene.photo).overlay(color)

    pictures = {"result": outlined(found, _YELLOW)}
    for number, true in enumerate(people[:_PEOPLE], 1):
        pictures[f"truth {number} of {len(people)}" if len(people) > 1 else "truth"] = outlined(true, _CYAN)
    return pictures


def _cutout(scene: Scene, found: np.ndarray, truth: Sequence[np.ndarray]) -> Pictures:
    if truth[0].max() > BACKGROUND:
        return _classes(scene, found, truth)
    found, true = (resample(each, scene.shape) for each in (in_numbers_of(truth[0], found), truth[0]))
    errors = scene.pale()
    errors[(found == OBJECT) & (true == BACKGROUND)] = _RED
    errors[(found == BACKGROUND) & (true == OBJECT)] = _BLUE
    return scene.given() | {
        "result": scene.on_contrast(found == OBJECT),
        "truth": scene.on_contrast(np.select([true == OBJECT, true == UNSCORED], [1, 0.5])),
        "errors: red is too much, blue is missing": errors,
    }


def _matte(scene: Scene, found: np.ndarray, truth: Sequence[np.ndarray]) -> Pictures:
    found, true = (resize_smoothly(each, scene.shape) for each in (found, truth[0]))
    excess = ((found - true) * unknown_band(scene.hints.trimap, scene.shape))[..., None]
    strength = np.minimum(2 * np.abs(excess), 1)
    errors = (1 - strength) * scene.pale() + strength * np.where(excess > 0, _RED, _BLUE)
    return scene.given() | {
        "result": scene.on_contrast(found),
        "truth": scene.on_contrast(true),
        "errors: red is too opaque, blue too clear": errors.astype(np.uint8),
    }


def _classes(scene: Scene, found: np.ndarray, truth: Sequence[np.ndarray]) -> Pictures:
    found, true, errors = resample(found, scene.shape), resample(truth[0], scene.shape), scene.pale()
    errors[(found != true) & (true != 0)] = _RED
    pictures = {"result": scene.in_colors(found), "truth; black is unlabelled": scene.in_colors(true)}
    return scene.given() | pictures | {"errors, in red": errors}


def clip_rows(results: Iterable[Segmentation], truth: ClipTruth) -> list[Pictures]:
    """A few frames that have truth, spread over the clip, and under them that truth."""
    known = [i for i, each in enumerate(truth.frames) if each is not None]
    chosen = {known[i] for i in np.linspace(0, len(known) - 1, _FRAMES).round().astype(int)}
    above, below = {}, {}
    for i, found in zip(range(known[-1] + 1), results, strict=False):
        if i in chosen:
            scene = scene_of(found.image, truth.shape, Hints())
            ground = scene.pale() if scene.photo is None else scene.photo
            above[f"frame {i}"] = tinted(Segmentation(resample(found.labels, scene.shape), image=ground))
            below[f"truth of frame {i}"] = scene.in_colors(resample(read_labels(truth.frames[i]), scene.shape))
    return [above, below]


def scene_of(pixels: np.ndarray | None, shape: tuple[int, ...], hints: Hints) -> Scene:
    width, height = fitted_size(shape[::-1], SIDE)
    photo = None if pixels is None else np.array(draw_image(pixels, shape[::-1], SIDE))
    return Scene((height, width), photo, hints.resized(shape, (height, width)))


#: By the name of the measures.
PAINTERS: dict[str, Callable[[Scene, np.ndarray, Sequence[np.ndarray]], Pictures]] = {
    "regions": _regions,
    "cutout": _cutout,
    "matte": _matte,
    "semantic": _classes,
}
