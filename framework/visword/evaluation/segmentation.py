"""Scores a segmentation recipe, or another program's results, against the truth."""

import copy
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from visword.errors import ImageError, ViswordError, suggest
from visword.evaluation.cases import Case, Cases, ImageCases
from visword.evaluation.class_measures import class_measures, classes_in, true_classes
from visword.evaluation.clip_measures import CLIP_MEASURES
from visword.evaluation.clips import ClipCases, ClipPipelines, ClipResults
from visword.evaluation.contenders import OWN, Pipelines, Results, segment_case
from visword.evaluation.cutout_measures import CUTOUT_MEASURES
from visword.evaluation.grid import Grid, candidates
from visword.evaluation.matte_measures import MATTE_MEASURES
from visword.evaluation.measures import MeasureSet
from visword.evaluation.region_measures import REGION_MEASURES
from visword.evaluation.scoreboard import Scoreboard, score_cases
from visword.parallel import use_jobs
from visword.pipelines.base import Pipeline
from visword.pipelines.lines import signature
from visword.pipelines.segmentation import SegmentationPipeline
from visword.pipelines.semantic import SemanticPipeline
from visword.pipelines.tasks import from_recipe
from visword.readers.companions import is_label_file
from visword.readers.listing import some
from visword.readers.settings import DEFAULT_SETTINGS
from visword.registry import registry

#: Where a hierarchy is cut.
LEVELS = tuple(step / 100 for step in range(1, 100))

_SETS = {each.name: each for each in (REGION_MEASURES, CUTOUT_MEASURES, MATTE_MEASURES, CLIP_MEASURES)}
MEASURES = (*_SETS, "semantic")


def evaluate_segmentation(
    subject: Any,
    images: Any = None,
    *,
    truth: Any,
    box: Any = None,
    scribbles: Any = None,
    trimap: Any = None,
    colors: Any = None,
    measures: str | None = None,
    grid: Grid | None = None,
    overrides: Mapping[str, Any] | None = None,
    levels: Sequence[float] = LEVELS,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Scoreboard:
    """The scores of a pipeline, a model or a recipe, or of a folder or list of finished results.

    `images` are files and folders, or a list of arrays, or clips; finished results need none. `truth`, `scribbles`
    and `trimap` are each a folder, matched by name, or a list in the images' order; `box` is a CSV file or a list.
    `measures` is regions, cutout, matte, video or semantic; by default, what suits the results. ODS and OIS are
    over the `grid`, or else over a hierarchy's `levels`, or over the segmentations that each result holds.
    """
    if measures not in (None, *MEASURES):
        raise ViswordError(f"Unknown measures '{measures}'. {suggest(measures, MEASURES)}")
    hints = {"box": box, "scribbles": scribbles, "trimap": trimap, "colors": colors}
    with use_jobs(jobs or getattr(subject, "jobs", None)):
        if is_results(subject, with_images=images is not None):
            if grid or overrides:
                raise ViswordError("Finished results are scored as they are. To try other settings, give a recipe.")
            return _score_results(subject, images, truth, hints, measures, levels, skip_bad)
        pipelines, first_choice = _pipelines(subject, grid, overrides), 1 if grid else 0
        own = pipelines[OWN]
        if images is None:
            raise ViswordError("A recipe needs images to segment.")
        if measures == "video" or (measures is None and own.task == "segmentation" and own.segmenter.takes_clips):
            _refuse_hints(hints, "Clips")
            clips = ClipCases(images, truth, None, own.read.settings(), skip_bad=skip_bad)
            return score_cases(ClipPipelines(pipelines, (), CLIP_MEASURES.take), clips, CLIP_MEASURES, first_choice)
        for pipeline in pipelines.values():
            pipeline.check_hints(**hints)
        cases = ImageCases(images, truth, None, hints, skip_bad=skip_bad)
        chosen = _measure_set(measures or _suited(own, cases), cases, own)
        contender = Pipelines(pipelines, levels if chosen is REGION_MEASURES and not grid else (), chosen.take)
        board = score_cases(contender, cases, chosen, first_choice)
        board.notes.extend(_training_notes(own, board.cases))
        return board


def _score_results(
    results: Any,
    images: Any,
    truth: Any,
    hints: dict[str, Any],
    measures: str | None,
    levels: Sequence[float],
    skip_bad: bool,
) -> Scoreboard:
    measures = measures or ("matte" if hints["trimap"] is not None else "regions" if hints["box"] is None else "cutout")
    limit = {"cutout": "box", "matte": "trimap"}.get(measures)
    _refuse_hints({name: hint for name, hint in hints.items() if name != limit}, f"The {measures} measures of results")
    if measures == "video":
        clips = ClipCases(images, truth, results, DEFAULT_SETTINGS, skip_bad=skip_bad)
        return score_cases(ClipResults(), clips, CLIP_MEASURES)
    cases = ImageCases(images, truth, results, hints, skip_bad=skip_bad, mattes=measures == "matte")
    chosen = _measure_set(measures, cases)
    return score_cases(Results(levels, chosen.read_result), cases, chosen)


def _pipelines(subject: Any, grid: Grid | None, overrides: Mapping[str, Any] | None) -> dict[str, SegmentationPipeline]:
    """By setting. They have no threads of their own, since the images share those."""
    if isinstance(subject, Pipeline) and subject.is_fitted:
        if grid or overrides:
            raise ViswordError("A model is tested as it is. To try other settings, train another.")
        return {OWN: copy.copy(_segmenting(subject)).set_params(jobs=None)}
    if isinstance(subject, Pipeline) and (grid or overrides):
        subject = subject.to_recipe()
    own = _segmenting(subject if isinstance(subject, Pipeline) else from_recipe(subject, overrides))
    pipelines = {OWN: own.checked().set_params(jobs=None)}
    for candidate in candidates(subject, grid, overrides, _segmenting) if grid else ():
        same = signature(candidate.pipeline) == signature(pipelines[OWN])
        pipelines[candidate.label] = pipelines[OWN] if same else candidate.pipeline
    return pipelines


def _suited(pipeline: SegmentationPipeline, cases: Cases) -> str:
    """Only a result shows whether there is alpha, so a segmenter whose labels mean something is tried once."""
    if isinstance(pipeline, SemanticPipeline):
        return "semantic"
    if not pipeline.segmenter.numbered:
        return "regions"
    for case in cases.all:
        with suppress(ImageError):  # the check reports it
            return "cutout" if segment_case(pipeline, case).alpha is None else "matte"
    return "cutout"


def _measure_set(name: str, cases: Cases, pipeline: SegmentationPipeline | None = None) -> MeasureSet:
    if name != "semantic":
        return _SETS[name]

    def read(case: Case) -> np.ndarray:
        """A model knows which class a colour stands for."""
        return (
            pipeline.read_mask(case.truth, case.image) if isinstance(pipeline, SemanticPipeline) else true_classes(case)
        )

    return class_measures(classes_in(cases.check(lambda case: np.unique(read(case)))), read)


def _training_notes(pipeline: SegmentationPipeline, cases: list[Case]) -> list[str]:
    if not isinstance(pipeline, SemanticPipeline):
        return []
    seen = [case.name for case in cases if pipeline.was_trained_on(case.image)]
    note = f"The model was trained on {len(seen)} of these images, so the scores are optimistic: {some(seen)}."
    return [note] if seen else []


def _refuse_hints(hints: Mapping[str, Any], taker: str) -> None:
    for name, hint in hints.items():
        if hint is not None:
            raise ViswordError(f"{taker} take no {name}.")


def is_results(subject: Any, *, with_images: bool) -> bool:
    """Given images, a recipe's name goes before a folder of that name."""
    if not isinstance(subject, str | os.PathLike):
        return isinstance(subject, list | tuple)
    if with_images and isinstance(subject, str) and registry().matches("recipe", subject):
        return False
    return os.path.isdir(subject) or is_label_file(os.fspath(subject))


def _segmenting(pipeline: Pipeline) -> SegmentationPipeline:
    if not isinstance(pipeline, SegmentationPipeline):
        raise ViswordError(f"Expected a recipe for segmentation, such as regions, but got one for {pipeline.task}.")
    return pipeline
