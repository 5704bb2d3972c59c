"""From files to one vector an image, extracting each image once."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from glue.pool import pool_map
from glue.sift import Patches, extract, join

Encoder = Callable[[Patches], np.ndarray]

_SAMPLES = 100_000
# These images' patches are kept until they are encoded. The other images stream.
_SAMPLED_IMAGES = 400


def encode_all(
    learn: Callable[[Patches, int], Encoder],
    train: list[Path],
    test: list[Path],
    step: int,
    sizes: list[int],
    words: int,
) -> np.ndarray:
    """The vectors of the training images and then the test images, by the encoder that `learn` makes."""
    read = partial(extract, step=step, sizes=sizes)
    random = np.random.default_rng(0)
    sampled = [train[i] for i in random.permutation(len(train))[:_SAMPLED_IMAGES]]
    kept = dict(zip(sampled, pool_map(read, sampled, 4), strict=True))
    share = _SAMPLES // len(kept)
    sample = join([patches.take(random.permutation(len(patches.positions))[:share]) for patches in kept.values()])
    encode = learn(sample, words)

    files = train + test
    vectors = pool_map(lambda file: encode(kept.get(file) or read(file)), files, 8)
    return np.fromiter(vectors, (np.float32, len(encode(kept[sampled[0]]))), len(files))
