"""The keypoints of `dog`, ranked by response · size^power.

Under a limit on their number, plain `dog` spends it on the finest detail: the letters of a page, the leaves of a
tree. Those are the first to vanish with distance or blur, so a search does better with some of the large blobs.
"""

from dataclasses import dataclass

import numpy as np

from visword import param
from visword_plugins.detectors.dog import DoG
from visword_plugins.scale_space import ScaleSpace


@dataclass(kw_only=True)
class CoarseDoG(DoG):
    """The keypoints of SIFT, of which `max_keypoints` keeps large ones before small ones."""

    power: float = param(0.75, "A blob's response is multiplied by its size to this power. 0 gives dog.", ge=0, le=4)

    def _find_blobs(self, image: np.ndarray) -> tuple[ScaleSpace, np.ndarray]:
        space, blobs = super()._find_blobs(image)
        blobs[:, 3] *= blobs[:, 2] ** self.power
        return space, blobs
