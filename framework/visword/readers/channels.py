"""From a file's channels to grey or RGB: the user's choice, and transparency."""

import numpy as np

from visword.readers.stored import Stored, Unreadable, bands


def check_channels(channels: list[int] | None, count: int) -> list[int]:
    if channels is None:
        three = ', or three as RGB with --set read.channels="[0,1,2]"' if count >= 3 else ""
        raise Unreadable(
            f'it has {count} channels (0 to {count - 1}); choose one with --set read.channels="[0]"{three}'
        )
    if max(channels) >= count:
        has = "only channel 0" if count == 1 else f"{count} channels (0 to {count - 1})"
        raise Unreadable(f"read.channels asks for channel {max(channels)}, but it has {has}")
    return list(channels)


def split_channels(stored: Stored, channels: list[int] | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The (H, W) or (H, W, 3) colours, and the (H, W) alpha unless everything is opaque."""
    samples, alpha = stored.samples, None
    assert samples is not None
    if channels is not None or not stored.is_picture:
        # Chosen channels are measurements: a fourth one that the file calls alpha does not dim them.
        samples = np.atleast_3d(samples)
        samples = samples[..., check_channels(channels, samples.shape[2])]
    elif stored.alpha != "none":
        samples, alpha = samples[..., :-1], samples[..., -1]
        if alpha.dtype.kind == "u" and alpha.min() == np.iinfo(alpha.dtype).max:
            alpha = None
        elif samples.dtype != np.uint8:
            # Hidden values must have no say in the range.
            samples = np.where(alpha[..., None] > 0, samples, samples.dtype.type(0))
    if samples.ndim == 3:
        samples = samples[..., 0] if samples.shape[2] == 1 else samples[..., :3]
    return samples, alpha


def on_white(pixels: np.ndarray, alpha: np.ndarray, *, premultiplied: bool) -> np.ndarray:
    """Composites on a white ground. Either array is uint8, or float32 from 0 to 1."""
    white = 255 if pixels.dtype == np.uint8 else 1
    opaque = 255 if alpha.dtype == np.uint8 else 1
    result = np.empty(pixels.shape, pixels.dtype)
    for rows in bands(*alpha.shape):
        cover = alpha[rows].astype(np.float32) / opaque
        cover = cover[..., None] if pixels.ndim == 3 else cover
        mixed = np.minimum((pixels[rows] if premultiplied else pixels[rows] * cover) + white * (1 - cover), white)
        result[rows] = np.rint(mixed) if white == 255 else mixed
    return result
