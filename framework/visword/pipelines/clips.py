"""Clips → regions that last through time."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from visword.components import call
from visword.errors import ViswordError
from visword.parallel import use_jobs
from visword.progress import timed, track
from visword.readers.clips import Clip, ClipSource, map_frames
from visword.segmentations import Segmentation

if TYPE_CHECKING:
    from visword.pipelines.segmentation import SegmentationPipeline


def segment_clip(pipeline: "SegmentationPipeline", source: ClipSource | Clip) -> Iterator[Segmentation]:
    """The recipe and the source are checked at once, and the work is done as the results are taken."""
    stages = pipeline.checked()
    if not stages.segmenter.takes_clips:
        raise ViswordError("This recipe divides single images. For a clip, use the recipe video.")
    clip = source if isinstance(source, Clip) else Clip(source, stages.read.settings())
    return _on_threads(_segment(stages, clip), pipeline.jobs)


def _on_threads(results: Iterator[Segmentation], jobs: int | None) -> Iterator[Segmentation]:
    """The setting must not reach the caller's code between two frames."""
    while True:
        with use_jobs(jobs):
            found = next(results, None)
        if found is None:
            return
        yield found


def _segment(stages: "SegmentationPipeline", clip: Clip) -> Iterator[Segmentation]:
    """The clip is read twice, so that no frame is kept while the segmenter looks ahead, however far."""

    def forms(frame: np.ndarray) -> list[np.ndarray]:
        images = [frame]
        for stage in stages.preprocess:
            images.append(timed("preprocess", call, stage.apply, images[-1]))
        return images

    def restored(pair: tuple[Any, Any]) -> Segmentation:
        labels, frame = pair
        if labels is None or frame is None:
            raise ViswordError(f"The segmenter {name} must give one label image for each frame.")
        images, labels = forms(frame), np.asarray(labels)
        if labels.shape != images[-1].shape[:2] or labels.dtype.kind not in "iu" or labels.min() < 0:
            raise ViswordError(
                f"The segmenter {name} gave {labels.dtype} labels of shape {labels.shape}. "
                f"Expected integers from 0, of shape {images[-1].shape[:2]}."
            )
        for i, stage in reversed(list(enumerate(stages.preprocess))):
            labels = timed("restore", call, stage.restore, labels, images[i + 1], images[i])
        return Segmentation(labels.astype(np.int32, copy=False), image=frame)

    name = type(stages.segmenter).__name__
    frames = map_frames(lambda frame: forms(frame)[-1], track(clip, clip.length, "Segmenting"))
    found = call(stages.segmenter.segment_frames, frames, seed=stages.seed)
    yield from map_frames(restored, zip_longest(found, clip))
