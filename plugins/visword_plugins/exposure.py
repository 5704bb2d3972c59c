"""Eight bits for the parts of OpenCV that take nothing deeper."""

import numpy as np

from visword import to_grey, to_uint8


def grey_bytes(image: np.ndarray) -> np.ndarray:
    """The luma as uint8. A float image is stretched first, or a dim exposure would keep only a few levels."""
    grey = to_grey(image)
    if grey.dtype != np.uint8:
        # The quantiles pass over hot pixels. Where they are equal, those few pixels are all that there is to see.
        low, high = np.quantile(grey, [0.0005, 0.9995]).tolist()
        if high <= low:
            low, high = float(grey.min()), float(grey.max())
        grey = to_uint8((grey - low) / max(high - low, 1e-6))
    return np.ascontiguousarray(grey)
