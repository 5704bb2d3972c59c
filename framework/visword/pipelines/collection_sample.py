"""The images that a retrieval pipeline learns from, and the number of words that suits their collection."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from visword.contracts import Vocabulary
from visword.errors import ImageError, warn
from visword.features import Features
from visword.pipelines.descriptions import Extracted, extract
from visword.pipelines.images import Images, Store
from visword.pipelines.lines import Line
from visword.pipelines.sampling import SAMPLED_IMAGES, in_turns
from visword.pipelines.visits import Visit, visit_all
from visword.progress import track
from visword.readers.images import Source

_MOST_WORDS = 2**17
_CANDIDATES = 10_000


def words_for(descriptors: float) -> int:
    """A power of two for a collection with this many descriptors.

    A small collection needs all the words that it can fill, or every word is in every image. A large one gains
    mostly shorter lists, so its words grow with the root.
    """
    wanted = int(min(descriptors / 8, 48 * descriptors**0.5, _MOST_WORDS))
    return 1 << max(0, wanted.bit_length() - 1)


def candidates(sources: Sequence[Source], seed: int) -> Sequence[Source]:
    """As many of the images as a sample can need, so that the others are not even opened."""
    if len(sources) <= _CANDIDATES:
        return sources
    return [sources[i] for i in np.sort(in_turns(len(sources), None, seed)[:_CANDIDATES])]


def extract_sample(images: Images, line: Line, vocabulary: Vocabulary, image_count: int) -> dict[int, Extracted]:
    """Random images by their numbers, until there are enough descriptors, and enough images or bytes."""
    order = in_turns(len(images), None, line.seed).tolist()
    sample: dict[int, Extracted] = {}
    descriptors = size = 0

    def attempt(visit: Visit) -> Extracted | None:
        try:
            return extract(visit, line)
        except ImageError as error:  # a sound header on damaged pixels
            warn(f"Learning without {error}")
            return None

    with closing(visit_all(attempt, images.sources, [line], order)) as stream:
        for i, found in zip(order, track(stream, len(order), "Sampling"), strict=False):
            if found is None:
                continue
            sample[i] = found
            descriptors += len(found.features.keypoints)
            size += found.features.descriptors.nbytes
            words = words_for(descriptors / len(sample) * image_count) if vocabulary.is_automatic else vocabulary.words
            wanted = replace(vocabulary, words=words).sample_size
            if descriptors >= wanted and (len(sample) >= SAMPLED_IMAGES or size >= Store.BUDGET):
                break
    return sample


def draw_evenly(sample: dict[int, Extracted], wanted: int, seed: int) -> dict[int, Features]:
    """About `wanted` features, as equally from each image as their numbers allow."""
    counts = np.sort([len(found.features.keypoints) for found in sample.values()])
    # The quota that would be needed if the images before each place gave all that they have.
    quotas = -((np.cumsum(counts) - counts - wanted) // np.arange(len(counts), 0, -1))
    quota, rng, drawn = quotas.max(initial=0), np.random.default_rng(seed), {}
    for i, found in sample.items():
        count = len(found.features.keypoints)
        drawn[i] = found.features if count <= quota else found.features.take(rng.choice(count, quota, replace=False))
    return drawn
