"""The chain of stages that takes one image to one vector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from visword.codes import Codes, as_codes
from visword.components import Component, call, param
from visword.contracts import Coder, Descriptor, Detector, Pooler, Stage, Traits, Transform, Vocabulary
from visword.errors import RecipeError, ViswordError
from visword.features import Features
from visword.matrices import Matrix, as_matrix
from visword.progress import timed
from visword.recipes.building import under


@dataclass(kw_only=True)
class Channel(Component):
    detector: Detector = param(doc="Where to look.")
    descriptor: Descriptor = param(doc="What to measure there.")
    project: Sequence[Transform] = param((), "Transforms of the descriptors.")
    vocabulary: Vocabulary | None = param(None, "Words learned from a sample of descriptors.")
    coder: Coder = param(doc="Descriptors in terms of the words.")
    pooler: Pooler = param(doc="From the codes to the image's vector.")
    normalize: Sequence[Transform] = param((), "Transforms of the image's vector.")

    def traits(self) -> Traits:
        """The traits of the vectors. Raises RecipeError where two stages do not fit."""
        traits = Traits()
        for name in ("detector", "descriptor"):
            with under(name):
                traits = getattr(self, name).check(traits)
        for i, transform in enumerate(self.project):
            traits = fitting(transform, traits, "project", i)
        if self.coder.needs_vocabulary != (self.vocabulary is not None):
            problem = (
                "missing; this coder needs one." if self.vocabulary is None else "this coder uses none; set it to null."
            )
            raise RecipeError(problem, ("vocabulary",))
        if self.vocabulary is not None:
            fitting(self.vocabulary, traits, "vocabulary")
        traits = fitting(self.coder, traits, "coder", vocabulary=self.vocabulary)
        traits = fitting(self.pooler, traits, "pooler")
        for i, transform in enumerate(self.normalize):
            traits = fitting(transform, traits, "normalize", i)
        return traits

    def extract(self, image: np.ndarray) -> Features:
        keypoints = timed("detector", self.detector.detect, image)
        keypoints, rows = timed("descriptor", self.descriptor.describe, image, keypoints)
        rows = np.ascontiguousarray(rows)
        if rows.ndim != 2 or len(rows) != len(keypoints):
            raise _broken(self.descriptor, f"an array of shape {rows.shape} for {len(keypoints)} keypoints")
        # What the detector shared may be large, and features may be kept.
        return Features(replace(keypoints, shared=None), rows if rows.dtype == np.uint8 else as_matrix(rows))

    def projected(self, features: Features) -> Features:
        for transform in self.project:
            features = project_with(transform, features)
        return features

    def codes(self, features: Features) -> Codes:
        keypoints, rows = features
        codes = as_codes(timed("coder", call, self.coder.encode, rows, self.vocabulary, keypoints=keypoints))
        if len(codes) != len(rows):
            raise _broken(self.coder, f"{len(codes)} codes for {len(rows)} descriptors")
        return codes

    def pooled(self, features: Features, image: Any = None) -> Matrix:
        """The one-row vector of an image's extracted features, before `normalize`."""
        features = self.projected(features)
        cells = timed("pooler", call, self.pooler.pool, self.codes(features), features.keypoints, image=image)
        return as_matrix(cells.reshape(1, -1))

    def normalized(self, vectors: Matrix) -> Matrix:
        for transform in self.normalize:
            vectors = as_matrix(timed("normalize", transform.transform, vectors))
        return vectors


def project_with(transform: Transform, features: Features) -> Features:
    keypoints, rows = features
    rows = as_matrix(timed("project", call, transform.transform, rows, keypoints=keypoints))
    if len(rows) != len(keypoints):
        raise _broken(transform, f"{len(rows)} rows for {len(keypoints)}")
    return Features(keypoints, rows)


def fitting(stage: Stage, given: Traits, *key: str | int, **offers: Any) -> Traits:
    """The traits after a stage, if it can take what it is given."""
    with under(*key):
        if given.binary and not stage.accepts_binary:
            raise RecipeError(f"{type(stage).__name__} works on real numbers, and the descriptors are binary.")
        return call(stage.check, given, **offers)


def _broken(stage: Stage, result: str) -> ViswordError:
    return ViswordError(f"The {stage.kind} {type(stage).__name__} gave {result}.")
