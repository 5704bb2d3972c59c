"""Measures of a cut-out, each a mean over images.

    error = wrong pixels / scored pixels, inside the box if there is one
    IoU = |found ∩ true| / |found ∪ true| of the object, or with several labels their mean

Rother, Kolmogorov and Blake, "GrabCut", 2004.
"""

from collections.abc import Sequence

import numpy as np

from visword.evaluation.class_measures import score_semantic
from visword.evaluation.measures import Measure, MeasureSet, averaged, check_shape, ratio
from visword.readers.labels import LabelSource, read_mask
from visword.segmentations import Segmentation

#: Truth and results are compared in the numbers of scribbles.
UNSCORED, OBJECT, BACKGROUND = range(3)

# A mask from 0 to 255 with more values than this has a soft edge, not several labels.
_MOST_LABELS = 16


def score_cutout(
    labels: Segmentation | LabelSource, truth: LabelSource, *, box: Sequence[int] | None = None
) -> dict[str, float]:
    """One cut-out's error and iou, from 0 to 1. `box` is x0, y0, x1, y1, with exclusive ends.

    `truth` holds 0 and 255 with 128 not scored, or 0 and 1, or several labels with 0 not scored.
    """
    found = labels.labels if isinstance(labels, Segmentation) else read_mask(labels)
    return _scores(found, _read_truth(truth), box)


def in_numbers_of(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """A result in the numbers of its truth. The object is 1, or else the brighter half of a mask."""
    if true.max() > BACKGROUND:
        return found
    is_object = found == OBJECT if found.max() <= _MOST_LABELS else found > found.max() / 2
    return np.where(is_object, np.uint8(OBJECT), np.uint8(BACKGROUND))


def _read_truth(source: LabelSource) -> np.ndarray:
    mask = read_mask(source)
    values = set(np.unique(mask).tolist())
    if (values <= {0, 128, 255} and values != {0, 128}) or ({0, 255} <= values and len(values) > _MOST_LABELS):
        bright = 255
    elif values <= {0, 1, 255}:
        bright = 1
    elif len(values) == 2 and 0 in values:
        bright = max(values)
    else:
        return mask
    return np.select([mask == bright, mask == 0], [np.uint8(OBJECT), np.uint8(BACKGROUND)], np.uint8(UNSCORED))


def _scores(found: np.ndarray, true: np.ndarray, box: Sequence[int] | None) -> dict[str, float]:
    check_shape("labels are", found.shape, true.shape)
    found, scored = in_numbers_of(true, found), true != UNSCORED
    x0, y0, x1, y1 = (0, 0, *true.shape[::-1]) if box is None else (max(int(edge), 0) for edge in box)
    inside = np.s_[y0:y1, x0:x1]
    wrong = (found != true)[inside][scored[inside]]
    error = float(wrong.mean()) if wrong.size else 0.0
    if true.max() > BACKGROUND:
        return {"error": error, "iou": score_semantic(found, true)["mean_iou"]}
    mine, theirs = (found == OBJECT) & scored, true == OBJECT
    union = np.count_nonzero(mine | theirs)
    return {"error": error, "iou": float(np.count_nonzero(mine & theirs) / union) if union else 1.0}


CUTOUT_MEASURES = MeasureSet(
    name="cutout",
    measures=(Measure("error", "error", ratio(1, 0), lower_is_better=True), Measure("iou", "IoU", ratio(2, 0))),
    read_truth=lambda case: [_read_truth(case.truth)],
    counter=lambda truth, hints: lambda found: averaged(_scores(found, truth[0], hints.box)),
    read_result=read_mask,
    legend="Error is the share of wrong pixels, inside the box where there is one. IoU is 1 at best.",
)
