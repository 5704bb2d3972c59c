"""Gram matrices at the size of Scene-15: every image against 1,500 for training."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics.pairwise import manhattan_distances

from harness.results import Row
from harness.stages import compare, dense_features, descriptor_sample, scenes
from visword_plugins.coders import VQ
from visword_plugins.kernels import Intersection
from visword_plugins.poolers import Pyramid
from visword_plugins.vocabularies import KMeans

_IMAGES, _TRAINING, _WIDTH = 4485, 1500, 4200


def gram() -> Iterator[Row]:
    """The intersection kernel on real pyramid vectors against scikit-learn's Manhattan distances."""
    vocabulary = KMeans(words=200).fit(descriptor_sample())
    features = map(dense_features, scenes(_IMAGES))
    pooled = [Pyramid().pool(VQ().encode(rows, vocabulary), keypoints) for keypoints, rows in features]
    yield _intersection("pyramids", np.stack(pooled).reshape(_IMAGES, _WIDTH))


def gram_dense() -> Iterator[Row]:
    """The same on random vectors, which have no zeros to skip."""
    yield _intersection("random", np.random.default_rng(0).random((_IMAGES, _WIDTH), np.float32))


def _intersection(what: str, A: np.ndarray) -> Row:
    B = A[:_TRAINING].copy()
    exact = np.array([np.minimum(row, B).sum(axis=1, dtype=np.float64) for row in A[-10:]])
    return compare(
        f"intersection Gram, {what}, {100 * np.mean(A == 0):.0f} % zeros",
        lambda: Intersection()(A, B),
        "scikit-learn",
        lambda: (A.sum(axis=1)[:, None] + B.sum(axis=1) - manhattan_distances(A, B)) / 2,
        lambda matrix: f"error {np.abs(matrix[-10:] - exact).max() / exact.max():.0e}",
    )
