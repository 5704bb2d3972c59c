"""Normalized cuts against scikit-image and scikit-learn, on BSDS500."""

import time
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

import visword
from harness import bsds
from harness.results import Result, Row
from harness.stages import compare
from visword_plugins.graphs import gaussian_affinity, kway_cut, ncut_value

_TIMED, _PARTS = 10, 8


def ncut_regions() -> Iterator[Row]:
    """The recipe ncut against scikit-image's SLIC and cut_normalized."""
    pipeline, images = visword.from_recipe("ncut"), bsds.images()
    yield compare(
        f"ncut, an image of the first {_TIMED}",
        lambda: [pipeline.segment(image).labels for image in images[:_TIMED]],
        "scikit-image",
        lambda: [_scikit_image(image) for image in images[:_TIMED]],
        lambda labels: f"covering {bsds.covering(labels):.3f}",
        per=_TIMED,
    )
    start = time.perf_counter()
    labels = [pipeline.segment(image).labels for image in images]
    seconds = (time.perf_counter() - start) / len(images)
    scores = ", ".join(f"{half} {score:.3f}" for half, score in bsds.covering_by_half(labels).items())
    yield Row(f"ncut, an image of all {len(images)}", Result(seconds, f"covering: {scores}"))


def ncut_pixels() -> Iterator[Row]:
    """Eight parts of a graph of pixels against scikit-learn's spectral clustering with AMG. A lower Ncut is better."""
    matrices = [gaussian_affinity(image, radius=1) for image in bsds.images(5)]
    yield compare(
        f"ncut, {_PARTS} parts of 481×321 pixels, 4-connected",
        lambda: [kway_cut(W, _PARTS) for W in matrices],
        "scikit-learn, AMG",
        lambda: [_scikit_learn(W) for W in matrices],
        lambda labels: f"Ncut {np.mean(list(map(ncut_value, matrices, labels))):.4f}",
        per=len(matrices),
    )


def _scikit_image(image: np.ndarray) -> np.ndarray:
    """The settings of its gallery's example."""
    from skimage import graph, segmentation

    labels = segmentation.slic(image, compactness=30, n_segments=400, start_label=1)
    return graph.cut_normalized(labels, graph.rag_mean_color(image, labels, mode="similarity"), rng=0)


def _scikit_learn(W: csr_array) -> np.ndarray:
    from sklearn.cluster import spectral_clustering

    return spectral_clustering(W, n_clusters=_PARTS, eigen_solver="amg", random_state=0)
