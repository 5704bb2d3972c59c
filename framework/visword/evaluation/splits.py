"""Training and test sets that keep each group on one side. They depend on the data and the seed alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from visword.errors import DataError


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


class Splitter:
    """Draws splits of images with class numbers `y`, which index `classes`, and group numbers `groups`."""

    def __init__(self, y: np.ndarray, groups: np.ndarray, classes: Sequence[str], seed: int) -> None:
        self.y, self.groups, self.classes = y, groups, classes
        self.rng = np.random.default_rng(seed)
        #: Images of each class in each group.
        self.counts = np.zeros((groups.max() + 1, len(classes)), np.int32)
        np.add.at(self.counts, (groups, y), 1)

    def folds(self, count: int | None = None) -> list[Split]:
        """Each image is tested once. The folds get equal shares of each class, as far as the groups allow."""
        self._require_two_groups()
        count = min(5, len(self.counts)) if count is None else count
        if not 2 <= count <= len(self.counts):
            raise DataError(f"Expected from 2 to {len(self.counts):,} folds, one for each group at most, got {count}.")
        shares = self.counts / self.counts.sum(axis=0)
        order = self.rng.permutation(len(shares))
        filled, sizes = np.zeros((count, len(self.classes))), np.zeros(count)
        fold_of = np.empty(len(shares), int)
        # Large groups go first, each to the fold that has least of its classes.
        for group in order[np.argsort(-shares[order].max(axis=1), kind="stable")]:
            fold_of[group] = fold = np.lexsort((sizes, (filled @ shares[group]).round(12)))[0]
            filled[fold] += shares[group]
            sizes[fold] += self.counts[group].sum()
        tested = fold_of[self.groups]
        return [self.checked(np.flatnonzero(tested != k), np.flatnonzero(tested == k)) for k in np.unique(tested)]

    def random(self, per_class: int) -> Split:
        """`per_class` training images of each class. All groups that give none of them are the test set."""
        self._require_two_groups()
        need, outside = np.full(len(self.classes), per_class), self.counts.sum(axis=0)
        training = np.zeros(len(self.counts), bool)
        for group in self.rng.permutation(len(self.counts)):
            counts = self.counts[group]
            if (need[counts > 0] > 0).any() and (outside > counts).all():
                training[group], need, outside = True, need - counts, outside - counts
        if (need > 0).any():
            short = int(need.argmax())
            groups = np.count_nonzero(self.counts[:, short])
            raise DataError(
                f"The class '{self.classes[short]}' has {self.counts[:, short].sum():,} images in {groups:,} groups, "
                f"too few to train on {per_class:,} and keep a group to test on. Lower --train-per-class."
            )
        chosen = training[self.groups]
        return Split(self.at_most(np.flatnonzero(chosen), per_class), np.flatnonzero(~chosen))

    def at_most(self, images: np.ndarray, per_class: int | None) -> np.ndarray:
        if per_class is None:
            return images
        shuffled = self.rng.permutation(images)
        return np.sort(np.concatenate([shuffled[self.y[shuffled] == c][:per_class] for c in range(len(self.classes))]))

    def checked(self, train: np.ndarray, test: np.ndarray) -> Split:
        if len(missing := np.setdiff1d(self.y[test], self.y[train])):
            raise DataError(
                f"The class '{self.classes[missing[0]]}' would be tested with no training images: it has none "
                "outside the test images' groups."
            )
        return Split(train, test)

    def _require_two_groups(self) -> None:
        for name, counts in zip(self.classes, self.counts.T, strict=True):
            if np.count_nonzero(counts) < 2:
                has = "one image" if counts.sum() == 1 else f"{counts.sum():,} images, all in one group or identical"
                raise DataError(f"The class '{name}' has {has}, so it cannot be on both sides of a split.")
