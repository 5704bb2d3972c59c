"""Times one stage beside its peer, on one thread."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import visword
from harness.data import image_files, scene15
from harness.results import Result, Row
from visword_plugins.descriptors import DenseSIFT
from visword_plugins.detectors import Grid

_ROUNDS = 7
_ENOUGH_SECONDS = 10


def compare(
    title: str,
    ours: Callable[[], Any],
    peer: str,
    theirs: Callable[[], Any],
    quality: Callable[[Any], str],
    per: int = 1,
) -> Row:
    """Each side's best time, divided by `per` items, and the `quality` of what it returned.

    The sides take turns, so that a drift in the machine's speed falls on both.
    """
    best, outputs = [math.inf, math.inf], [None, None]
    with visword.use_jobs(1), threadpool_limits(1):
        ours()  # compiles
        deadline = time.perf_counter() + _ENOUGH_SECONDS
        for done in range(_ROUNDS):
            if done >= 2 and time.perf_counter() > deadline:
                break
            for side, function in enumerate((ours, theirs)):
                outputs[side] = None
                start = time.perf_counter()
                outputs[side] = function()
                best[side] = min(best[side], time.perf_counter() - start)
    our_result, their_result = (Result(best[side] / per, quality(outputs[side])) for side in (0, 1))
    return Row(title, our_result, peer, their_result)


def scenes(count: int) -> list[np.ndarray]:
    """Grey Scene-15 images, evenly from all classes."""
    files = image_files(scene15() / "train") + image_files(scene15() / "test")
    picks = np.linspace(0, len(files) - 1, count).astype(int)
    return [visword.to_grey(visword.read_image(files[pick])) for pick in picks]


def dense_features(image: np.ndarray) -> visword.Features:
    return DenseSIFT().describe(image, Grid(step=8, sizes=[16]).detect(image))


def descriptor_sample() -> np.ndarray:
    """100,000 dense SIFT descriptors."""
    rows = np.concatenate([dense_features(image).descriptors for image in scenes(150)])
    return np.random.default_rng(0).choice(rows, 100_000, replace=False)
