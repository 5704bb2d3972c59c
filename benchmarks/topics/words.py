"""Learning words and finding the nearest. Distortion is the mean squared distance to the word given."""

from collections.abc import Iterator

import numpy as np

from glue.words import kmeans_words, word_index
from harness.results import Row
from harness.stages import compare, descriptor_sample
from visword_plugins.nearest import WordSearch
from visword_plugins.vocabularies import KMeans

_SIZES = (200, 1024)


def nearest_word() -> Iterator[Row]:
    """The nearest of 200 and of 1,024 words against faiss's flat index."""
    X = descriptor_sample()
    for size in _SIZES:
        yield _nearest(X, KMeans(words=size, rounds=5).fit(X).words_)


def kmeans() -> Iterator[Row]:
    """k-means on 100,000 descriptors against 20 rounds of faiss's."""
    X = descriptor_sample()
    for size in _SIZES:
        yield _kmeans(X, size)


def _nearest(X: np.ndarray, words: np.ndarray) -> Row:
    search, index = WordSearch(words), word_index(words)
    return compare(
        f"nearest of {len(words):,} words, a descriptor",
        lambda: search.nearest(X)[0],
        "faiss",
        lambda: index.search(X, 1)[1],
        lambda nearest: _distortion(X, words, nearest),
        per=len(X),
    )


def _kmeans(X: np.ndarray, size: int) -> Row:
    return compare(
        f"k-means, {size:,} words",
        lambda: KMeans(words=size).fit(X).words_,
        "faiss",
        lambda: kmeans_words(X, size),
        lambda words: _distortion(X, words, word_index(words).search(X, 1)[1]),
    )


def _distortion(X: np.ndarray, words: np.ndarray, nearest: np.ndarray) -> str:
    return f"distortion {np.square(X - words[nearest[:, 0]]).sum(axis=1).mean():.4f}"
