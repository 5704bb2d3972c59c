"""The labelled list of images that the folder and CSV readers return."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Dataset:
    """Images with their labels.

    groups: each image's specimen, patient or other group that a split must keep together, if known.
    parts: "train", "val" or "test" for each image, if the data set comes already split.
    notes: what the user should know about how it was read.
    """

    paths: list[str]
    labels: list[str]
    groups: list[str] | None = None
    parts: list[str] | None = None
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.paths)

    def subset(self, indices: Iterable[int]) -> "Dataset":
        """The images at these positions, in this order."""
        chosen = list(indices)
        return Dataset(
            [self.paths[index] for index in chosen],
            [self.labels[index] for index in chosen],
            None if self.groups is None else [self.groups[index] for index in chosen],
            None if self.parts is None else [self.parts[index] for index in chosen],
            list(self.notes),
        )
