"""Strong changes of viewpoint, scale, blur and light, applied to photographs and to generated pages."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

import visword
from harness import pages


def _seen_through(image: np.ndarray, matrix: np.ndarray, smoothing: float) -> np.ndarray:
    """A homography about the centre, after the blur that stands in for a camera's larger pixels."""
    height, width = image.shape
    shift = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
    smooth = cv2.GaussianBlur(image, (0, 0), smoothing)
    return cv2.warpPerspective(smooth, shift @ matrix @ np.linalg.inv(shift), (width, height), borderValue=[110])


def _turn(angle: float, scale: float = 1) -> np.ndarray:
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _viewpoint(image: np.ndarray, rng: Generator) -> np.ndarray:
    """From 50 to 60 degrees to one side."""
    angle, axis = np.radians(rng.uniform(50, 60)), rng.uniform(0, np.pi)
    tilt = np.array([[np.cos(angle), 0, 0], [0, 1, 0], [0.5 * np.sin(angle) / max(image.shape), 0, 1]])
    return _seen_through(image, _turn(-axis) @ tilt @ _turn(axis), 0.6)


def _far(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Three to four times smaller, and turned."""
    return _seen_through(image, _turn(rng.uniform(0, 7), 1 / rng.uniform(3, 4)), 1.4)


def _near(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Three to four times larger, and turned."""
    return _seen_through(image, _turn(rng.uniform(0, 7), rng.uniform(3, 4)), 0.4)


def _blur(image: np.ndarray, rng: Generator) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), max(image.shape) * rng.uniform(0.006, 0.009))


def _light(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Dark, and darker towards one side."""
    return 255 * (image / 255) ** rng.uniform(1.3, 2) * np.linspace(0.08, 0.35, image.shape[1])


WARPS: dict[str, Callable[[np.ndarray, Generator], np.ndarray]] = {
    "viewpoint": _viewpoint,
    "far": _far,
    "near": _near,
    "blur": _blur,
    "light": _light,
}


def originals(photos: list[Path], page_count: int) -> Iterator[np.ndarray]:
    """The photographs in grey, then pages of one type at a quarter of their size, every other one with a picture."""
    yield from (visword.to_grey(visword.read_image(photo)) for photo in photos)
    for number in range(page_count):
        sheet, _ = pages.page(number, pages.picture(number, photos) if number % 2 else None)
        yield cv2.resize(sheet, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)


def views(image: np.ndarray, seed: int) -> list[np.ndarray]:
    """The image under each of the warps, with a sensor's noise."""
    rng = np.random.default_rng(seed)
    noisy = (warp(image, rng) + rng.normal(0, 1.5, image.shape) for warp in WARPS.values())
    return [np.clip(np.rint(view), 0, 255).astype(np.uint8) for view in noisy]
