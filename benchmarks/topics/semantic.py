"""Semantic labels, learned from the first five frames of a clip and tested on its last five."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import visword
from harness.data import data_set
from harness.results import Result, Row

Method = Callable[[list[Path], list[Path], list[Path]], list[np.ndarray]]


def semantic() -> Iterator[Row]:
    """Training and prediction together, on all cores. The forest takes minutes, so each side is timed once."""
    for clip in sorted(path.parent for path in data_set("video").glob("*/truth")):
        frames, masks = (sorted((clip / name).iterdir()) for name in ("frames", "truth"))
        _visword(frames[:1], masks[:1], frames[:1])  # compiles
        ours, theirs = (_timed(method, frames, masks) for method in (_visword, _forest))
        yield Row(f"semantic, {clip.name}", ours, "a forest on scikit-image's multiscale features", theirs)


def _timed(method: Method, frames: list[Path], masks: list[Path]) -> Result:
    start = time.perf_counter()
    found = method(frames[:5], masks[:5], frames[-5:])
    seconds = time.perf_counter() - start
    return Result(seconds, f"mean IoU {visword.score_semantic(found, masks[-5:])['mean_iou']:.3f}")


def _visword(images: list[Path], masks: list[Path], new: list[Path]) -> list[np.ndarray]:
    model = visword.from_recipe("semantic").fit(images, masks)
    return [model.segment(path).labels for path in new]


def _forest(images: list[Path], masks: list[Path], new: list[Path]) -> list[np.ndarray]:
    def features(path: Path) -> np.ndarray:
        return multiscale_basic_features(visword.read_image(path), channel_axis=-1)

    X, y = np.stack([features(path) for path in images]), np.stack([visword.read_labels(path) for path in masks])
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(X[y > 0], y[y > 0])
    return [forest.predict(each.reshape(-1, X.shape[-1])).reshape(each.shape[:2]) for each in map(features, new)]
