"""LLC: each descriptor as an affine combination of its five nearest words, max-pooled."""

import numpy as np

from glue import kernels
from glue.encode import Encoder
from glue.pyramid import max_pool
from glue.sift import Patches
from glue.words import kmeans_words, word_index

gram = kernels.linear

_NEIGHBORS = 5


def learn(sample: Patches, count: int) -> Encoder:
    words = kmeans_words(sample.descriptors, count)
    index = word_index(words)

    def encode(patches: Patches) -> np.ndarray:
        nearest = index.search(patches.descriptors, _NEIGHBORS)[1]
        offsets = words[nearest]
        offsets -= patches.descriptors[:, None]
        C = offsets @ offsets.mT
        C += (1e-4 * np.linalg.trace(C) + 1e-12)[:, None, None] * np.eye(_NEIGHBORS, dtype=np.float32)
        weights = np.linalg.solve(C, np.ones(_NEIGHBORS, np.float32))
        weights /= weights.sum(axis=1, keepdims=True)
        return max_pool(patches.positions.repeat(_NEIGHBORS, axis=0), nearest.ravel(), weights.ravel(), count)

    return encode
