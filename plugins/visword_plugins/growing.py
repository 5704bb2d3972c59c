"""Move the boundaries of regions without making, losing or splitting a piece of any."""

import numpy as np

from visword import compiled


def grow(labels: np.ndarray, wanted: np.ndarray) -> None:
    """Change `labels` in place to `wanted`, as far as each region can get there by moving its boundary."""
    _spread(labels, wanted, np.zeros(labels.shape, np.bool_), np.empty(np.count_nonzero(labels != wanted), np.int64))


@compiled
def _spread(labels: np.ndarray, wanted: np.ndarray, waiting: np.ndarray, queue: np.ndarray) -> None:
    """Each change lets its neighbours try again. They wait in a ring, so that regions give way layer by layer."""
    height, width = labels.shape
    done = count = 0
    for y in range(height):
        for x in range(width):
            if labels[y, x] != wanted[y, x] and _may_change(labels, y, x, wanted[y, x]):
                waiting[y, x], queue[count] = True, y * width + x
                count += 1
    while done < count:
        y, x = divmod(queue[done % len(queue)], width)
        waiting[y, x] = False
        done += 1
        if not _may_change(labels, y, x, wanted[y, x]):
            continue
        labels[y, x] = wanted[y, x]
        for v in range(max(y - 1, 0), min(y + 2, height)):
            for u in range(max(x - 1, 0), min(x + 2, width)):
                if labels[v, u] != wanted[v, u] and not waiting[v, u]:
                    waiting[v, u], queue[count % len(queue)] = True, v * width + u
                    count += 1


@compiled(forceinline=True)
def _may_change(labels: np.ndarray, y: int, x: int, new: int) -> bool:
    """Whether `new` is beside the pixel, and its old region stays in one piece (Yokoi's connectivity number is 1)."""
    old, beside, arms = labels[y, x], False, 0
    for v, u in ((0, 1), (1, 0), (0, -1), (-1, 0)):
        beside |= _holds(labels, y + v, x + u, new)
        if _holds(labels, y + v, x + u, old):
            arms += not (_holds(labels, y + v + u, x + u - v, old) and _holds(labels, y + u, x - v, old))
    return beside and arms == 1


@compiled(forceinline=True)
def _holds(labels: np.ndarray, y: int, x: int, label: int) -> bool:
    return 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1] and labels[y, x] == label
