"""The measures of the Berkeley segmentation benchmark, pooled over people and images as it pools them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from visword.evaluation.boundaries import TOLERANCE, Matcher, thin_boundaries
from visword.evaluation.measures import Measure, MeasureSet, check_shape, ratio
from visword.evaluation.overlaps import Overlaps
from visword.pipelines.hints import Hints
from visword.readers.labels import LabelSource, read_labels, read_truth
from visword.segmentations import Segmentation

_IMAGES, _REGIONS, _PRI, _VI, _COVERED, _PIXELS, _CORRECT, _FOUND, _RECALLED, _TRUE = range(10)


def score_segmentation(
    labels: Segmentation | LabelSource, truth: LabelSource | Sequence[LabelSource]
) -> dict[str, float]:
    """One image's covering, pri, vi, boundary_f, boundary_precision, boundary_recall and number of regions.

    `truth` is a label image or a BSDS .mat file, or a list with a label image for each person.
    """
    found = labels.labels if isinstance(labels, Segmentation) else read_labels(labels)
    return REGION_MEASURES.values(_counter(read_truth(truth), Hints())(found))


def _counter(people: Sequence[np.ndarray], _: Hints) -> Callable[[np.ndarray], np.ndarray]:
    true_boundaries, shape = [thin_boundaries(true) for true in people], people[0].shape

    def count(labels: np.ndarray) -> np.ndarray:
        check_shape("labels are", labels.shape, shape)
        counts, tables = np.zeros(10), [Overlaps(labels, true) for true in people]
        counts[_IMAGES], counts[_REGIONS] = 1, len(tables[0].found_areas)
        counts[_PRI] = np.mean([table.rand_index() for table in tables])
        counts[_VI] = np.mean([table.variation_of_information() for table in tables])
        counts[_COVERED] = labels.size * sum(table.covering() for table in tables)
        counts[_PIXELS] = labels.size * len(tables)
        found = thin_boundaries(labels)
        matcher = Matcher(found, shape, TOLERANCE * math.hypot(*shape))
        matched = np.array([matcher.match(true) >= 0 for true in true_boundaries])
        counts[_CORRECT], counts[_FOUND] = matched.any(axis=0).sum(), len(found)
        counts[_RECALLED], counts[_TRUE] = matched.sum(), sum(map(len, true_boundaries))
        return counts

    return count


def _boundary_share(part: int, whole: int) -> Callable[[np.ndarray], np.ndarray]:
    """To find no boundary where there is none is a perfect answer."""
    return lambda counts: np.where(counts[..., _FOUND] + counts[..., _TRUE], ratio(part, whole)(counts), 1.0)


_precision, _recall = _boundary_share(_CORRECT, _FOUND), _boundary_share(_RECALLED, _TRUE)


def _f_measure(counts: np.ndarray) -> np.ndarray:
    precision, recall = _precision(counts), _recall(counts)
    return 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)


REGION_MEASURES = MeasureSet(
    name="regions",
    measures=(
        Measure("covering", "covering", ratio(_COVERED, _PIXELS)),
        Measure("pri", "PRI", ratio(_PRI, _IMAGES)),
        Measure("vi", "VI", ratio(_VI, _IMAGES), lower_is_better=True),
        Measure("boundary_f", "boundary F", _f_measure),
        Measure("boundary_precision", "precision", _precision, follows="boundary_f"),
        Measure("boundary_recall", "recall", _recall, follows="boundary_f"),
        Measure("regions", "regions", ratio(_REGIONS, _IMAGES), follows="covering", digits=1),
    ),
    read_truth=lambda case: read_truth(case.truth),
    counter=_counter,
    legend="Covering, PRI and boundary F are 1 at best. VI is in bits, and 0 at best.",
)
