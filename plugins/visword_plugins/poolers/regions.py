"""Pooling in cells that follow the regions of a segmenter.

Images have unlike numbers of regions, but vectors need one length and entries that mean the same in every image.
So the regions are ranked, laid end to end by area, and that line is cut into equal parts. Each region goes, whole,
to the part that holds its middle.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from visword import Cells, Codes, Keypoints, Matrix, Pooler, Segmenter, Traits, param, region_means, to_grey
from visword_plugins.poolers.cells import Reduce, reduce_cells
from visword_plugins.segmenters.slic import SLIC


@dataclass(kw_only=True)
class Regions(Pooler):
    """Pool in a fixed number of cells of about equal area, each made of whole regions."""

    segmenter: Segmenter = param(SLIC(regions=50), "Gives the regions.")
    cells: int = param(3, "The number of cells that the regions are grouped into.", ge=1, le=1024)
    order: Literal["center", "top", "brightness"] = param(
        "center", "How regions are ranked: from the centre outwards, from the top down, or from dark to bright."
    )
    whole: bool = param(True, "Put the whole image first, as a further cell.")
    reduce: Reduce = param("avg", "How a cell's codes are combined; avg divides by the image's count.")
    absolute: bool = param(False, "Pool the codes' absolute values.")

    def check(self, given: Traits) -> Traits:
        return given.but(signed=given.signed and not self.absolute, width=None)

    def pool(self, codes: Codes, keypoints: Keypoints, image: np.ndarray) -> Matrix:  # type: ignore[override]
        height, width = image.shape[:2]
        x, y = np.clip(np.floor(keypoints.xy + 0.5), 0, (width - 1, height - 1)).astype(np.intp).T
        members = self.cell_map(image)[y, x, None]
        if self.whole:
            members = np.hstack([np.zeros_like(members), members + 1])
        cells = Cells(members, self.cells + self.whole)
        # With two layers of cells, each gets half, so that shares still sum to 1.
        weights = np.full(cells.total, 1 if self.reduce == "max" else 1 / members.shape[1])
        return reduce_cells(abs(codes) if self.absolute else codes, cells, self.reduce, weights)

    def cell_map(self, image: np.ndarray) -> np.ndarray:
        """Each pixel's cell, from 0 to `cells` − 1."""
        labels = self.segmenter(image).labels
        keys, areas = region_means(labels, self._ranked_by(image))
        ranked = np.argsort(keys[:, 0], kind="stable")
        middles = np.cumsum(areas[ranked]) - areas[ranked] / 2
        cell = np.empty(len(areas), np.int32)
        cell[ranked] = middles * self.cells / labels.size
        return cell[labels]

    def _ranked_by(self, image: np.ndarray) -> np.ndarray:
        if self.order == "brightness":
            return to_grey(image)
        y, x = ((np.arange(side, dtype=np.float32) + 0.5) / side - 0.5 for side in image.shape[:2])
        return np.broadcast_to(y[:, None], image.shape[:2]) if self.order == "top" else y[:, None] ** 2 + x**2
