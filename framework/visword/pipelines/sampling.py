"""Fits the stages that learn from descriptors, on a bounded and seeded sample."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np

from visword.components import call
from visword.contracts import Stage, Vocabulary
from visword.errors import DataError
from visword.features import Features
from visword.parallel import parallel_map
from visword.pipelines.channel import Channel, project_with
from visword.progress import timed, track

#: A sample is spread over at least this many images, where there are as many.
_IMAGES = 300


def fit_on_sample(
    channel: Channel, extract: Callable[[int], Features], count: int, y: np.ndarray | None, seed: int
) -> None:
    """Fit `project`, the vocabulary, the coder and the pooler. `extract` gives the features of image i."""
    vocabulary = channel.vocabulary
    if vocabulary is None and not any(s.learns for s in (*channel.project, channel.coder, channel.pooler)):
        return
    wanted = Vocabulary.samples if vocabulary is None else max(vocabulary.samples, 10 * vocabulary.words)
    sample = _draw(extract, _order(count, y, seed), wanted, seed)
    counts = [len(features.keypoints) for features in sample.values()]
    if vocabulary is not None:
        vocabulary.require_enough(sum(counts))
    if not sum(counts):
        raise DataError("The training images give no descriptors to learn from.")
    image_labels = None if y is None else y[list(sample)]
    labels = None if image_labels is None else np.repeat(image_labels, counts)
    parts = list(sample.values())

    def learn(name: str, stage: Stage, **offers: Any) -> None:
        if stage.learns:
            rows = np.concatenate([part.descriptors for part in parts])
            timed(name, call, stage.fit, rows, labels, seed=seed, **offers)

    for transform in channel.project:
        learn("project", transform)
        parts = [project_with(transform, part) for part in parts]
    if vocabulary is not None:
        learn("vocabulary", vocabulary)
    learn("coder", channel.coder, vocabulary=vocabulary)
    if channel.pooler.learns:
        coded = [(channel.codes(part), part.keypoints) for part in parts]
        timed("pooler", call, channel.pooler.fit, coded, image_labels, seed=seed)


def _order(count: int, y: np.ndarray | None, seed: int) -> np.ndarray:
    """A random order of the images in which the classes take turns, so that a rare one is not missed."""
    order = np.random.default_rng(seed).permutation(count)
    if y is None:
        return order
    by_class = order[np.argsort(y[order], kind="stable")]
    turn = np.arange(count) - np.searchsorted(y[by_class], y[by_class])
    return by_class[np.argsort(turn, kind="stable")]


def _draw(extract: Callable[[int], Features], order: np.ndarray, wanted: int, seed: int) -> dict[int, Features]:
    """Up to a quota of features from one image after another, until there are `wanted`."""
    quota = -(-wanted // min(len(order), _IMAGES))

    def draw(i: int) -> tuple[int, Features]:
        features = extract(i)
        found = len(features.keypoints)
        picks = np.random.default_rng([seed, i]).choice(found, min(found, quota), replace=False, shuffle=False)
        return found, features.take(picks)

    while True:
        sample, taken, available = {}, 0, 0
        with closing(parallel_map(draw, order.tolist())) as stream:
            for i, (found, features) in zip(order.tolist(), track(stream, len(order), "Sampling"), strict=False):
                sample[i] = features
                taken, available = taken + len(features.keypoints), available + found
                if taken >= wanted:
                    break
        # A few images may hold most of the descriptors. Then the quota was too low.
        if taken == available or 2 * taken >= wanted:
            return sample
        quota *= 4
