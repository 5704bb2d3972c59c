"""Mean per-class accuracy by the papers' protocol: a fixed number of training images a class, ten splits."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from harness.data import data_set, scene15
from harness.processes import VISWORD, measure, set_options
from harness.results import Result, Row


def pyramid_levels() -> Iterator[Row]:
    """The table of Lazebnik, Schmid and Ponce: one cell, L = 1, 2 and 3, and L = 2 with 400 words."""
    for finest, words in ((0, 200), (1, 200), (2, 200), (3, 200), (2, 400)):
        settings = {"pooler.grids": [2**level for level in range(finest + 1)], "vocabulary.words": words}
        yield Row(f"spm, L = {finest}, {words} words", _evaluate("spm", settings))


def recipes() -> Iterator[Row]:
    """The other recipes as shipped, on Scene-15."""
    for recipe in ("bow", "bow-knn", "pmk", "llc", "scspm", "vlad", "fisher", "texture"):
        yield Row(recipe, _evaluate(recipe, {}))


def accurate() -> Iterator[Row]:
    """`accurate` on Scene-15, and on Flowers-17 with 40 training images a class."""
    yield Row("accurate", _evaluate("accurate", {}))
    yield Row("accurate, Flowers-17", _evaluate("accurate", {}, data_set("flowers17"), 40))


def _evaluate(recipe: str, settings: Mapping[str, object], data: Path | None = None, per_class: int = 100) -> Result:
    protocol = ("--train-per-class", str(per_class), "--splits", "10", "--json")
    run = measure(VISWORD, "evaluate", recipe, data or scene15(), *protocol, *set_options(settings))
    scores = json.loads(run.output)
    quality = f"{100 * scores['mean_per_class_accuracy']:.1f} ± {100 * scores['deviation']:.1f} %"
    return Result(run.seconds, quality, run.peak_bytes)
