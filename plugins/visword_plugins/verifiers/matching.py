"""Tentative matches between two sets of packed bits, and how far each stands out from its rivals."""

import numpy as np

from visword import compiled
from visword_plugins.hamming import as_integers, count_ones

_BLOCK = 512  # rows whose bits and running minima fit in the fastest cache
_FAR = 1 << 62
#: The ratio of two distances that are both nearly 0 says nothing, so this share of the bits is added to each.
_NOISE = 0.04


def nearest_with_ratio(rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the nearest of at least two others, and the ratio of its distance to that of the second."""
    best, second = np.full((2, len(rows)), _FAR, np.int64)
    _two_nearest(np.ascontiguousarray(as_integers(rows).T), as_integers(others), best, second)
    noise = _NOISE * 8 * rows.shape[1]
    return best & 0xFFFFFFFF, ((best >> 32) + noise) / ((second >> 32) + noise)


@compiled
def _two_nearest(columns: np.ndarray, others: np.ndarray, best: np.ndarray, second: np.ndarray) -> None:
    """A key holds the distance above the other's number. Each lane of a vector follows one row's two least keys."""
    last, partial = len(columns) - 4, np.zeros(_BLOCK, np.int64)
    for start in range(0, len(best), _BLOCK):
        block = slice(start, start + _BLOCK)
        low, high = best[block], second[block]
        for j in range(len(others)):
            for d in range(0, len(columns), 4):
                a, b, c, e = others[j, d], others[j, d + 1], others[j, d + 2], others[j, d + 3]
                wa, wb, wc, we = columns[d][block], columns[d + 1][block], columns[d + 2][block], columns[d + 3][block]
                for i in range(len(low)):
                    bits = count_ones(a ^ wa[i]) + count_ones(b ^ wb[i]) + count_ones(c ^ wc[i]) + count_ones(e ^ we[i])
                    key = (partial[i] if d else j) + (bits << 32)
                    if d < last:
                        partial[i] = key
                    else:
                        high[i] = min(high[i], max(low[i], key))
                        low[i] = min(low[i], key)
