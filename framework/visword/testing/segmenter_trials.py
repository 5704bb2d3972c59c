"""The trial of segmenters, which get the hints that they name, and clips if they take them."""

from itertools import cycle
from typing import Any

import numpy as np

from visword.components import call, takes
from visword.errors import ViswordError
from visword.pipelines.hints import Hints
from visword.segmentations import Segmentation
from visword.testing import samples
from visword.testing.running import require
from visword.testing.trials import Cases, Trial, described, require_table

_REFUSED = "refused"


class SegmenterTrial(Trial):
    """Inputs are an image or a list of frames, the extras, and whether a ViswordError is a fair answer."""

    def cases(self) -> Cases:
        cases: Cases = {}
        for (label, image), name in zip(samples.images().items(), cycle(self._named() or [""]), strict=False):
            cases[f"{label} with the hint {name}" if name else label] = (image, self._extras(image, [name]), False)
        if self.prototype.takes_clips:
            for label in ("an RGB uint8 image", "a grey float32 image"):
                frames = [np.roll(samples.images()[label][:32, :40], 2 * i, axis=1) for i in range(5)]
                cases[f"a clip made from {label}"] = (frames, {}, False)
        return cases

    def bare_cases(self) -> Cases:
        named, image, cases = self._named(), samples.image(0), Cases()
        for label, bare in samples.bare_images().items():
            for name in named or [""]:
                cases[f"{label} with the hint {name}" if name else label] = (
                    bare,
                    self._extras(bare, [name]),
                    bool(name),
                )
            if self.prototype.takes_clips:
                cases[f"a clip made from {label}"] = ([bare, bare.copy()], {}, False)
        if self.prototype.takes_clips:
            cases["a clip of one frame"] = ([image], {}, False)
        if named:
            cases["no hint"] = (image, self._extras(image, []), True)
            cases["all hints at once"] = (image, self._extras(image, named), True)
        for label, (name, hint) in samples.poor_hints(image.shape).items():
            if name in named:
                cases[label] = (image, self._extras(image, []) | {name: hint}, True)
        return cases

    def apply(self, stage: Any, *inputs: Any) -> Any:
        image, extras, may_refuse = inputs
        if isinstance(image, list):
            return list(call(stage.segment_frames, iter(image), seed=0))
        try:
            return call(stage.segment, image, seed=0, **extras)
        except ViswordError:
            if may_refuse:
                return _REFUSED
            if len(self._named()) < 2:
                raise
        return call(stage.segment, image, seed=0, **self._extras(image, self._named()))  # it needs hints together

    def verify(self, result: Any, *inputs: Any) -> None:
        image = inputs[0]
        if isinstance(image, list):
            require(len(result) == len(image), f"{len(result)} label images for {len(image)} frames. Yield one each.")
            for labels in result:
                require_table(labels, image[0].shape[:2], "a region's number for each pixel", types="iu")
                require(labels.min() >= 0, "negative labels. Number a clip's regions from 0.")
        elif result is not _REFUSED:
            self._verify_image(result if isinstance(result, Segmentation) else Segmentation(result), image)
            strokes = inputs[1]["scribbles"]
            if self.prototype.numbered and strokes is not None and strokes.max() > 2:
                kept = np.isin(getattr(result, "labels", result), strokes).all()
                require(kept, "labels that no stroke has. With three or more, keep the scribbles' numbers.")

    def _verify_image(self, found: Segmentation, image: np.ndarray) -> None:
        require_table(found.labels, image.shape[:2], "a region's number for each pixel", types="biu")
        require(not self.prototype.numbered or found.labels.min() >= 0, "negative labels. Give 0 to the background.")
        if found.alpha is not None:
            require_table(found.alpha, image.shape[:2], "each pixel's alpha")
            require(found.alpha.dtype == np.float32, f"{found.alpha.dtype} alpha. Return float32.")
            require(not ((found.alpha < 0) | (found.alpha > 1)).any(), "alpha outside 0 to 1. Clip it.")
        if (colors := found.foreground) is not None:
            fits = isinstance(colors, np.ndarray) and (colors.shape, colors.dtype) == (image.shape, image.dtype)
            require(fits, f"{described(colors)} as the foreground. Give it the image's shape and type.")

    def _named(self) -> list[str]:
        return [name for name in Hints._fields if takes(self.prototype.segment, name)]

    def _extras(self, image: np.ndarray, names: list[str]) -> dict[str, Any]:
        hints = {name: hint if name in names else None for name, hint in samples.hints(image.shape).items()}
        # As the smoother of a semantic recipe gets them.
        rows, columns = np.indices(image.shape[:2], np.int32) // 8
        regions = rows * (columns.max() + 1) + columns
        scores = np.random.default_rng(0).normal(size=(regions.max() + 1, 3)).astype(np.float32)
        return hints | {"foreground": True, "regions": regions, "scores": scores}
