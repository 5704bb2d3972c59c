"""What the engine adds to the time of a plain NumPy plugin. At 1.1 times the bare loop, the speed-up is 0.91."""

from collections.abc import Iterator

import numpy as np

import visword
from harness.results import Row
from harness.stages import compare, dense_features, scenes
from visword_plugins.descriptors import DenseSIFT
from visword_plugins.detectors import Grid
from visword_plugins.poolers import Avg
from visword_plugins.vocabularies import KMeans

_IMAGES = 150


def _triangle(X: np.ndarray, words: np.ndarray) -> np.ndarray:
    squares = (X**2).sum(axis=1, keepdims=True) - 2 * X @ words.T + (words**2).sum(axis=1)
    distances = np.sqrt(np.maximum(squares, 0))
    return np.maximum(0, distances.mean(axis=1, keepdims=True) - distances)


class _Triangle(visword.Coder):
    def encode(self, X: np.ndarray, vocabulary: visword.Vocabulary) -> np.ndarray:
        return _triangle(X, vocabulary.words_)


def plugin() -> Iterator[Row]:
    """A NumPy coder in a pipeline against the same calls in a loop, from images to vectors."""
    images = scenes(_IMAGES)
    model = visword.EncodingPipeline(
        detector=Grid(step=8, sizes=[16]),
        descriptor=DenseSIFT(),
        vocabulary=KMeans(words=200, samples=5000),
        coder=_Triangle(),
        pooler=Avg(),
        jobs=1,
    ).fit(images[::10])
    words = model.fitted_.vocabulary.words_

    def bare() -> np.ndarray:
        return np.stack([_triangle(dense_features(image).descriptors, words).mean(axis=0) for image in images])

    exact = bare()
    yield compare(
        "NumPy coder, an image",
        lambda: model.transform(images),
        "bare loop",
        bare,
        lambda vectors: f"error {np.abs(vectors - exact).max():.0e}",
        per=_IMAGES,
    )
