"""Evidence for any model, by occlusion (Zeiler and Fergus 2014): how far the score falls without a part of the image.

Keypoints are left out, where the paper paints the pixels grey, which would add edges and a flat patch. Each window is
a quarter of the image wide and high, and each place lies in four. A window's fall is shared equally by its keypoints.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from visword.codes import Cells, Codes, Reduction
from visword.matrices import Matrix, as_matrix, stack_rows
from visword.parallel import parallel_map
from visword.pipelines.lines import normalized
from visword.pipelines.traces import Trace

_STEPS = 8


class _Selected(Codes):
    """The codes of some of the keypoints."""

    def __init__(self, codes: Codes, kept: np.ndarray) -> None:
        self.width, self._codes, self._kept = codes.width, codes, kept

    def __len__(self) -> int:
        return int(self._kept.sum())

    def __abs__(self) -> Codes:
        return _Selected(abs(self._codes), self._kept)

    def to_dense(self) -> np.ndarray:
        return self._codes.to_dense()[self._kept]

    def accumulate(self, cells: Cells, reduction: Reduction) -> Matrix:
        members = np.full((len(self._kept), cells.members.shape[1]), -1, np.int32)
        members[self._kept] = cells.members
        return self._codes.accumulate(Cells(members, cells.total), reduction)


def occlusion_evidence(fitted: Any, channels: Sequence[Sequence[Trace]], number: int) -> list[list[np.ndarray]]:
    """Each trace's evidence by keypoint."""
    lines, traces = fitted.lines(), [trace for sides in channels for trace in sides]
    codes = {trace: trace.codes for trace in traces}
    squares = {t: ((t.keypoints.xy + 0.5) / t.size * _STEPS).astype(int).clip(0, _STEPS - 1) for t in traces}

    def inside(trace: Trace, corner: tuple[int, ...]) -> np.ndarray:
        return ((squares[trace] >= corner) & (squares[trace] <= np.add(corner, 1))).all(axis=1)

    def pooled(trace: Trace, kept: np.ndarray) -> Matrix:
        cells = trace.pool(_Selected(codes[trace], kept), trace.features.keypoints[kept])
        return as_matrix(cells.reshape(1, -1))

    def vector_without(corner: tuple[int, ...]) -> Matrix:
        parts = []
        for line, sides in zip(lines, channels, strict=True):
            own, *mirrored = (pooled(trace, ~inside(trace, corner)) for trace in sides)
            parts.append(normalized(line.early, line.chain.pooler.merge(own, mirrored[0], 0.5) if mirrored else own))
        return fitted.finish(lines, parts)

    corners = [(-2, -2), *product(range(-1, _STEPS), repeat=2)]  # the first hides nothing
    scores = fitted.classifier.class_scores(stack_rows(parallel_map(vector_without, corners), len(corners)))[:, number]
    evidence = {trace: np.zeros(len(codes[trace])) for trace in traces}
    for corner, fall in zip(corners, scores[0] - scores, strict=True):
        hidden = {trace: inside(trace, corner) for trace in traces}
        for trace in traces:
            evidence[trace][hidden[trace]] += fall / 4 / max(sum(each.sum() for each in hidden.values()), 1)
    return [[evidence[trace] for trace in sides] for sides in channels]
