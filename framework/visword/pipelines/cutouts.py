"""A cut-out that a person refines stroke by stroke."""

from typing import Any

import numpy as np

from visword.components import call
from visword.parallel import use_jobs
from visword.pipelines.hints import Hints, check_numbers, read_strokes, resize_strokes
from visword.readers.images import Source
from visword.segmentations import Segmentation


class Cutout:
    """Made by `pipeline.cutout`. A segmenter that has `start` goes on from its last result; another starts anew."""

    #: The latest result.
    segmentation: Segmentation

    def __init__(self, stages: Any, images: list[np.ndarray], hints: Hints, colors: Any, foreground: bool) -> None:
        self._stages, self._images, self._colors, self._foreground = stages, images, colors, foreground
        self._hints, self._state = hints, None
        if hasattr(stages.segmenter, "start"):
            given = hints.resized(images[0].shape, images[-1].shape)._asdict()
            self._state = call(stages.segmenter.start, images[-1], seed=stages.seed, **given)
        self._update(hints)

    def __repr__(self) -> str:
        return f"<Cutout of {self.labels.shape[1]}×{self.labels.shape[0]} pixels>"

    def _repr_png_(self) -> bytes | None:
        return self.segmentation._repr_png_()

    @property
    def labels(self) -> np.ndarray:
        return self.segmentation.labels

    def add(self, scribbles: Source) -> Segmentation:
        """The result with these strokes too, which paint over earlier ones."""
        new, old = read_strokes(scribbles, self._images[0], self._colors), self._hints.scribbles
        if not new.any():
            return self.segmentation
        strokes = new if old is None else np.where(new > 0, new, old)
        if self._colors is None:
            check_numbers(strokes, scribbles)
        with use_jobs(self._stages.jobs):
            if self._state is not None:
                call(self._state.add, resize_strokes(new, self._images[-1].shape))
            self._update(self._hints._replace(scribbles=strokes))
        return self.segmentation

    def _update(self, hints: Hints) -> None:
        if self._state is None:
            self.segmentation = self._stages._segmented(self._images, hints, self._foreground)
        else:
            found = Segmentation(self._state.labels.astype(np.int32))
            self.segmentation = self._stages._brought_back(found, self._images, hints)
        self._hints = hints
