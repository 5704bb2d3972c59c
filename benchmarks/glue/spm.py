"""Spatial pyramid matching: counts of nearest words, levels weighted ¼, ¼, ½, the intersection kernel."""

import numpy as np

from glue import kernels
from glue.encode import Encoder
from glue.pyramid import pool
from glue.sift import Patches
from glue.words import kmeans_words, word_index

gram = kernels.intersection


def learn(sample: Patches, count: int) -> Encoder:
    index = word_index(kmeans_words(sample.descriptors, count))

    def encode(patches: Patches) -> np.ndarray:
        nearest = index.search(patches.descriptors, 1)[1][:, 0]
        shares = np.full(len(nearest), 1 / len(nearest), np.float32)
        whole, middle, fine = pool(np.add, patches.positions, nearest, shares, count)
        return np.concatenate([whole / 4, middle / 4, fine / 2])

    return encode
