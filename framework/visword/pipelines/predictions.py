"""What a classifier says of an image, and of the images of one specimen together."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from visword.errors import ImageError


class Prediction(NamedTuple):
    """What became of one image. It has no label if it cannot be read or has no features."""

    name: str
    label: Any
    scores: np.ndarray  #: one for each of `classes_`; all zero where there is no label
    has_features: bool
    error: ImageError | None = None
    probabilities: np.ndarray | None = None  #: like `scores`; None where there is no label
    unusual: str = ""  #: how the image is unlike those of training, if it is

    @property
    def score(self) -> float | None:
        """That of the label."""
        return float(self.scores.max()) if self.has_features else None


class GroupPrediction(NamedTuple):
    """What the images of one group say together. It has no label if none of them has one."""

    name: Any
    label: Any
    score: float | None  #: the mean of the images' scores for the label
    probabilities: np.ndarray | None  #: the mean of the images'
    unusual: str  #: how many of the images are unusual, and in which ways
    images: int  #: how many images have a label
    agreeing: int  #: how many of them have the group's


def by_group(predictions: Iterable[tuple[Any, Prediction]], classes: np.ndarray) -> list[GroupPrediction]:
    """From pairs of a group and a prediction."""
    members: dict[Any, list[Prediction]] = {}
    for group, prediction in predictions:
        members.setdefault(group, []).append(prediction)
    return [_combined(group, each, classes) for group, each in members.items()]


def _combined(name: Any, members: Sequence[Prediction], classes: np.ndarray) -> GroupPrediction:
    """Views of one specimen err together, so their probabilities are averaged and not multiplied."""
    unusual, voters = _unusual(members), [member for member in members if member.has_features]
    if not voters:
        return GroupPrediction(name, None, None, None, unusual, 0, 0)
    scores = np.mean([voter.scores for voter in voters], axis=0)
    known = [voter.probabilities for voter in voters if voter.probabilities is not None]
    probabilities = np.mean(known, axis=0) if known else None
    best = int((scores if probabilities is None else probabilities).argmax())
    label = classes[best].item()
    agreeing = sum(voter.label == label for voter in voters)
    return GroupPrediction(name, label, float(scores[best]), probabilities, unusual, len(voters), agreeing)


def _unusual(members: Sequence[Prediction]) -> str:
    flagged = [member.unusual.split("; ") for member in members if member.unusual]
    ways = dict.fromkeys(reason.partition(":")[0] for reasons in flagged for reason in reasons)
    return f"{len(flagged)} of {len(members)} images: {'; '.join(ways)}" if flagged else ""
