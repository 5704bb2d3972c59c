"""Pooling over the whole image, with no regard to position."""

from dataclasses import dataclass

import numpy as np

from visword import Cells, Codes, Keypoints, Matrix, Pooler, Traits, param
from visword_plugins.poolers.cells import Reduce, merge_tiles, reduce_cells


class Avg(Pooler):
    """The mean of the codes: with vq, each word's share of the image."""

    def pool(self, codes: Codes, keypoints: Keypoints) -> Matrix:
        return _one_cell(codes, "avg")

    def pool_groups(self, codes: Codes, groups: Cells) -> Matrix:
        counts = np.bincount(groups.members[groups.members >= 0], minlength=groups.total)
        return reduce_cells(codes, groups, "sum", 1 / np.maximum(counts, 1))


@dataclass(kw_only=True)
class Max(Pooler):
    """Each word's largest code."""

    absolute: bool = param(False, "Pool the codes' absolute values.")

    def check(self, given: Traits) -> Traits:
        return given.but(signed=given.signed and not self.absolute)

    def pool(self, codes: Codes, keypoints: Keypoints) -> Matrix:
        return _one_cell(abs(codes) if self.absolute else codes, "max")

    def pool_groups(self, codes: Codes, groups: Cells) -> Matrix:
        return (abs(codes) if self.absolute else codes).accumulate(groups, "max")

    def merge(self, a: Matrix, b: Matrix, share: float) -> Matrix:
        return merge_tiles(a, b, share, "max")


def _one_cell(codes: Codes, reduce: Reduce) -> Matrix:
    return reduce_cells(codes, Cells(np.zeros((len(codes), 1), np.int32), 1), reduce, np.ones(1))
