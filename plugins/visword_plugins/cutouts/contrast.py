"""The boundary term of Boykov and Jolly (2001), between 8-neighbours p and q of colours z:

weight = exp(−‖z_p − z_q‖² / (2 · the mean of that square)) / ‖p − q‖
"""

import cv2
import numpy as np

from visword import compiled


def mean_square_step(image: np.ndarray) -> float:
    """The mean squared difference between 4-neighbours, and at least 1."""
    steps = [(image[1:], image[:-1]), (image[:, 1:], image[:, :-1])]
    total = sum(cv2.norm(a, b, cv2.NORM_L2SQR) for a, b in steps if a.size)
    return max(total / max(sum(a[..., 0].size for a, _ in steps), 1), 1.0)


def contrast_edges(
    image: np.ndarray, nodes: np.ndarray, mean_square: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For all neighbours in unlike (H, W) int32 nodes: the two nodes, and the weight."""
    count = sum(
        np.count_nonzero(a != b)
        for a, b in (
            (nodes[1:], nodes[:-1]),
            (nodes[:, 1:], nodes[:, :-1]),
            (nodes[1:, 1:], nodes[:-1, :-1]),
            (nodes[1:, :-1], nodes[:-1, 1:]),
        )
    )
    (first, second), exponents = np.empty((2, count), np.int32), np.empty(count, np.float32)
    _list_edges(np.ascontiguousarray(image), nodes, 0.5 / mean_square, first, second, exponents)
    return first, second, np.exp(exponents, out=exponents)


@compiled
def _list_edges(
    image: np.ndarray, nodes: np.ndarray, gain: float, first: np.ndarray, second: np.ndarray, exponents: np.ndarray
) -> None:
    height, width = nodes.shape
    count = 0
    for y in range(height):
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            if y + down == height:
                continue
            left, slant = max(-across, 0), 0.5 * np.log(2.0) * down * abs(across)
            here, there = nodes[y, left:], nodes[y + down, left + across :]
            ours, theirs = image[y, left:], image[y + down, left + across :]
            for x in range(width - abs(across)):
                if here[x] != there[x]:
                    square = 0
                    for c in range(3):
                        square += int((np.int32(ours[x, c]) - np.int32(theirs[x, c])) ** 2)
                    # The bound keeps the weights clear of denormal numbers, which are slow.
                    first[count], second[count], exponents[count] = here[x], there[x], max(-gain * square - slant, -30)
                    count += 1
