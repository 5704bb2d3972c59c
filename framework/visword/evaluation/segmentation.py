"""Scores a segmentation recipe, or another program's results, against true regions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from visword.errors import ViswordError
from visword.evaluation.cases import Cases
from visword.evaluation.contenders import OWN, Pipelines, Results
from visword.evaluation.grid import Grid, candidates
from visword.evaluation.region_measures import REGION_MEASURES
from visword.evaluation.scoreboard import Scoreboard, score_cases
from visword.parallel import use_jobs
from visword.pipelines.base import Pipeline
from visword.pipelines.lines import signature
from visword.pipelines.segmentation import SegmentationPipeline
from visword.pipelines.tasks import from_recipe
from visword.readers.companions import is_label_file
from visword.registry import registry

#: Where a hierarchy is cut.
LEVELS = tuple(step / 40 for step in range(1, 40))


def evaluate_segmentation(
    subject: Any,
    images: Any = None,
    *,
    truth: Any,
    grid: Grid | None = None,
    overrides: Mapping[str, Any] | None = None,
    levels: Sequence[float] = LEVELS,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> Scoreboard:
    """Covering, PRI, VI and boundary F of a pipeline or a recipe, or of a folder or list of finished results.

    `images` are files and folders, or a list of arrays; finished results need none. `truth` is a folder, matched
    by name, or a list in the images' order. ODS and OIS are over the `grid`, or else over a hierarchy's `levels`,
    or over the segmentations that each result holds.
    """
    with use_jobs(jobs or getattr(subject, "jobs", None)):
        if is_results(subject, with_images=images is not None):
            if grid or overrides:
                raise ViswordError("Finished results are scored as they are. To try other settings, give a recipe.")
            return score_cases(Results(levels), Cases(images, truth, subject, skip_bad=skip_bad), REGION_MEASURES)
        if isinstance(subject, Pipeline) and (grid or overrides):
            subject = subject.to_recipe()
        own = _segmenting(subject if isinstance(subject, Pipeline) else from_recipe(subject, overrides))
        if images is None:
            raise ViswordError("A recipe needs images to segment.")
        pipelines = {OWN: own.checked().set_params(jobs=None)}  # the images share the threads
        for candidate in candidates(subject, grid, overrides, _segmenting) if grid else ():
            same = signature(candidate.pipeline) == signature(pipelines[OWN])
            pipelines[candidate.label] = pipelines[OWN] if same else candidate.pipeline
        contender = Pipelines(pipelines, () if grid else levels)
        return score_cases(contender, Cases(images, truth, skip_bad=skip_bad), REGION_MEASURES, 1 if grid else 0)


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
