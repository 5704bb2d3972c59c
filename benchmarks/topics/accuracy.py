"""Mean per-class accuracy by the papers' protocol: a fixed number of training images a class, ten splits."""

from collections.abc import Iterator

from harness.data import data_set
from harness.predictions import ten_splits
from harness.results import Row


def pyramid_levels() -> Iterator[Row]:
    """The table of Lazebnik, Schmid and Ponce: one cell, L = 1, 2 and 3, and L = 2 with 400 words."""
    for finest, words in ((0, 200), (1, 200), (2, 200), (3, 200), (2, 400)):
        settings = {"pooler.grids": [2**level for level in range(finest + 1)], "vocabulary.words": words}
        yield Row(f"spm, L = {finest}, {words} words", ten_splits("spm", settings))


def recipes() -> Iterator[Row]:
    """The other recipes as shipped, on Scene-15."""
    for recipe in ("bow", "bow-knn", "pmk", "llc", "scspm", "vlad", "fisher", "texture"):
        yield Row(recipe, ten_splits(recipe, {}))


def accurate() -> Iterator[Row]:
    """`accurate` on Scene-15, and on Flowers-17 with 40 training images a class."""
    yield Row("accurate", ten_splits("accurate", {}))
    yield Row("accurate, Flowers-17", ten_splits("accurate", {}, data_set("flowers17"), 40))
