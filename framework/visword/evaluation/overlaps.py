"""Measures of regions, from the table n of the pixels that each found region i shares with each true region j.

    covering = Σ_j n_j · max_i n_ij / (n_i + n_j − n_ij) / N
    Rand index = 1 − (Σ n_i² + Σ n_j² − 2 Σ n_ij²) / (N (N − 1))
    variation of information = 2 H(n_ij) − H(n_i) − H(n_j), in bits

Arbeláez, Maire, Fowlkes and Malik, "Contour detection and hierarchical image segmentation", 2011.
"""

import numpy as np


class Overlaps:
    """The cells of the table that are not zero, for two label images of one shape."""

    def __init__(self, found: np.ndarray, true: np.ndarray) -> None:
        found, true = found.ravel(), true.ravel()
        # Runs of equal pairs are far fewer than pixels.
        starts = np.flatnonzero(np.concatenate([[True], (found[1:] != found[:-1]) | (true[1:] != true[:-1])]))
        (self.found_labels, rows), (self.true_labels, columns) = (_distinct(each[starts]) for each in (found, true))
        width = columns.max() + 1
        cells, cell_of_run = _distinct(rows * width + columns)
        self.rows, self.columns = np.divmod(cells, width)
        self.shared = np.bincount(cell_of_run, np.diff(starts, append=len(found)))
        self.found_areas, self.true_areas = np.bincount(self.rows, self.shared), np.bincount(self.columns, self.shared)
        self.pixels = len(found)

    def covering(self) -> float:
        union = self.found_areas[self.rows] + self.true_areas[self.columns] - self.shared
        best = np.zeros(len(self.true_areas))
        np.maximum.at(best, self.columns, self.shared / union)
        return float((best * self.true_areas).sum() / self.pixels)

    def rand_index(self) -> float:
        found, true, shared = (np.square(areas).sum() for areas in (self.found_areas, self.true_areas, self.shared))
        return float(1 - (found + true - 2 * shared) / max(self.pixels * (self.pixels - 1), 1))

    def variation_of_information(self) -> float:
        odds = self.found_areas[self.rows] * self.true_areas[self.columns] / np.square(self.shared)
        return float((self.shared * np.log2(odds)).sum() / self.pixels)


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, without sorting if the values are small."""
    if values.dtype.kind not in "iu" or values.min() < 0 or values.max() > 8 * len(values):
        return np.unique(values, return_inverse=True)
    values = values.astype(np.intp, copy=False)
    present = np.bincount(values) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[values]
