"""Measures of semantic labels, pooled over the labelled pixels of all images. In the truth, 0 is unlabelled.

    IoU of a class = pixels that both give it / pixels that either gives it
    mean IoU = the mean over the classes that the truth holds

Everingham, Van Gool, Williams, Winn and Zisserman, "The PASCAL Visual Object Classes (VOC) challenge", 2010.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from visword.errors import DataError
from visword.evaluation.cases import Case
from visword.evaluation.measures import Measure, MeasureSet, check_shape
from visword.evaluation.overlaps import Overlaps
from visword.readers.labels import read_labels
from visword.segmentations import Segmentation

# The counts are these three for each class in turn.
_SHARED, _FOUND, _TRUE = (np.s_[..., part::3] for part in range(3))
_MOST_CLASSES = 1000


def score_semantic(labels: Any, truth: Any) -> dict[str, float]:
    """The mean_iou, the accuracy and each class's iou_N of one image, or pooled over two lists of them."""
    results, truths = (list(each) if isinstance(each, list | tuple) else [each] for each in (labels, truth))
    if len(results) != len(truths):
        raise DataError(f"Expected one truth for each result, but got {len(truths)} for {len(results)}.")
    found = (each.labels if isinstance(each, Segmentation) else read_labels(each) for each in results)
    classes = classes_in(map(read_labels, truths))
    counts = [_count(classes, read_labels(true), mine) for mine, true in zip(found, truths, strict=True)]
    return class_measures(classes).values(np.sum(counts, axis=0))


def classes_in(truths: Iterable[np.ndarray]) -> list[int]:
    classes = sorted({value for true in truths for value in np.unique(true).tolist()} - {0})
    if not classes:
        raise DataError("The truth labels no pixel: 0 means unlabelled, so number the classes from 1.")
    if len(classes) > _MOST_CLASSES:
        raise DataError(f"The truth has {len(classes):,} values, too many for classes. Was it resized smoothly?")
    return classes


def true_classes(case: Case) -> np.ndarray:
    return read_labels(case.truth)


def class_measures(classes: Sequence[int], read: Callable[[Case], np.ndarray] = true_classes) -> MeasureSet:
    """`read` gives the true class numbers. A class that neither side holds has no IoU: NaN."""
    each = [
        Measure(f"iou_{number}", f"class {number}", partial(_iou_of, i), follows="mean_iou", of_class=number)
        for i, number in enumerate(classes)
    ]
    return MeasureSet(
        name="semantic",
        measures=(Measure("mean_iou", "mean IoU", _mean_iou), Measure("accuracy", "pixel accuracy", _accuracy), *each),
        read_truth=lambda case: [read(case)],
        counter=lambda truth, _: partial(_count, classes, truth[0]),
        read_result=read_labels,
        legend="Both are 1 at best, and pooled over the labelled pixels of all images.",
    )


def _count(classes: Sequence[int], true: np.ndarray, found: np.ndarray) -> np.ndarray:
    check_shape("labels are", found.shape, true.shape)
    table = Overlaps(found, true)
    mine, theirs = table.found_labels[table.rows], table.true_labels[table.columns]
    pixels = table.shared * (theirs != 0)
    return np.array(
        [pixels[cells].sum() for c in classes for cells in ((mine == c) & (theirs == c), mine == c, theirs == c)]
    )


def _ious(counts: np.ndarray) -> np.ndarray:
    union = counts[_FOUND] + counts[_TRUE] - counts[_SHARED]
    return counts[_SHARED] / np.where(union, union, np.nan)


def _iou_of(index: int, counts: np.ndarray) -> np.ndarray:
    return _ious(counts[..., 3 * index : 3 * index + 3])[..., 0]


def _mean_iou(counts: np.ndarray) -> np.ndarray:
    held = counts[_TRUE].sum(axis=-1)
    classes = np.where(held, np.count_nonzero(counts[_TRUE], axis=-1), np.nan)
    return np.nansum(_ious(counts), axis=-1) / classes


def _accuracy(counts: np.ndarray) -> np.ndarray:
    held = counts[_TRUE].sum(axis=-1)
    return counts[_SHARED].sum(axis=-1) / np.where(held, held, np.nan)
