"""Mean per-class accuracy on Scene-15 by the papers' protocol: 100 training images a class, ten splits."""

import json
from collections.abc import Iterator, Mapping

from harness.data import scene15
from harness.processes import VISWORD, measure, set_options
from harness.results import Result, Row

_PROTOCOL = ("--train-per-class", "100", "--splits", "10", "--json")


def pyramid_levels() -> Iterator[Row]:
    """The table of Lazebnik, Schmid and Ponce: one cell, L = 1, 2 and 3, and L = 2 with 400 words."""
    for finest, words in ((0, 200), (1, 200), (2, 200), (3, 200), (2, 400)):
        settings = {"pooler.grids": [2**level for level in range(finest + 1)], "vocabulary.words": words}
        yield Row(f"spm, L = {finest}, {words} words", _evaluate("spm", settings))


def bags() -> Iterator[Row]:
    """`bow` and `bow-knn` as shipped."""
    for recipe in ("bow", "bow-knn"):
        yield Row(recipe, _evaluate(recipe, {}))


def _evaluate(recipe: str, settings: Mapping[str, object]) -> Result:
    run = measure(VISWORD, "evaluate", recipe, scene15(), *_PROTOCOL, *set_options(settings))
    scores = json.loads(run.output)
    quality = f"{100 * scores['mean_per_class_accuracy']:.1f} ± {100 * scores['deviation']:.1f} %"
    return Result(run.seconds, quality, run.peak_bytes)
