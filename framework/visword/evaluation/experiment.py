"""The images, labels, groups and splits of one evaluation."""

import os
import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np

from visword.errors import DataError
from visword.evaluation.splits import Split, Splitter
from visword.pipelines.encoding import EncodingPipeline
from visword.pipelines.images import Training, survey
from visword.readers.datasets import Dataset, read_dataset, suggest_group_pattern
from visword.readers.listing import counted

Data = Dataset | str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    splits: int | None = None
    train_per_class: int | None = None
    test_per_class: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and value < 1:
                raise DataError(f"--{name.replace('_', '-')} must be 1 or more, not {value}.")


class Experiment:
    def __init__(
        self, pipeline: EncodingPipeline, data: Data, test: Data | None, *, skip_bad: bool, only: str = ""
    ) -> None:
        """`only` keeps one part of data that comes split."""
        data = _joined(_read(data, pipeline), None if test is None else _read(test, pipeline))
        if only and data.parts:
            data = data.subset([i for i, part in enumerate(data.parts) if part == only])
            data = replace(data, notes=[*data.notes, f"Only the {only} part of the data was used."])
        self.images, kept = survey(data.paths, pipeline.read_settings(), skip_bad=skip_bad)
        self.data = data.subset(kept)
        pipeline.mention_shrinking(self.images.infos)
        self.labels = np.array(self.data.labels)
        self.classes: list[str] = sorted(set(self.labels.tolist()), key=_natural)
        numbers = {name: i for i, name in enumerate(self.classes)}
        self.y = np.array([numbers[label] for label in self.labels.tolist()])
        self.digests = [info.digest for info in self.images.infos]
        self.training = Training(
            self.images, self.labels, None if self.data.groups is None else np.array(self.data.groups)
        )
        self.groups = self.training.group_numbers
        self.identical_files = len(self.digests) - len(set(self.digests))
        self.notes = self._notes(skipped=len(data) - len(kept))

    def part(self, name: str) -> np.ndarray:
        return np.flatnonzero(np.array(self.data.parts) == name)

    def splits(self, protocol: Protocol, seed: int) -> tuple[str, list[Split]]:
        """The protocol in words, and its splits."""
        splitter = Splitter(self.y, self.groups, self.classes, seed)
        if protocol.train_per_class:
            splits = [splitter.random(protocol.train_per_class) for _ in range(protocol.splits or 10)]
            text = f"{len(splits)} random splits of {protocol.train_per_class:,} training images a class"
        elif self.data.parts:
            if protocol.splits not in (None, 1):
                raise DataError("The data comes with its own split. To draw new ones, add --train-per-class.")
            splits, text = [self._given_split(splitter)], "the given training and test sets"
        else:
            splits = splitter.folds(protocol.splits)
            text = f"{len(splits)}-fold cross-validation, stratified and grouped"
        return text, [Split(train, splitter.at_most(test, protocol.test_per_class)) for train, test in splits]

    def _given_split(self, splitter: Splitter) -> Split:
        train, test = self.part("train"), self.part("test")
        if not len(test):
            raise DataError("There are no readable test images.")
        leaking = np.isin(self.groups[train], self.groups[test])
        if leaking.any():
            self.notes.append(
                f"Left out {counted(leaking.sum(), 'training image')}, being identical to a test image or in its group."
            )
        if unused := len(self.part("val")):
            self.notes.append(f"The {unused:,} validation images were not used.")
        return splitter.checked(train[~leaking], test)

    def _notes(self, skipped: int) -> list[str]:
        notes = list(self.data.notes)
        if skipped:
            notes.append(f"Left out {counted(skipped, 'unreadable image')}.")
        if self.identical_files:
            notes.append(
                f"Found {counted(self.identical_files, 'identical file')}; copies stay on one side of a split."
            )
        if self.data.groups is None and (pattern := suggest_group_pattern(self.data.paths)):
            notes.append(
                "The images were taken as independent, but their names suggest several of one specimen, "
                f'which would inflate the score. To keep those together, add: --group "{pattern}"'
            )
        return notes


def _read(data: Data, pipeline: EncodingPipeline) -> Dataset:
    if not isinstance(data, Dataset | str | os.PathLike):
        raise DataError("Expected a data set: a folder, a CSV file or a visword.Dataset.")
    return data if isinstance(data, Dataset) else read_dataset(data, descriptors=pipeline.takes_descriptors)


def _joined(train: Dataset, test: Dataset | None) -> Dataset:
    if test is None:
        return train
    if train.parts or test.parts:
        raise DataError("With two data sets, the first trains and the second tests; neither may hold a split itself.")
    grouped = train.groups is not None or test.groups is not None
    spelling = {unicodedata.normalize("NFC", str(label)): label for label in train.labels}
    return Dataset(
        paths=[*train.paths, *test.paths],
        labels=[*train.labels, *(spelling.get(unicodedata.normalize("NFC", str(x)), x) for x in test.labels)],
        groups=[*(train.groups or train.paths), *(test.groups or test.paths)] if grouped else None,
        parts=["train"] * len(train) + ["test"] * len(test),
        notes=list(dict.fromkeys(train.notes + test.notes)),
    )


def _natural(name: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [(int(part) if i % 2 else 0, part) for i, part in enumerate(re.split(r"([0-9]+)", str(name)))]
