"""SIFT without the descriptors that repeat all over an image, such as those of letters, bricks or windows.

A descriptor repeats if, of its 8 nearest in a sample of the image's own, at least 3 are

    similar:    Σ √(a · b) ≥ similarity,    with a and b scaled to sum 1
    and far:    ‖xy − xy'‖ > ¼ of the image's longer side

Copies close by do not count, since a small ornament is made of them. Jégou, Douze and Schmid (2009) call such
repeats bursts, and damp their votes. Dropping them also leaves the whole budget of keypoints to the rest.
"""

from dataclasses import dataclass

import numpy as np

from visword import Features, Keypoints, RecipeError, param
from visword_plugins.descriptors.sift import SIFT
from visword_plugins.nearest import WordSearch

_SAMPLE = 4096  # bounds the work for each descriptor
_NEIGHBORS, _COPIES = 8, 3
_FAR = 0.25


@dataclass(kw_only=True)
class DistinctSIFT(SIFT):
    """SIFT of the keypoints that do not repeat across the image, so that type does not crowd out a picture."""

    similarity: float = param(0.9, "How alike repeats are, from 0 to 1. Lower values drop more.", ge=0, le=1)
    max_keypoints: int = param(3000, "Keep only so many, the largest.", ge=1)
    min_keypoints: int = param(400, "Where fewer are left, keep the largest repeats too.", ge=0)

    def validate(self) -> None:
        if self.min_keypoints > self.max_keypoints:
            raise RecipeError(f"{self.min_keypoints} is more than max_keypoints.", ("min_keypoints",))

    def describe(self, image: np.ndarray, keypoints: Keypoints) -> Features:
        features = super().describe(image, keypoints)
        if len(keypoints) <= self.min_keypoints:
            return features
        repeats = self._repeats(features)
        count = np.clip(np.count_nonzero(~repeats), self.min_keypoints, self.max_keypoints)
        # Large keypoints outlast a change of size or ink, and cannot crowd into one corner.
        return features.take(np.sort(np.lexsort((-keypoints.size, repeats))[:count]))

    def _repeats(self, features: Features) -> np.ndarray:
        keypoints, rows = features
        roots = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-12))
        sample = np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).astype(np.intp)
        nearest, squares = WordSearch(roots[sample]).nearest(roots, _NEIGHBORS)
        apart = np.linalg.norm(keypoints.xy[sample[nearest]] - keypoints.xy[:, None], axis=2)
        copies = (1 - squares / 2 >= self.similarity) & (apart > _FAR * max(keypoints.image_size))
        return copies.sum(axis=1) >= _COPIES
