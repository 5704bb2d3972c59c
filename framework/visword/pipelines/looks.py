"""Plain facts about an image, and how they differ from those of the training images."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from visword.jit import compiled
from visword.readers.images import Picture

#: Pixels are sampled on a grid of about this side.
_GRID = 24
#: How many times smaller or larger, and how many times darker, than every training image is unusual.
_SIZE_FACTOR, _DARK_FACTOR = 1.5, 4
#: Channels that differ by more than this, of 255, are colour and not the noise of compression.
_TINT = 6


class Look(NamedTuple):
    size: tuple[int, int]
    levels: tuple[float, float] | None  #: black and white; None for 8 bits
    colour: bool
    peak: float  #: the brightest value, as a share of white
    black: float  #: the share of values at the lower end of the range
    white: float

    @property
    def side(self) -> float:
        return (self.size[0] * self.size[1]) ** 0.5


def look_of(picture: Picture) -> Look:
    pixels = picture.pixels
    # JPEG leaves clipped areas a level or so from the end.
    low, high, full = (1.0, 254.0, 255) if pixels.dtype == np.uint8 else (0.0, 1.0, 1)
    tint, peak, black, white = _sample(pixels.reshape(*pixels.shape[:2], -1), low, high)
    # A few bright spots on a dark ground may fall between the samples.
    peak = 1.0 if white else peak / full
    peak = peak if peak > 1 / _DARK_FACTOR else float(pixels.max()) / full
    return Look(picture.size, picture.levels, tint * 255 / full > _TINT, peak, black, white)


@compiled
def _sample(pixels: np.ndarray, low: float, high: float) -> tuple[float, float, float, float]:
    """On a grid: the widest gap between a pixel's channels, the peak, and the shares of black and white values."""
    height, width, channels = pixels.shape
    tint, peak, black, white, count = 0.0, 0.0, 0, 0, 0
    for y in range(0, height, height // _GRID + 1):
        for x in range(0, width, width // _GRID + 1):
            least, most = np.inf, 0.0
            for channel in range(channels):
                value = float(pixels[y, x, channel])
                least, most = min(least, value), max(most, value)
                black, white, count = black + int(value <= low), white + int(value >= high), count + 1
            tint, peak = max(tint, most - least), max(peak, most)
    return tint, peak, black / count, white / count


class UsualLooks(NamedTuple):
    sides: tuple[float, float]
    levels: list[tuple[float, float] | None]
    colours: list[bool]
    least_peak: float
    most_black: float
    most_white: float

    @classmethod
    def of(cls, looks: Sequence[Look]) -> "UsualLooks":
        sides = [look.side for look in looks]
        clipped = np.quantile([(look.black, look.white) for look in looks], 0.99, axis=0, method="higher")
        return cls(
            (min(sides), max(sides)),
            sorted({look.levels for look in looks}, key=lambda levels: levels or ()),
            sorted({look.colour for look in looks}),
            min(look.peak for look in looks),
            *np.maximum(clipped + (1 - clipped) / 3, 0.5).tolist(),
        )

    def differences(self, look: Look) -> Iterator[str]:
        if look.levels not in self.levels:
            yield f"another depth: {_depth(look.levels)} instead of {' or '.join(map(_depth, self.levels))}"
        if not self.sides[0] / _SIZE_FACTOR <= look.side <= self.sides[1] * _SIZE_FACTOR:
            way = "smaller" if look.side < self.sides[0] else "larger"
            yield f"another scale: {look.size[0]}x{look.size[1]} is much {way} than any training image"
        if look.colour not in self.colours:
            yield "colour instead of grey" if look.colour else "grey instead of colour"
        if look.peak < self.least_peak / _DARK_FACTOR:
            yield "another scale of values: much darker than any training image"
        if look.black > self.most_black:
            yield f"mostly clipped: {100 * look.black:.0f} % black"
        if look.white > self.most_white:
            yield f"mostly clipped: {100 * look.white:.0f} % white"


def _depth(levels: tuple[float, float] | None) -> str:
    return "8 bits" if levels is None else f"levels {levels[0]:g} to {levels[1]:g}"
