"""The settings of the stages that take one image to one vector, and whether they fit together."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from visword.components import Component, call, param, takes
from visword.contracts import (
    Coder,
    Descriptor,
    Detector,
    Kernel,
    Pooler,
    Preprocessor,
    Stage,
    Traits,
    Transform,
    Vocabulary,
)
from visword.errors import RecipeError, UnusedStage
from visword.guards import needs_bits
from visword.recipes.building import under


@dataclass(kw_only=True)
class Chain(Component):
    tile: int | None = param(None, "Work in tiles of at most this side, to bound the memory.", ge=32)
    mirror: bool = param(False, "Pool each image together with its mirror image, at twice the work.")
    detector: Detector | None = param(None, "Where to look.")
    descriptor: Descriptor | None = param(None, "What to measure there. With none, the inputs are descriptors.")
    project: Sequence[Transform] = param((), "Transforms of the descriptors.")
    vocabulary: Vocabulary | None = param(None, "Words learned from a sample of descriptors.")
    coder: Coder | None = param(None, "Descriptors in terms of the words.")
    pooler: Pooler | None = param(None, "From the codes to the image's vector.")
    normalize: Sequence[Transform] = param((), "Transforms of the image's vector.")

    def traits(self, binary: bool | None = None) -> Traits:
        """The traits of the vectors. Raises RecipeError where a stage is missing or two do not fit.

        `binary` tells of the user's own descriptors.
        """
        _, traits = self.coding_traits(binary)
        pooler = self._required("pooler")
        if self.tile and takes(pooler.pool, "image"):
            raise RecipeError("this pooler looks at the whole image, so it cannot work in tiles.", ("tile",))
        return self._normalized(fitting(pooler, traits, "pooler"))

    def coding_traits(self, binary: bool | None = None) -> tuple[Traits, Traits]:
        """The traits of the projected descriptors, and of their codes."""
        traits = self._descriptor_traits(binary)
        for i, transform in enumerate(self.project):
            traits = fitting(transform, traits, "project", i)
        coder = self._required("coder")
        if self.vocabulary is None and coder.needs_vocabulary:
            raise RecipeError("missing; this coder needs one.", ("vocabulary",))
        if self.vocabulary is not None:
            if not coder.needs_vocabulary:
                raise UnusedStage("this coder uses none; set it to null.", ("vocabulary",))
            self.vocabulary.require_number()
            fitting(self.vocabulary, traits, "vocabulary")
        return traits, fitting(coder, traits, "coder", vocabulary=self.vocabulary)

    def takes_bits(self, binary: bool | None) -> bool | None:
        """Whether the user's own descriptors are binary: as said, or else if the vocabulary takes no others."""
        if binary is None and self.vocabulary is not None and needs_bits(self.vocabulary):
            return True
        return binary

    def _descriptor_traits(self, binary: bool | None) -> Traits:
        if self.descriptor is None:
            for name in ("detector", "preprocess", "tile", "mirror"):
                if getattr(self, name):
                    raise UnusedStage("this needs images, so give a descriptor too, or set it to null.", (name,))
            if self.pooler is not None and takes(self.pooler.pool, "image"):
                raise RecipeError("this pooler looks at the image, so the recipe needs a descriptor.", ("pooler",))
            return Traits(binary=bool(self.takes_bits(binary)))
        traits = Traits()
        if self.detector is not None or self.descriptor.needs_keypoints:
            traits = fitting(self._required("detector"), traits, "detector")
        return fitting(self.descriptor, traits, "descriptor")

    def _normalized(self, traits: Traits) -> Traits:
        for i, transform in enumerate(self.normalize):
            keypoints = inspect.signature(transform.transform).parameters.get("keypoints")
            if keypoints and keypoints.default is keypoints.empty:
                raise RecipeError("this transform needs keypoints, so it belongs under project.", ("normalize", i))
            traits = fitting(transform, traits, "normalize", i)
        return traits

    def _required(self, name: str) -> Any:
        if getattr(self, name) is None:
            raise RecipeError(f"missing; expected a {name}.", (name,))
        return getattr(self, name)


@dataclass(kw_only=True)
class Channel(Chain):
    """One of several chains whose vectors or kernels are combined."""

    preprocess: Sequence[Preprocessor] = param((), "Changes to the image, after those of the pipeline.")
    kernel: Kernel | None = param(None, "With combine: kernels, this channel's; by default the pipeline's.")


def fitting(stage: Stage, given: Traits, *key: str | int, **offers: Any) -> Traits:
    """The traits after a stage, if it can take what it is given."""
    with under(*key):
        if given.binary and not stage.accepts_binary:
            raise RecipeError(f"{type(stage).__name__} works on real numbers, and the descriptors are binary.")
        return call(stage.check, given, **offers)
