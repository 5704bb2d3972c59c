"""Images that are given as NumPy arrays."""

import numpy as np

from visword.readers.levels import extent_of, is_unit
from visword.readers.settings import ReadSettings
from visword.readers.stored import Stored, Unreadable, alpha_by_count, check_size


def read_array(array: np.ndarray, settings: ReadSettings) -> Stored:
    """An array is one page, whatever `read.page` says: (H, W), or (H, W, C) with the channels last."""
    array = np.asarray(array)
    if array.ndim not in (2, 3):
        raise Unreadable("expected the shape (height, width) or (height, width, channels)")
    height, width = array.shape[:2]
    check_size(width, height)
    count = array.shape[2] if array.ndim == 3 else 1
    if count == 0:
        raise Unreadable("it has no channels")
    if height in (1, 3, 4) and count > 4 and settings.channels is None:
        raise Unreadable("its channels seem to come first; move them last with numpy.moveaxis(image, 0, -1)")
    if array.dtype == np.bool_:
        array = array * np.uint8(255)
    _check_values(array, settings)
    return Stored((width, height), array, alpha=alpha_by_count(array), is_picture=count in (1, 3, 4))


def _check_values(array: np.ndarray, settings: ReadSettings) -> None:
    if array.dtype.kind not in "uif":
        raise Unreadable("expected integers or floats")
    if settings.range is not None:
        return
    if array.dtype.kind == "f":
        low, high = extent_of(array)
        if not is_unit((low, high)):
            raise Unreadable(
                f"a float array must run from 0 to 1, but this one runs from {low:g} to {high:g}; divide it "
                "by its full scale (such as 255), convert it to uint8, or set read.range"
            )
    elif array.dtype.itemsize == 8:
        raise Unreadable(f"{array.dtype} does not tell the white level; use uint8 or uint16, or set read.range")
