"""Mean shift on images against EDISON, and on points against scikit-learn."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs

import visword
from harness import bsds, edison
from harness.results import Result, Row
from harness.stages import compare
from visword_plugins.density import MeanShift

_USUAL = {"name": "mean_shift", "spatial_radius": 7, "range_radius": 6.5, "min_size": 20}


def mean_shift_images() -> Iterator[Row]:
    """BSDS500 validation at (7, 6.5, 20) against EDISON, and the recipe as shipped."""
    images = bsds.images()
    theirs = _result(*edison.segment(images, 7, 6.5, 20))
    for jobs, threads in ((1, "one thread"), (None, "all cores")):
        usual = visword.from_recipe({"task": "segmentation", "preprocess": [], "segmenter": _USUAL, "jobs": jobs})
        yield Row(f"mean shift (7, 6.5, 20), {threads}", _segment(usual, images), "EDISON", theirs)
    yield Row("recipe mean-shift", _segment(visword.from_recipe("mean-shift"), images))


def mean_shift_points() -> Iterator[Row]:
    """Modes of six generated clusters in 2, 5 and 64 dimensions, from every point and from a grid."""
    for width, bandwidth in ((2, 1.5), (5, 3.0), (64, 12.0)):
        # In 64 dimensions most nodes of a grid find no point, and scikit-learn loses modes or fails.
        for count, bin_seeding in ((2000, False), (10_000, True))[: 1 if width == 64 else 2]:
            points = make_blobs(count, width, centers=6, random_state=0)[0]
            yield _modes(points, bandwidth=bandwidth, bin_seeding=bin_seeding)


def _segment(pipeline: Any, images: list[np.ndarray]) -> Result:
    pipeline.segment(images[0])  # compiles
    start = time.perf_counter()
    found = [pipeline.segment(image).labels for image in images]
    return _result(found, time.perf_counter() - start)


def _result(found: list[np.ndarray], seconds: float) -> Result:
    covering = ", ".join(f"{half} {score:.3f}" for half, score in bsds.covering_by_half(found).items())
    regions = np.mean([len(np.unique(labels)) for labels in found])
    return Result(seconds / len(found), f"covering: {covering}; {regions:,.0f} regions")


def _modes(points: np.ndarray, **settings: Any) -> Row:
    reference = cluster.MeanShift(**settings).fit(points).cluster_centers_

    def agreement(model: Any) -> str:
        gaps = cdist(model.cluster_centers_, reference) / settings["bandwidth"]
        return f"{len(gaps)} modes, {max(gaps.min(0).max(), gaps.min(1).max()):.4f} bandwidths from the peer's"

    return compare(
        f"mean shift, {len(points):,} × {points.shape[1]}{', bin seeding' * settings['bin_seeding']}",
        lambda: MeanShift(**settings).fit(points),
        "scikit-learn",
        lambda: cluster.MeanShift(**settings).fit(points),
        agreement,
    )
