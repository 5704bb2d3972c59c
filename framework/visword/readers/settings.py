"""What the user chooses about how images are read."""

import math
from dataclasses import dataclass

from visword.errors import RecipeError


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    """The recipe's `read:` section, and the range that a model found in training.

    page: the page of a multi-page file, from 0.
    channels: one channel to read as grey, or three to read as RGB, from 0.
    range: the black and white levels of images deeper than 8 bits. Values outside are clipped.
    found_range: like `range`, but it gives way to an image that plainly has another depth.
    descriptors: the inputs are descriptors, of `columns` values each if that is known, and `binary` or not.
    """

    page: int | None = None
    channels: list[int] | None = None
    range: tuple[float, float] | None = None
    found_range: tuple[float, float] | None = None
    descriptors: bool = False
    columns: int | None = None
    binary: bool | None = None

    def __post_init__(self) -> None:
        if self.page is not None and self.page < 0:
            raise RecipeError(f"pages count from 0, got {self.page}", ("read", "page"))
        if self.channels is not None and (len(self.channels) not in (1, 3) or min(self.channels) < 0):
            problem = f"expected one channel (grey) or three (RGB), counted from 0, got {list(self.channels)}"
            raise RecipeError(problem, ("read", "channels"))
        if self.range is not None and not (
            len(self.range) == 2 and -math.inf < self.range[0] < self.range[1] < math.inf
        ):
            problem = f"expected [black, white] with black below white, got {list(self.range)}"
            raise RecipeError(problem, ("read", "range"))


DEFAULT_SETTINGS = ReadSettings()
