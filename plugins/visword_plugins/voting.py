"""Tidy ragged boundaries by a vote. A pixel takes the label, its own or a 4-neighbour's, with the largest

    Σ 1 / (1 + ‖c − c′‖² / σ²)

over the pixels of that label, with colours c′, in the 5×5 window around it. Thin things of their own colour stay.
"""

import cv2
import numpy as np

from visword import compiled

_REACH = 2
_SIGMA = 10.0  # in L*a*b* units


def voted(labels: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """New (H, W) int32 labels for an L*a*b* image. A small region may vanish."""
    labels, *planes = (
        cv2.copyMakeBorder(each, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REPLICATE)
        for each in (labels, *cv2.split(lab))
    )
    result = labels.copy()
    _vote(labels.ravel(), np.reshape(planes, (3, -1)), labels.shape[1], result.ravel())
    return result[_REACH:-_REACH, _REACH:-_REACH]


@compiled
def _vote(labels: np.ndarray, planes: np.ndarray, stride: int, result: np.ndarray) -> None:
    """Whole rows are done for one offset at a time, with unsigned positions, so that the loops vectorise."""
    width, steps = stride - 2 * _REACH, (0, -1, 1, -stride, stride)
    weights, votes = np.empty(width, np.float32), np.empty((len(steps), width), np.float32)
    for start in range(_REACH * (stride + 1), len(labels) - _REACH * stride, stride):
        votes.fill(0)
        for offset in range((2 * _REACH + 1) ** 2):
            down, across = divmod(offset, 2 * _REACH + 1)
            here, there = np.uint64(start), np.uint64(start + (down - _REACH) * stride + across - _REACH)
            for x in range(np.uint64(width)):
                total = np.float32(_SIGMA**2)
                for c in range(3):
                    total += (planes[c, here + x] - planes[c, there + x]) ** 2
                weights[x] = np.float32(1) / total
            for k in range(len(steps)):
                candidate = np.uint64(start + steps[k])
                for x in range(np.uint64(width)):
                    votes[k, x] += weights[x] * np.float32(labels[there + x] == labels[candidate + x])
        for x in range(width):
            best = 0
            for k in range(1, len(steps)):
                best = k if votes[k, x] > votes[best, x] else best
            result[start + x] = labels[start + x + steps[best]]
