"""The predictions of an evaluation, and the scores that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from visword.pipelines.classification import ClassificationPipeline

_RESAMPLES = 2000


class Trial(NamedTuple):
    """One split and its predictions. Images are positions in `Evaluation.paths`."""

    train: np.ndarray
    test: np.ndarray
    predicted: np.ndarray  #: class numbers; -1 where the image had no features
    margin: np.ndarray  #: the predicted class's score minus the true one's


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Accuracies are fractions, over all the tests of all splits. An image with no answer counts as wrong."""

    protocol: str
    classes: list[str]
    paths: list[str]
    truth: np.ndarray  #: each image's class number
    groups: np.ndarray  #: each image's group number
    trials: list[Trial]
    identical_files: int  #: images that repeat an earlier one
    notes: list[str]
    seconds: dict[str, float]
    model: ClassificationPipeline  #: the one fitted last
    chosen: list[dict[str, Any]]  #: with tuning, the values that won in each split

    @cached_property
    def tests(self) -> Trial:
        """All trials, joined."""
        return Trial(*(np.concatenate(column) for column in zip(*self.trials, strict=True)))

    @cached_property
    def confusion(self) -> np.ndarray:
        """Rows are true classes and columns predicted ones. The extra last column is "no answer"."""
        return self._confusion(self.tests)

    @property
    def support(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def recall(self) -> np.ndarray:
        """NaN for a class that was not tested."""
        return _ratio(self.confusion.diagonal(), self.support)

    @property
    def precision(self) -> np.ndarray:
        """NaN for a class that was never predicted."""
        return _ratio(self.confusion.diagonal(), self.confusion[:, :-1].sum(axis=0))

    @property
    def mean_per_class_accuracy(self) -> float:
        return float(np.nanmean(self.recall))

    @property
    def overall_accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def chance(self) -> float:
        """The mean per-class accuracy of guessing."""
        return 1 / len(self.classes)

    @property
    def split_accuracies(self) -> list[float]:
        tables = map(self._confusion, self.trials)
        return [float(np.nanmean(_ratio(table.diagonal(), table.sum(axis=1)))) for table in tables]

    @property
    def deviation(self) -> float | None:
        """The standard deviation of the mean per-class accuracy between splits."""
        return float(np.std(self.split_accuracies, ddof=1)) if len(self.trials) > 1 else None

    @cached_property
    def interval(self) -> tuple[float, float]:
        """95 % interval of the mean per-class accuracy, from resampling the tested groups."""
        low, high = np.percentile(self.resampled(), [2.5, 97.5])
        if low == high:
            # Groups that all agree show no spread. This is the exact binomial bound for so many of them.
            unseen = 1 - 0.025 ** (1 / self._tested_groups)
            low, high = low * (1 - unseen), high + (1 - high) * unseen
        return float(low), float(high)

    def resampled(self) -> np.ndarray:
        """The mean per-class accuracy of bootstrap samples of the groups; the same samples on equal splits."""
        truth = self.truth[self.tests.test]
        group = np.unique(self.groups[self.tests.test], return_inverse=True)[1]
        hits, tries = np.zeros((2, self._tested_groups, len(self.classes)), np.float32)
        np.add.at(hits, (group, truth), self.tests.predicted == truth)
        np.add.at(tries, (group, truth), 1)
        rng, count, scores = np.random.default_rng(0), len(hits), []
        for _ in range(_RESAMPLES // 100):
            draws = np.array(
                [np.bincount(row, minlength=count) for row in rng.integers(count, size=(100, count))],
                np.float32,
            )
            scores.append(np.nanmean(_ratio(draws @ hits, draws @ tries), axis=1))
        return np.concatenate(scores)

    @property
    def unit(self) -> str:
        """What the scores count."""
        images, groups = len(np.unique(self.tests.test)), self._tested_groups
        if self.grouped:
            return f"{images:,} images in {groups:,} groups"
        copies = f" but for identical files ({groups:,} groups)" if groups < images else ""
        return f"{images:,} images, each taken as independent{copies}"

    @property
    def grouped(self) -> bool:
        """Whether groups join more than identical files."""
        return bool(self.groups.max() + 1 < len(self.paths) - self.identical_files)

    def to_dict(self) -> dict[str, Any]:
        """The scores as plain data."""
        names = (
            "mean_per_class_accuracy",
            "overall_accuracy",
            "chance",
            "interval",
            "deviation",
            "unit",
            "protocol",
        )
        columns = zip(self.classes, self.precision.tolist(), self.recall.tolist(), self.support.tolist(), strict=True)
        return {name: getattr(self, name) for name in names} | {
            "splits": [
                {"train": len(trial.train), "test": len(trial.test), "mean_per_class_accuracy": accuracy}
                for trial, accuracy in zip(self.trials, self.split_accuracies, strict=True)
            ],
            "classes": [
                {"label": label, "precision": _or_none(precision), "recall": _or_none(recall), "tests": tests}
                for label, precision, recall, tests in columns
            ],
            "confusion": self.confusion[:, :-1].tolist(),
            "no_answer": int(self.confusion[:, -1].sum()),
            "identical_files": self.identical_files,
            "chosen": self.chosen,
            "notes": self.notes,
            "seconds": self.seconds,
        }

    def __repr__(self) -> str:
        return f"<Evaluation: {self.mean_per_class_accuracy:.1%} mean per-class accuracy on {self.unit}>"

    @cached_property
    def _tested_groups(self) -> int:
        return len(np.unique(self.groups[self.tests.test]))

    def _confusion(self, trial: Trial) -> np.ndarray:
        table = np.zeros((len(self.classes), len(self.classes) + 1), int)
        np.add.at(table, (self.truth[trial.test], trial.predicted), 1)
        return table


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def _or_none(number: float) -> float | None:
    return None if np.isnan(number) else number


def percent(fraction: float) -> str:
    return "–" if np.isnan(fraction) else f"{100 * fraction:.1f} %"


def points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"
