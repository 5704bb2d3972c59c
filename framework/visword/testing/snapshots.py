"""Any input or result of a stage as a list of copied arrays, to be compared later."""

from typing import Any

import numpy as np

from visword.codes import Codes, SparseCodes
from visword.components import Component
from visword.features import Keypoints
from visword.matrices import is_sparse
from visword.segmentations import Segmentation

Snapshot = list[np.ndarray]


def snapshot(value: Any) -> Snapshot:
    if isinstance(value, Keypoints):
        return snapshot([value.xy, value.size, value.angle, value.response, value.image_size])
    if isinstance(value, SparseCodes):
        return snapshot([value.starts, value.index, value.weight])
    if isinstance(value, Codes):
        return snapshot(value.to_dense())
    if isinstance(value, Segmentation):
        return snapshot([value.labels, value.alpha, value.foreground])
    if isinstance(value, Component):
        return snapshot(value.state())
    if is_sparse(value):
        rows = value.tocsr()
        return snapshot([rows.indptr, rows.indices, rows.data])
    if isinstance(value, dict | list | tuple):
        return [array for item in (value.values() if isinstance(value, dict) else value) for array in snapshot(item)]
    array = np.array(value)
    return [] if array.dtype.hasobject else [array]


def equal(a: Snapshot, b: Snapshot) -> bool:
    return len(a) == len(b) and all(
        x.shape == y.shape and x.tobytes() == y.tobytes() for x, y in zip(a, b, strict=True)
    )


def close(a: Snapshot, b: Snapshot) -> bool:
    """Equal but for rounding, be it that of half precision on a GPU."""
    return len(a) == len(b) and all(
        x.shape == y.shape and np.allclose(x, y, rtol=0, atol=1e-6 + 5e-3 * np.abs(y).max(initial=0))
        for x, y in zip(a, b, strict=True)
    )


def finite(arrays: Snapshot) -> bool:
    return all(np.isfinite(array).all() for array in arrays if array.dtype.kind == "f")
