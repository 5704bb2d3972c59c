"""The BSDS500 validation set. Settings are chosen on its even half, so the odd half is the fair one."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from harness.data import data_set
from visword import read_image
from visword.evaluation.overlaps import Overlaps

HALVES = {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}


def files(half: str = "all") -> list[Path]:
    return sorted((data_set("bsds500") / "val" / "images").glob("*.jpg"))[HALVES[half]]


def images(count: int | None = None, half: str = "all") -> list[np.ndarray]:
    """The first `count` images of a half."""
    return [read_image(path) for path in files(half)[:count]]


def covering(label_images: Sequence[np.ndarray], half: str = "all") -> float:
    """The covering of results for the first images of a half, pooled over people and images."""
    return _pooled(label_images, files(half))


def covering_by_half(label_images: Sequence[np.ndarray]) -> dict[str, float]:
    """The covering of results for the first images of the whole set: of all, the even and the odd ones."""
    return {half: _pooled(label_images[part], files(half)) for half, part in HALVES.items()}


def _pooled(label_images: Sequence[np.ndarray], paths: list[Path]) -> float:
    pairs = zip(label_images, paths[: len(label_images)], strict=True)
    tables = [Overlaps(labels, true) for labels, path in pairs for true in _truth(path)]
    return float(np.average([table.covering() for table in tables], weights=[table.pixels for table in tables]))


@cache
def _truth(image: Path) -> list[np.ndarray]:
    from scipy.io import loadmat

    people = loadmat(image.parents[1] / "groundTruth" / f"{image.stem}.mat")["groundTruth"].ravel()
    return [np.ascontiguousarray(person["Segmentation"].item()) for person in people]
