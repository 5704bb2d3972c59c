"""k-means and exact search by faiss."""

from typing import Any

import numpy as np

from harness.blas import import_with_best_kernels

faiss = import_with_best_kernels("faiss")


def kmeans_words(X: np.ndarray, count: int) -> np.ndarray:
    # By default faiss would keep only 256 descriptors a word.
    kmeans = faiss.Kmeans(X.shape[1], count, niter=20, seed=0, max_points_per_centroid=len(X))
    kmeans.train(X)
    return kmeans.centroids


def word_index(words: np.ndarray) -> Any:
    index = faiss.IndexFlatL2(words.shape[1])
    index.add(words)
    return index
