"""Closed-form matting on the alphamatting.com training images."""

from collections.abc import Iterator

import cv2
import numpy as np

import visword
from harness.data import data_set
from harness.results import Row
from harness.stages import compare


def matting() -> Iterator[Row]:
    """The recipe matting against pymatting's closed form, alpha alone, with the given trimaps and wider ones."""
    for wider in (0, 10):
        yield _compare(wider)


def _compare(wider: int) -> Row:
    from pymatting import estimate_alpha_cf  # it compiles at import

    folder, pipeline = data_set("matting"), visword.from_recipe("matting")
    files = sorted((folder / "images").glob("*.png"))
    images = [visword.to_rgb(visword.read_image(file)) for file in files]
    truths = [visword.read_alpha(folder / "truth" / file.name) for file in files]
    trimaps = [_widened(visword.read_alpha(folder / "trimaps" / file.name), wider) for file in files]
    doubles = [(image / 255, trimap.astype(np.float64)) for image, trimap in zip(images, trimaps, strict=True)]

    def quality(alphas: list[np.ndarray]) -> str:
        sad = [visword.score_matte(alpha, truths[i], trimap=trimaps[i])["sad"] for i, alpha in enumerate(alphas)]
        return f"SAD all {np.mean(sad):.2f}, even {np.mean(sad[::2]):.2f}, odd {np.mean(sad[1::2]):.2f}"

    return compare(
        f"matting, an image, trimap {wider} px wider" if wider else "matting, an image",
        lambda: [pipeline.segment(image, trimap=trimap).alpha for image, trimap in zip(images, trimaps, strict=True)],
        "pymatting",
        lambda: [estimate_alpha_cf(image, trimap) for image, trimap in doubles],
        quality,
        per=len(images),
    )


def _widened(greys: np.ndarray, pixels: int) -> np.ndarray:
    unknown = ((greys > 0) & (greys < 1)).astype(np.uint8)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * pixels + 1, 2 * pixels + 1))
    return np.where(cv2.dilate(unknown, disc), np.float32(0.5), greys)
