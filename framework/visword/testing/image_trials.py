"""The trials of the kinds that take images."""

from typing import Any

import numpy as np

from visword.features import Keypoints
from visword.testing import samples
from visword.testing.running import during, require
from visword.testing.trials import FIX, Cases, Trial, described, require_table, wrong_on


class ImageTrial(Trial):
    def cases(self) -> Cases:
        return {label: self.inputs(image) for label, image in samples.images().items()}

    def bare_cases(self) -> Cases:
        return {label: self.inputs(image) for label, image in samples.bare_images().items()}

    def inputs(self, image: np.ndarray) -> tuple[Any, ...]:
        return (image,)


class PreprocessorTrial(ImageTrial):
    def apply(self, stage: Any, *inputs: Any) -> Any:
        return stage.apply(*inputs)

    def verify(self, result: Any, *inputs: Any) -> None:
        is_image = isinstance(result, np.ndarray) and result.ndim > 1 and result.shape[2:] in ((), (3,))
        require(
            is_image and result.size and result.dtype in (np.uint8, np.float32),
            f"{described(result)}. Return an image: (H, W) or (H, W, 3), of uint8 or float32.",
        )
        if result.dtype == np.float32:
            low, high = result.min(), result.max()
            require(not (low < -1e-3 or high > 1.001), f"floats from {low:.3g} to {high:.3g}. Keep them from 0 to 1.")

    def verify_rest(self, stage: Any) -> None:
        image = samples.image(0)
        changed = stage.apply(image.copy())
        labels = (np.indices(changed.shape[:2])[1] // 16).astype(np.int32)
        with during("In restore", FIX):
            restored = stage.restore(labels, changed, image)
        with wrong_on("labels to restore"):
            require_table(restored, image.shape[:2], "a label for each pixel of the image", types="iu")


class DetectorTrial(ImageTrial):
    def apply(self, stage: Any, *inputs: Any) -> Any:
        return stage.detect(*inputs)

    def verify(self, result: Any, *inputs: Any) -> None:
        _require_keypoints(result, inputs[0])


class DescriptorTrial(ImageTrial):
    def inputs(self, image: np.ndarray, count: int = 24) -> tuple[Any, ...]:
        return image, samples.keypoints(count if self.prototype.needs_keypoints else 0, image.shape[1::-1])

    def bare_cases(self) -> Cases:
        return {"no keypoints": self.inputs(samples.image(0), 0)} | super().bare_cases()

    def apply(self, stage: Any, *inputs: Any) -> Any:
        return stage.describe(*inputs)

    def verify(self, result: Any, *inputs: Any) -> None:
        is_pair = isinstance(result, tuple) and len(result) == 2
        require(is_pair, f"{described(result)}. Return visword.Features(keypoints, rows).")
        _require_keypoints(result[0], inputs[0])
        types = "u" if self.is_binary(result) else "f"
        require_table(result[1], (len(result[0]), None), "one row for each keypoint that it returns", types=types)

    def width(self, result: Any) -> int:
        return result[1].shape[1]

    def is_binary(self, result: Any) -> bool:
        return getattr(result[1], "dtype", None) == np.uint8

    def alone_and_together(self, stage: Any) -> tuple[Any, Any] | None:
        if stage.batch_size <= 1:
            return None
        cases = list(self.cases().values())
        alone, together = [stage.describe(*inputs) for inputs in cases], []
        for start in range(0, len(cases), stage.batch_size):
            together += stage.describe_batch(*map(list, zip(*cases[start : start + stage.batch_size], strict=True)))
        return alone, together


def _require_keypoints(found: Any, image: np.ndarray) -> None:
    cure = "Make them with visword.Keypoints.at(xy, (width, height))."
    require(isinstance(found, Keypoints), f"{described(found)} for keypoints. {cure}")
    count, size = len(found), image.shape[1::-1]
    for name, shape in {"xy": (count, 2), "size": (count,), "angle": (count,), "response": (count,)}.items():
        column = getattr(found, name)
        fits = isinstance(column, np.ndarray) and column.shape == shape and column.dtype == np.float32
        require(fits, f"keypoints whose {name} is {described(column)}, not float32 of shape {shape}. {cure}")
    require(tuple(found.image_size) == size, f"the image_size {found.image_size} for {size}. Give (width, height).")
    outside = (found.xy < -0.5) | (found.xy > np.subtract(size, 0.5))
    require(not outside.any(), "keypoints outside the image. Give (x, y), not (row, column), and drop any beyond it.")
    require(not (found.size <= 0).any(), "keypoints of size 0 or less. Give the side of the patch, in pixels.")
