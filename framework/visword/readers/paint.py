"""Telling paint from its ground: a transparent layer, a plain canvas, or a copy of the photo.

A painted pixel lies on the line from its ground's colour to a paint's, also under a soft or translucent brush. The
paints are the few colours that explain the most pixels in this way.
"""

from typing import NamedTuple

import cv2
import numpy as np

from visword.pixels import to_rgb, to_uint8
from visword.readers.stored import Unreadable

Color = tuple[int, int, int]

# A translucent brush shows its own colour nowhere, so these are always tried.
_PURE = 255 * np.indices((2, 2, 2), np.float32).reshape(3, -1).T
_FAINTEST = 24  # of 255: a smaller change is no paint
_MOST_PAINTS = 64
_SAMPLE = 4000


class Paint(NamedTuple):
    """`numbers` is 0 where nothing is painted. Number n has `colors[n - 1]`; with None the numbers are the file's."""

    numbers: np.ndarray
    colors: list[Color] | None = None


def paint_on_layer(pixels: np.ndarray, alpha: np.ndarray) -> Paint:
    """Colours are stored unmixed here, so only the faint rim of a stroke is left out."""
    return _sorted_out(pixels, None, (alpha >= _FAINTEST) & _is_core(alpha))


def paint_on_ground(pixels: np.ndarray, image: np.ndarray) -> Paint:
    """The ground is the image or a plain black, grey or white, whichever leaves less to be paint."""
    canvas = np.full_like(pixels, np.median(pixels[::4, ::4].max(axis=2)))
    photo = to_rgb(to_uint8(image))
    if photo.shape != pixels.shape:
        photo = cv2.resize(photo, pixels.shape[1::-1], interpolation=cv2.INTER_AREA)
    on_canvas, on_photo = _change(pixels, canvas), _change(pixels, photo)
    is_copy = np.count_nonzero(on_photo > _FAINTEST) < np.count_nonzero(on_canvas > _FAINTEST)
    ground, change = (photo, on_photo) if is_copy else (canvas, on_canvas)
    if exact := _flat_colors(pixels, change > 0):
        return exact
    if np.median(change) > _FAINTEST:
        raise Unreadable("it is neither a copy of the image with strokes on it, nor strokes on a plain or clear ground")
    changed, clearly = np.count_nonzero(change), np.count_nonzero(change > _FAINTEST)
    if is_copy and (changed > change.size / 2 or changed > 4 * clearly):
        change = _change_beyond_noise(pixels, photo)
    return _sorted_out(pixels, ground, (change > _FAINTEST) & _is_core(change))


def _change_beyond_noise(pixels: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """Compression and resampling move colours beyond those of their neighbours only faintly, or in specks."""
    near = np.ones((3, 3), np.uint8)
    # JPEG keeps brightness and colour apart, so it may pair one neighbour's brightness with another's colour.
    seen, under = (cv2.cvtColor(each, cv2.COLOR_RGB2YCrCb) for each in (pixels, photo))
    allowed = cv2.cvtColor(np.clip(seen, cv2.erode(under, near), cv2.dilate(under, near)), cv2.COLOR_YCrCb2RGB)
    change = np.minimum(_change(pixels, allowed), _change(pixels, photo))
    count, patches = cv2.connectedComponents(cv2.dilate((change > _FAINTEST).view(np.uint8), near))
    strong = change > 2 * _FAINTEST
    # A stroke has some twenty strong pixels, or four in a colour far from the photo's.
    weight = np.bincount(patches[strong], np.square(change[strong] / (2 * _FAINTEST)), count)
    return change * (weight > 40)[np.asarray(patches, np.int32)]


def _change(pixels: np.ndarray, ground: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.absdiff(pixels, ground))
    return np.maximum(np.maximum(red, green), blue)


def _is_core(strength: np.ndarray) -> np.ndarray:
    """At least half as strong as anything near, unlike a blended rim and the ripples of JPEG."""
    return strength > cv2.dilate(strength, np.ones((7, 7), np.uint8)) // 2


def _flat_colors(pixels: np.ndarray, painted: np.ndarray) -> Paint | None:
    """Each colour as a paint, if they are few and each fills a block of 2×2 pixels."""
    codes = pixels[painted].astype(np.int32) @ np.array([65536, 256, 1], np.int32)
    used = np.unique(codes)
    if len(used) > _MOST_PAINTS:
        return None
    numbers = np.zeros(painted.shape, np.uint8)
    numbers[painted] = np.searchsorted(used, codes) + 1
    if not np.isin(np.arange(1, len(used) + 1), numbers[_is_solid(numbers, 2)]).all():
        return None
    return Paint(numbers, [(code >> 16, code >> 8 & 255, code & 255) for code in used.tolist()])


def _is_solid(numbers: np.ndarray, side: int) -> np.ndarray:
    block = np.ones((side, side), np.uint8)
    return cv2.erode(numbers, block) == cv2.dilate(numbers, block)


def _sorted_out(pixels: np.ndarray, ground: np.ndarray | None, painted: np.ndarray) -> Paint:
    if ground is None and (exact := _flat_colors(pixels, painted)):
        return exact
    seen, under = pixels[painted].astype(np.float32), None if ground is None else ground[painted].astype(np.float32)
    paints = _find_paints(seen, under)
    chosen, least = np.zeros(len(seen), np.uint8), np.ones(len(seen), np.float32)
    for number, paint in enumerate(paints, 1):
        misfit, cover = _misfit(seen, under, paint)
        better = (misfit < least) & (cover >= np.quantile(cover[misfit < 1], 0.9) / 2)
        chosen[better], least[better] = number, misfit[better]
    numbers = np.zeros(painted.shape, np.uint8)
    numbers[painted] = chosen
    _drop_fringes(numbers, painted)
    return Paint(numbers, [(red, green, blue) for red, green, blue in np.array(paints, int).reshape(-1, 3).tolist()])


def _misfit(seen: np.ndarray, under: np.ndarray | None, paint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Under 1 where the paint explains a pixel; and how far it covers the ground there."""
    if under is None:
        return np.linalg.norm(seen - paint, axis=1) / _FAINTEST, np.ones(len(seen), np.float32)
    change, full = seen - under, paint - under
    cover = np.clip(np.einsum("ij,ij->i", change, full) / np.maximum(np.einsum("ij,ij->i", full, full), 1), 0, 1)
    return np.linalg.norm(change - cover[:, None] * full, axis=1) / (0.3 * np.linalg.norm(change, axis=1)), cover


def _find_paints(seen: np.ndarray, under: np.ndarray | None) -> list[np.ndarray]:
    paints: list[np.ndarray] = []
    while len(seen) and len(paints) < _MOST_PAINTS:
        sample = slice(None, None, len(seen) // _SAMPLE + 1)
        _, first, counts = np.unique(seen[sample] // 8 @ [1024, 32, 1], return_index=True, return_counts=True)
        tried = np.vstack([seen[sample][first[np.argsort(-counts, kind="stable")[:12]]], _PURE])
        misfits = (_misfit(seen[sample], None if under is None else under[sample], paint)[0] for paint in tried)
        paints.append(tried[np.argmax([np.maximum(1 - misfit**2, 0).sum() for misfit in misfits])])
        left = _misfit(seen, under, paints[-1])[0] >= 1
        seen, under = seen[left], None if under is None else under[left]
    return paints


def _drop_fringes(numbers: np.ndarray, painted: np.ndarray) -> None:
    """Unpaint what is thin and a small part of its stroke: a blend of two paints, or a colour that JPEG has smeared."""
    strokes = cv2.connectedComponents(cv2.dilate(painted.view(np.uint8), np.ones((5, 5), np.uint8)))[1][painted]
    pairs, pair, sizes = np.unique(strokes * 256 + numbers[painted], return_inverse=True, return_counts=True)
    largest = np.zeros(strokes.max(initial=0) + 1, np.int64)
    np.maximum.at(largest, pairs // 256, sizes)
    kept = 3 * sizes >= largest[pairs // 256]
    kept[pair[_is_solid(numbers, 5)[painted]]] = True
    numbers[painted] *= kept[pair]
