"""Segmentations in MATLAB files, as the Berkeley benchmark keeps them."""

from collections.abc import Iterator, Sequence

import numpy as np

from visword.readers.stored import Unreadable

_NAMES = ("groundTruth", "segs", "ucm2")


def read_mat(path: str, levels: Sequence[float]) -> Iterator[tuple[str, np.ndarray]]:
    """The named arrays of `groundTruth`, `segs`, `ucm2` cut at the levels, or else of the only variable."""
    from scipy.io import loadmat

    try:
        with open(path, "rb") as file:
            variables = {name: value for name, value in loadmat(file).items() if not name.startswith("__")}
    except NotImplementedError:
        raise Unreadable("it is a MATLAB 7.3 file; save it again with save(..., '-v7')") from None
    names = [name for name in _NAMES if name in variables][:1] or list(variables)
    if len(names) != 1:
        raise Unreadable(f"expected one of the variables {', '.join(_NAMES)}, but it has {', '.join(names) or 'none'}")
    value = np.asarray(variables[names[0]])
    if names[0] == "ucm2":
        yield from _cuts(value, levels)
        return
    arrays = list(_arrays(value))
    if not arrays:
        raise Unreadable(f"its {names[0]} is empty")
    for number, array in enumerate(arrays, 1):
        yield f"segmentation {number}" if len(arrays) > 1 else "", array


def level_name(level: float) -> str:
    return f"level {level:g}"


def _arrays(value: np.ndarray) -> Iterator[np.ndarray]:
    """The arrays inside cells and structures."""
    if value.dtype.names:
        if "Segmentation" not in value.dtype.names:
            raise Unreadable(f"expected the field Segmentation, but it has {', '.join(value.dtype.names)}")
        yield from _arrays(value["Segmentation"])
    elif value.dtype == object:
        for cell in value.ravel(order="F"):
            yield from _arrays(np.asarray(cell))
    else:
        yield value


def _cuts(contours: np.ndarray, levels: Sequence[float]) -> Iterator[tuple[str, np.ndarray]]:
    """The map has twice the image's size and one more: pixels lie at odd places, and contours between them."""
    from scipy.ndimage import label

    if not len(levels):
        raise Unreadable("it holds a map of contours, ucm2, and no labels")
    for level in levels:
        yield level_name(level), label(contours <= level, np.ones((3, 3)))[0][1::2, 1::2]
