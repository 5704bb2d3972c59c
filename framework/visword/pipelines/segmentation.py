"""Images → regions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from visword.components import param
from visword.contracts import Segmenter
from visword.labels import renumber
from visword.parallel import use_jobs
from visword.pipelines.base import Pipeline
from visword.progress import timed
from visword.readers.images import Source, read_picture
from visword.segmentations import Segmentation


@dataclass(kw_only=True)
class SegmentationPipeline(Pipeline):
    """Divides an image into regions. It needs no training."""

    task = "segmentation"

    segmenter: Segmenter = param(doc="From the preprocessed image to its regions.")

    def segment(self, image: Source) -> Segmentation:
        """The regions of a file or an array, numbered from 0, at the size of the upright original."""
        stages = self.checked()
        with use_jobs(self.jobs):
            images = [timed("read", read_picture, image, stages.read.settings()).pixels]
            for stage in stages.preprocess:
                images.append(timed("preprocess", stage.apply, images[-1]))
            found = timed("segmenter", stages.segmenter, images[-1], seed=stages.seed)
            if all(each.shape[:2] == images[0].shape[:2] for each in images):
                return replace(found, image=images[0])
            return timed("restore", stages._restored, found, images)

    def _restored(self, found: Segmentation, images: list[np.ndarray]) -> Segmentation:
        """Take the finest regions back through the preprocessors. The coarser ones follow them."""
        finest = restored = found.labels if found.hierarchy is None else found.hierarchy.leaves
        for i, stage in reversed(list(enumerate(self.preprocess))):
            restored = stage.restore(restored, images[i + 1], images[i])
        if found.hierarchy is None:
            return Segmentation(renumber(restored), image=images[0])
        label_of: Any = np.zeros(finest.max() + 1, np.int32)
        label_of[finest] = found.labels
        return Segmentation(renumber(label_of[restored]), replace(found.hierarchy, leaves=restored), images[0])
