"""Small seeded inputs."""

from typing import Any

import numpy as np

from visword.contracts import Traits
from visword.features import Keypoints
from visword.matrices import Matrix, as_matrix
from visword.pixels import to_float

WIDTH = 16
IMAGE_SIZE = (96, 72)


def image(seed: int, size: tuple[int, int] = IMAGE_SIZE) -> np.ndarray:
    """Noisy coloured squares, which have corners, blobs and regions."""
    rng, (width, height) = np.random.default_rng(seed), size
    squares = rng.integers(20, 236, (height // 12 + 1, width // 12 + 1, 3)).repeat(12, axis=0).repeat(12, axis=1)
    return (squares[:height, :width] + rng.integers(-6, 7, (height, width, 3))).astype(np.uint8)


def images() -> dict[str, np.ndarray]:
    return {
        "an RGB uint8 image": image(0),
        "a second RGB uint8 image": image(1),
        "a grey uint8 image": image(2, (67, 101))[..., 1].copy(),
        "an RGB float32 image": to_float(image(3, (81, 70))),
        "a grey float32 image": to_float(image(4)[..., 1]),
    }


def bare_images() -> dict[str, np.ndarray]:
    return {
        "a 1×1 image": image(5, (1, 1))[..., 0].copy(),
        "an image one pixel high": image(6, (90, 1)),
        "an image two pixels wide": to_float(image(7, (2, 90))),
        "an image of one colour": np.full((64, 64, 3), 128, np.uint8),
        "a black image": np.zeros((64, 64), np.float32),
    }


def hints(shape: tuple[int, ...]) -> dict[str, Any]:
    """Each kind of hint, for an object in the middle."""
    height, width = shape[:2]
    x, y = width // 6, height // 6
    trimap, scribbles = np.zeros((height, width), np.float32), np.zeros((height, width), np.int32)
    trimap[y : height - y, x : width - x] = 0.5
    trimap[2 * y : height - 2 * y, 2 * x : width - 2 * x] = 1
    trimap[0, 0], scribbles[0, : width // 2 + 1], scribbles[height // 2, width // 2 : width - 2 * x] = 0, 2, 1
    return {"box": (x, y, width - x, height - y), "scribbles": scribbles, "trimap": trimap}


def poor_hints(shape: tuple[int, ...]) -> dict[str, tuple[str, Any]]:
    """Hints that say little, each with its kind."""
    usual, (height, width) = hints(shape), shape[:2]
    strokes, seeds = usual["scribbles"], np.zeros((height, width), np.int32)
    seeds[height // 2, width // 2], seeds[0, 0] = 1, 2
    several = strokes.copy()
    several[-1] = 7
    return {
        "a box that covers the image": ("box", (0, 0, width, height)),
        "a box of one pixel": ("box", (5, 5, 6, 6)),
        "one seed pixel a side": ("scribbles", seeds),
        "scribbles on the object alone": ("scribbles", strokes * (strokes == 1)),
        "scribbles on the background alone": ("scribbles", strokes * (strokes == 2)),
        "scribbles numbered 1, 2 and 7": ("scribbles", several),
        "a trimap with nothing known": ("trimap", np.full((height, width), 0.5, np.float32)),
        "a trimap with nothing unknown": ("trimap", usual["trimap"].round()),
        "a trimap with no background": ("trimap", usual["trimap"].clip(0.5, 1)),
    }


def keypoints(count: int, size: tuple[int, int] = IMAGE_SIZE, seed: int = 0) -> Keypoints:
    """Of many sizes and angles. The first two lie in the image's corners."""
    rng = np.random.default_rng(seed)
    xy = np.vstack([[0, 0], [1, 1], rng.random((count, 2))])[:count] * np.subtract(size, 1)
    sides, angles = rng.uniform(8, 32, count), rng.uniform(0, 2 * np.pi, count)
    return Keypoints.at(xy, size, size=sides, angle=angles, response=rng.random(count))


def labels(count: int, classes: int = 3) -> np.ndarray:
    return np.arange(count) % classes


def rows(count: int, traits: Traits, seed: int = 0, classes: int = 3) -> Matrix:
    """Rows with these traits, each near the centre of its class in `labels`."""
    rng, centres = np.random.default_rng(seed), np.random.default_rng(100).random((classes, WIDTH))
    values = (centres[labels(count, classes)] + rng.normal(0, 0.1, (count, WIDTH))).clip(0.2, 1) - 0.2
    if traits.binary:
        return (255 * values).astype(np.uint8)
    return in_form(values - 0.3 * traits.signed, traits)


def zeros(count: int, traits: Traits) -> Matrix:
    return np.zeros((count, WIDTH), np.uint8) if traits.binary else in_form(np.zeros((count, WIDTH)), traits)


def in_form(values: np.ndarray, traits: Traits) -> Matrix:
    from scipy.sparse import csr_array

    return as_matrix(csr_array(values) if traits.sparse else values)
