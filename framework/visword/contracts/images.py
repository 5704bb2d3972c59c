"""The kinds that look at pixels."""

import inspect
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from visword.components import call
from visword.contracts.stage import Stage
from visword.errors import ViswordError
from visword.features import Features, Keypoints

if TYPE_CHECKING:
    from visword.segmentations import Segmentation


class Preprocessor(Stage):
    kind = "preprocessor"
    #: The parameter, if any, that holds the side that larger images are shrunk to.
    side_setting: ClassVar[str | None] = None

    @abstractmethod
    def apply(self, image: np.ndarray) -> np.ndarray:
        """A changed image that shows the same view, at any size."""

    def restore(self, labels: np.ndarray, changed: np.ndarray, image: np.ndarray) -> np.ndarray:
        """Labels for `image`, from those of its `changed` form. By default each pixel takes the nearest."""
        from visword.labels import resample

        return resample(labels, image.shape)


class Detector(Stage):
    kind = "detector"

    @abstractmethod
    def detect(self, image: np.ndarray) -> Keypoints: ...


class Descriptor(Stage):
    kind = "descriptor"
    #: With False a recipe may leave out the detector, and `describe` then gets no keypoints and gives its own.
    needs_keypoints: ClassVar[bool] = True
    #: Above 1, the engine calls `describe_batch` with up to this many images. It may be a parameter.
    batch_size = 1

    @abstractmethod
    def describe(self, image: np.ndarray, keypoints: Keypoints) -> Features:
        """The keypoints kept and one row for each. With no keypoints, no rows of the usual width."""

    def describe_batch(self, images: Sequence[np.ndarray], keypoints: Sequence[Keypoints]) -> Sequence[Features]:
        """What `describe` gives for each of several images, which may differ in size."""
        return [self.describe(*pair) for pair in zip(images, keypoints, strict=True)]


class Segmenter(Stage):
    kind = "segmenter"
    #: Whether its labels mean something, as 1 for the object does. If not, the regions are numbered anew.
    numbered: ClassVar[bool] = False

    @abstractmethod
    def segment(self, image: np.ndarray) -> "np.ndarray | Segmentation":
        """An integer for each pixel, equal within a region, or a Segmentation with a hierarchy or alpha.

        Extras: `seed`, `foreground`, and the hints `box`, `scribbles` and `trimap`, each None if it is not given.
        """

    def segment_frames(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Labels from 0 for each of a clip's frames, which come once and have one size. Extra: `seed`.

        A region keeps its number from frame to frame. Only a segmenter for clips has this method.
        """
        raise NotImplementedError

    @property
    def takes_clips(self) -> bool:
        return inspect.unwrap(type(self).segment_frames) is not Segmenter.segment_frames

    def __call__(self, image: np.ndarray, **extras: Any) -> "Segmentation":
        """The checked result of `segment`, with its image and int32 labels."""
        from visword.labels import renumber
        from visword.segmentations import as_segmentation

        found = as_segmentation(call(self.segment, image, **extras))
        if found.labels.shape != image.shape[:2] or found.labels.dtype.kind not in "biu":
            raise ViswordError(
                f"The segmenter {type(self).__name__} gave {found.labels.dtype} labels of shape "
                f"{found.labels.shape}. Expected integers of shape {image.shape[:2]}."
            )
        labels = found.labels.astype(np.int32, copy=False) if self.numbered else renumber(found.labels)
        return replace(found, labels=labels, image=image)
