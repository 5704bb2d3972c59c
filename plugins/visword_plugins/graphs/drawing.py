"""Eigenvectors as a picture."""

import numpy as np

from visword import ViswordError

# Negative, zero and positive: blue, near white and red.
_COLORS = np.array([(33, 82, 160), (247, 247, 247), (178, 24, 43)])
_GAP = 4


def draw_eigenvectors(vectors: np.ndarray, nodes: np.ndarray | tuple[int, ...], columns: int = 4) -> np.ndarray:
    """The columns of `vectors` as tiles of one uint8 RGB picture: blue under zero and red above.

    `nodes` is the image's shape for a graph of pixels, or the label image for a graph of regions.
    """
    vectors = np.reshape(vectors, (len(vectors), -1))
    labels = nodes if isinstance(nodes, np.ndarray) else np.arange(nodes[0] * nodes[1]).reshape(nodes[:2])
    if labels.ndim != 2 or labels.dtype.kind not in "iu" or labels.max() + 1 != len(vectors):
        raise ViswordError(f"These vectors need the shape of {len(vectors):,} pixels, or labels of as many regions.")
    if columns < 1 or not vectors.size:
        raise ViswordError("A picture needs at least one vector and one column.")
    height, width = labels.shape[0] + _GAP, labels.shape[1] + _GAP
    columns = min(columns, vectors.shape[1])
    picture = np.full((-(-vectors.shape[1] // columns) * height, columns * width, 3), 255, np.uint8)
    for number, vector in enumerate(vectors.T):
        # A few extreme pixels would leave the rest pale.
        limit = np.quantile(np.abs(vector[labels]), 0.99) or np.abs(vector).max() or 1
        palette = np.stack([np.interp(vector / limit, (-1, 0, 1), channel) for channel in _COLORS.T], axis=1)
        top, left = number // columns * height, number % columns * width
        picture[top : top + height - _GAP, left : left + width - _GAP] = palette.round()[labels]
    return picture[:-_GAP, :-_GAP]
