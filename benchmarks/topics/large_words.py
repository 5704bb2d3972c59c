"""Large vocabularies, on RootSIFT of UKBench. Recall is the share of descriptors that get their truly nearest word.

The words are learned from some objects and searched with others, an image's worth of descriptors at a time. The peer is
the fastest of several faiss indexes of the same words, each at the least effort that reaches visword's recall.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import visword
from glue.words import faiss, word_index
from harness.data import data_set
from harness.results import Result, Row
from harness.stages import compare
from visword_plugins.coders import VQ
from visword_plugins.vocabularies import KMeans, Tree

_BATCH = 2000
_EFFORTS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 64, 80, 96, 128, 192, 256, 384, 512)

_Search = Callable[[np.ndarray], np.ndarray]


def large_vocabularies() -> Iterator[Row]:
    """Trees and approximate k-means of 4,096 and 65,536 words against faiss's IVF and HNSW at equal recall."""
    sample, queries = _descriptors()
    for words in (4096, 65_536):
        rows = sample[: Tree(words=words).sample_size]
        for vocabulary in (Tree(words=words), KMeans(words=words, rounds=2, probes=8)):
            yield _learning(vocabulary, rows, queries)
            yield _searching(vocabulary, queries)


def million_words() -> Iterator[Row]:
    """A tree of a million words, learned from jittered copies of the descriptors."""
    sample, queries = _descriptors()
    tree, rng = Tree(words=1_000_000), np.random.default_rng(0)
    jittered = rng.standard_normal((tree.sample_size, sample.shape[1]), np.float32)
    jittered *= 0.015
    for start in range(0, len(jittered), len(sample)):
        jittered[start : start + len(sample)] += sample[: len(jittered) - start]
    queries = queries[:_BATCH]
    yield _learning(tree, jittered, queries)
    truth = word_index(tree.words_).search(queries, 1)[1][:, 0]
    for probes in (8, 32):
        seconds, found = _trial(partial(_words_of, VQ(probes=probes), tree), queries)
        result = Result(seconds / len(queries), f"recall {np.mean(found == truth):.3f}")
        yield Row(f"search {_title(tree)}, {probes} probes, a descriptor", result)


def _descriptors() -> tuple[np.ndarray, np.ndarray]:
    """Shuffled descriptors of the first four fifths of the objects, and those of some views of the others."""
    files, sift = sorted(data_set("ukbench400").rglob("*.jpg")), cv2.SIFT.create(2500, contrastThreshold=0.01)

    def describe(paths: list[Path]) -> np.ndarray:
        images = (visword.to_grey(visword.read_image(path)) for path in paths)
        X = np.concatenate([sift.detectAndCompute(image, None)[1] for image in images])
        return np.sqrt(X / np.maximum(X.sum(axis=1, keepdims=True), 1))

    cut = len(files) * 4 // 5
    return np.random.default_rng(0).permutation(describe(files[:cut])), describe(files[cut::8])


def _words_of(coder: VQ, vocabulary: visword.Vocabulary, X: np.ndarray) -> np.ndarray:
    return coder.encode(X, vocabulary).index


def _title(vocabulary: visword.Vocabulary) -> str:
    return f"{type(vocabulary).__name__.lower()} of {vocabulary.words:,} words"


def _learning(vocabulary: visword.Vocabulary, sample: np.ndarray, queries: np.ndarray) -> Row:
    with visword.use_jobs(1), threadpool_limits(1):
        Tree(words=300).fit(sample[:3000])  # compiles
        start = time.perf_counter()
        vocabulary.fit(sample)
        seconds = time.perf_counter() - start
    distortion = np.square(queries - vocabulary.words_[VQ().encode(queries, vocabulary).index]).sum(axis=1).mean()
    title = f"learn {_title(vocabulary)} from {len(sample):,} descriptors"
    return Row(title, Result(seconds, f"distortion {distortion:.4f}"))


def _searching(vocabulary: visword.Vocabulary, queries: np.ndarray) -> Row:
    truth = word_index(vocabulary.words_).search(queries, 1)[1][:, 0]
    ours = partial(_words_of, VQ(), vocabulary)
    name, theirs = _fastest_peer(vocabulary.words_, queries, truth, float(np.mean(ours(queries) == truth)))
    return compare(
        f"search {_title(vocabulary)}, a descriptor",
        lambda: _in_batches(ours, queries),
        f"faiss {name}",
        lambda: _in_batches(theirs, queries),
        lambda found: f"recall {np.mean(found == truth):.3f}",
        per=len(queries),
    )


def _fastest_peer(words: np.ndarray, queries: np.ndarray, truth: np.ndarray, recall: float) -> tuple[str, _Search]:
    cells = round(len(words) ** 0.5)
    tried: list[tuple[float, str, _Search]] = []
    # The third scans 4-bit codes and then measures the best few.
    for name in (f"IVF{cells},Flat", f"IVF{4 * cells},Flat", f"IVF{cells},PQ64x4fs,RFlat", "HNSW32"):
        index = faiss.index_factory(words.shape[1], name)
        if "IVF" in name:
            faiss.downcast_index(faiss.extract_index_ivf(index)).cp.min_points_per_centroid = 1  # silences a warning
        index.train(words)
        index.add(words)
        if name.endswith("RFlat"):
            index.k_factor = 16

        def search(X: np.ndarray, index: Any = index) -> np.ndarray:
            return index.search(X, 1)[1][:, 0]

        for effort in _EFFORTS:
            faiss.ParameterSpace().set_index_parameter(index, "efSearch" if "HNSW" in name else "nprobe", effort)
            seconds, found = _trial(search, queries)
            if any(seconds > 2 * least for least, *_ in tried):
                break
            if np.mean(found == truth) >= recall:
                tried.append((seconds, f"{name} at {effort}", search))
                break
    return min(tried, key=lambda trial: trial[0])[1:]


def _trial(search: _Search, queries: np.ndarray) -> tuple[float, np.ndarray]:
    with visword.use_jobs(1), threadpool_limits(1):
        start = time.perf_counter()
        found = _in_batches(search, queries)
        return time.perf_counter() - start, found


def _in_batches(search: _Search, queries: np.ndarray) -> np.ndarray:
    return np.concatenate([search(queries[start : start + _BATCH]) for start in range(0, len(queries), _BATCH)])
