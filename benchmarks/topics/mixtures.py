"""Mixtures, Fisher vectors and VLAD against VLFeat, on the descriptors of the recipe `fisher`.

Both sides encode with the same vocabulary. The gap is the largest distance, over the images, between a side's
unit vector and VLFeat's.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from cyvlfeat.fisher import fisher as their_fisher
from cyvlfeat.gmm import gmm as their_gmm
from cyvlfeat.kmeans import kmeans_quantize
from cyvlfeat.vlad import vlad as their_vlad
from scipy.special import logsumexp

from harness.results import Row
from harness.stages import compare, scenes
from visword import Coder, Features, Vocabulary
from visword_plugins.coders import VLAD, Fisher
from visword_plugins.descriptors import DenseSIFT
from visword_plugins.detectors import Grid
from visword_plugins.poolers import Avg
from visword_plugins.transforms import L2, PCA, Position, Power, Root
from visword_plugins.vocabularies import GMM, KMeans


def mixture() -> Iterator[Row]:
    """128 Gaussians from 25,000 descriptors against 20 rounds of VLFeat's EM."""
    _, X = _descriptors()

    def ours() -> tuple[np.ndarray, ...]:
        gmm = GMM(words=128).fit(X)
        return gmm.words_, gmm.variances_, gmm.weights_

    yield compare(
        "mixture, 128 components",
        ours,
        "VLFeat",
        lambda: their_gmm(X, 128, max_num_iterations=20, init_mode="kmeans")[:3],
        lambda fitted: f"log-likelihood {_log_likelihood(X, *fitted):.2f}",
    )


def fisher_vectors() -> Iterator[Row]:
    """Improved Fisher vectors against VLFeat's, with all posteriors and with the best alone."""
    images, X = _descriptors()
    gmm = GMM(words=128).fit(X)
    parameters = [part.astype(np.float32) for part in (gmm.words_, gmm.variances_, gmm.weights_)]
    for title, coder, fast in (("soft", Fisher(), False), ("best component", Fisher(negligible=1), True)):
        yield _encoding(
            f"Fisher vector, {title}, an image",
            images,
            lambda image, coder=coder: Power().transform(_pooled(coder, gmm, image)),
            lambda rows, fast=fast: their_fisher(rows, *parameters, improved=True, fast=fast),
        )


def vlad_vectors() -> Iterator[Row]:
    """VLAD of 256 words against VLFeat's, the search for the words included."""
    images, X = _descriptors()
    kmeans = KMeans(words=256).fit(X)
    one_hot = np.eye(256, dtype=np.float32)

    def theirs(rows: np.ndarray) -> np.ndarray:
        nearest = kmeans_quantize(rows, kmeans.words_)
        return their_vlad(rows, kmeans.words_, one_hot[nearest], normalize_components=True)

    yield _encoding("VLAD, an image", images, lambda image: _pooled(VLAD(), kmeans, image), theirs)


def _descriptors() -> tuple[list[Features], np.ndarray]:
    """The features of 15 images, and a sample from those of 30 others."""
    grid = Grid(step=6, sizes=[16, 24, 32])
    images = [DenseSIFT().describe(image, grid.detect(image)) for image in scenes(45)]
    roots = [Root().transform(image.descriptors) for image in images]
    pca = PCA(dimensions=80).fit(np.concatenate(roots)[::8])
    images = [
        Features(keypoints, Position().transform(pca.transform(rows), keypoints))
        for (keypoints, _), rows in zip(images, roots, strict=True)
    ]
    others = np.concatenate([image.descriptors for i, image in enumerate(images) if i % 3])
    return images[::3], np.random.default_rng(0).choice(others, 25_000, replace=False)


def _pooled(coder: Coder, vocabulary: Vocabulary, image: Features) -> np.ndarray:
    return Avg().pool(coder.encode(image.descriptors, vocabulary), image.keypoints)


def _encoding(title: str, images: list[Features], ours: Callable[..., Any], theirs: Callable[..., Any]) -> Row:
    reference = np.stack([theirs(image.descriptors) for image in images])
    return compare(
        title,
        lambda: [L2().transform(ours(image))[0] for image in images],
        "VLFeat",
        lambda: [theirs(image.descriptors) for image in images],
        lambda vectors: f"gap {np.linalg.norm(vectors - reference, axis=1).max():.1e}",
        per=len(images),
    )


def _log_likelihood(X: np.ndarray, *parameters: np.ndarray) -> float:
    X, means, variances, weights = (part.astype(np.float64) for part in (X, *parameters))
    constants = (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1)
    squares = X**2 @ (1 / variances).T - 2 * X @ (means / variances).T + constants
    return logsumexp(np.log(weights) - squares / 2, axis=1).mean()
