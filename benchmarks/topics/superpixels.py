"""Graph-based segmentation and superpixels on BSDS500."""

from collections.abc import Iterator

import numpy as np
from skimage import color, segmentation

import visword
from harness import bsds
from harness.results import Row
from harness.stages import compare
from visword_plugins.segmenters import SLIC


def felzenszwalb() -> Iterator[Row]:
    """The recipe felzenszwalb against scikit-image at its best setting."""
    images, pipeline = bsds.images(), visword.from_recipe("felzenszwalb")
    labs = [color.rgb2lab(image) / 255 for image in images]
    yield compare(
        "felzenszwalb, a 481×321 image",
        lambda: [pipeline.segment(image).labels for image in images],
        "scikit-image, given L*a*b*",
        lambda: [segmentation.felzenszwalb(lab, scale=120, sigma=0.8, min_size=2000) for lab in labs],
        lambda results: "covering " + ", ".join(f"{k} {v:.3f}" for k, v in bsds.covering_by_half(results).items()),
        per=len(images),
    )


def slic() -> Iterator[Row]:
    """SLIC against scikit-image, by the share of the colours' variance that the superpixels' means keep."""
    images = bsds.images(30, "odd")

    def quality(results: list[np.ndarray]) -> str:
        explained = np.mean([_explained(labels, image) for labels, image in zip(results, images, strict=True)])
        return f"explained variation {explained:.3f}, {np.mean([r.max() + 1 for r in results]):.0f} regions"

    # scikit-image ends with fewer regions than it is asked for, so it is asked for more.
    yield compare(
        "slic, a 481×321 image",
        lambda: [SLIC(regions=400)(image).labels for image in images],
        "scikit-image",
        lambda: [segmentation.slic(image, 440, compactness=20, start_label=0) for image in images],
        quality,
        per=len(images),
    )


def _explained(labels: np.ndarray, image: np.ndarray) -> float:
    means = visword.region_means(labels, image)[0]
    return float(1 - np.mean((image - means[labels]) ** 2) / image.var(axis=(0, 1)).mean())
