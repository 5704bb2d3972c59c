"""Measures of supervoxels, counted frame by frame. Each is a mean over clips. In the truth, 0 is unlabelled.

    3-D accuracy = the share of a true class in the supervoxels that lie at least half inside it
    undersegmentation = (the volume of the supervoxels that touch a true class − its volume) / its volume
    explained variation = Σ_voxels ‖supervoxel's mean colour − μ‖² / Σ_voxels ‖colour − μ‖²

The first two are means over the classes, in the frames that have truth.

Xu and Corso, "Evaluation of super-voxel methods for early video processing", 2012.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from visword.errors import DataError
from visword.evaluation.measures import Measure, MeasureSet, averaged, check_shape, ratio
from visword.evaluation.overlaps import Overlaps
from visword.labels import renumber
from visword.pixels import to_float, to_rgb
from visword.readers.images import read_image
from visword.readers.labels import read_labels
from visword.segmentations import Segmentation


def score_video(labels: Iterable[Any], truth: Iterable[Any], frames: Iterable[Any] | None = None) -> dict[str, float]:
    """One clip's accuracy, undersegmentation, explained_variation and number of supervoxels.

    Each argument gives an array or a file for each frame, and `truth` None where a frame has none. `labels` may
    give Segmentations, which bring their frames. Without frames, the explained variation is NaN.
    """
    tally, truths, images = _Tally(), iter(truth), repeat(None) if frames is None else iter(frames)
    for each in labels:
        true, frame = _next(truths, "truths"), _next(images, "frames")
        found = each if isinstance(each, Segmentation) else Segmentation(read_labels(each))
        tally.add_colors(found.labels, found.image if frame is None else read_image(frame))
        if true is not None:
            tally.add_truth(found.labels, read_labels(true))
    if any(true is not None for true in truths):
        raise DataError("There is truth for more frames than there are labels.")
    return tally.scores()


def _next(items: Iterator[Any], name: str) -> Any:
    for item in items:
        return item
    raise DataError(f"There are fewer {name} than frames of labels. Give one for each.")


class _Tally:
    """Its size follows the number of supervoxels, not of frames."""

    def __init__(self) -> None:
        self.shared: Counter[tuple[int, int]] = Counter()  # by supervoxel and class
        self.sums: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(4))  # of 1, red, green and blue
        self.squares = 0.0

    def add_truth(self, labels: np.ndarray, true: np.ndarray) -> None:
        check_shape("labels are", labels.shape, true.shape)
        table = Overlaps(labels, true)
        cells = zip(table.found_labels[table.rows].tolist(), table.true_labels[table.columns].tolist(), strict=True)
        self.shared.update(dict(zip(cells, table.shared.tolist(), strict=True)))

    def add_colors(self, labels: np.ndarray, frame: np.ndarray | None) -> None:
        if frame is not None and frame.shape[:2] != labels.shape:
            raise DataError("A frame and its labels differ in size.")
        local = renumber(labels).ravel()
        names = np.empty(local.max() + 1, labels.dtype)
        names[local] = labels.ravel()
        colors = np.full((3, local.size), np.nan) if frame is None else to_rgb(to_float(frame)).reshape(-1, 3).T
        sums = np.column_stack([np.bincount(local), *(np.bincount(local, channel) for channel in colors)])
        for name, row in zip(names.tolist(), sums, strict=True):
            self.sums[name] += row
        self.squares += float(np.square(colors, dtype=float).sum())

    def scores(self) -> dict[str, float]:
        if not any(true for _, true in self.shared):
            raise DataError("The truth labels no pixel of the clip: 0 means unlabelled.")
        (found, true), shared = np.array(list(self.shared)).T, np.array(list(self.shared.values()))
        rows, (classes, columns) = renumber(found), np.unique(true, return_inverse=True)
        volumes = np.bincount(rows, shared)[rows]
        sizes, inside, touching = (
            np.bincount(columns, voxels)[classes != 0] for voxels in (shared, shared * (2 * shared >= volumes), volumes)
        )
        return {
            "accuracy": float(np.mean(inside / sizes)),
            "undersegmentation": float(np.mean(touching / sizes - 1)),
            "explained_variation": self._explained_variation(),
            "supervoxels": float(len(self.sums)),
        }

    def _explained_variation(self) -> float:
        table = np.array(list(self.sums.values()))
        volumes, sums = table[:, :1], table[:, 1:]
        of_mean = np.square(sums.sum(axis=0)).sum() / volumes.sum()
        kept, total = (np.square(sums) / volumes).sum() - of_mean, self.squares - of_mean
        return 1.0 if total <= 1e-10 * self.squares else float(kept / total)  # a flat clip leaves nothing to explain


CLIP_MEASURES = MeasureSet(
    name="video",
    measures=(
        Measure("accuracy", "3-D accuracy", ratio(1, 0)),
        Measure("undersegmentation", "undersegmentation", ratio(2, 0), lower_is_better=True, digits=2),
        Measure("explained_variation", "explained variation", ratio(3, 0)),
        Measure("supervoxels", "supervoxels", ratio(4, 0), follows="accuracy", digits=1),
    ),
    read_truth=lambda case: [case.truth],
    counter=lambda truth, _: lambda results: averaged(score_video(results, truth[0].frames)),
    legend="3-D accuracy and explained variation are 1 at best, and undersegmentation is 0 at best.",
)
