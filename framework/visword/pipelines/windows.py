"""Overlapping tiles of an image, each of which an index files as a document."""

import math

import numpy as np

from visword.features import Keypoints


def windows(keypoints: Keypoints, tile: int | None) -> list[np.ndarray]:
    """The numbers of the keypoints in each tile that has any, or else one empty selection.

    Neighbours overlap by half or more, so whatever is at most half a tile wide lies whole in one of them.
    """
    everything = np.arange(len(keypoints))
    if tile is None or not len(keypoints):
        return [everything]
    columns, rows = (_bands(keypoints.xy[:, axis], side, tile) for axis, side in enumerate(keypoints.image_size))
    found = [inside[column[inside]] for inside in map(np.flatnonzero, rows) for column in columns]
    return [numbers for numbers in found if len(numbers)]


def _bands(places: np.ndarray, side: int, tile: int) -> np.ndarray:
    """(bands, n): which places lie in each band of one axis."""
    spare = max(side - tile, 0)
    starts = np.linspace(0, spare, 1 + math.ceil(2 * spare / tile))[:, None]
    places = np.clip(places, 0, side - 1)
    return (starts <= places) & (places < starts + tile)
