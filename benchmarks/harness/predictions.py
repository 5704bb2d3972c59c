"""Scores classifiers: from a table of predictions, or by `visword evaluate`."""

import csv
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean

from harness.data import image_files, scene15
from harness.processes import VISWORD, Finished, measure, set_options
from harness.results import Result


def scored(table: Path, test: Path, *processes: Finished) -> Result:
    """The cost of the processes that wrote `table`, and its accuracy on the class folders in `test`."""
    seconds, peak = sum(p.seconds for p in processes), max(p.peak_bytes for p in processes)
    return Result(seconds, f"{100 * _mean_per_class_accuracy(table, test):.1f} %", peak)


def _mean_per_class_accuracy(table: Path, test: Path) -> float:
    """An image without a prediction counts as wrong."""
    with table.open(newline="", encoding="utf-8-sig") as file:
        predicted = {Path(row["path"]).parts[-2:]: row["label"] for row in csv.DictReader(file)}
    hits = defaultdict(list)
    for image in image_files(test):
        hits[image.parent.name].append(predicted.get(image.parts[-2:]) == image.parent.name)
    return mean(map(mean, hits.values()))


def ten_splits(
    recipe: str,
    settings: Mapping[str, object],
    data: Path | None = None,
    per_class: int = 100,
    program: Sequence[str | Path] = (VISWORD,),
) -> Result:
    protocol = ("--train-per-class", str(per_class), "--splits", "10", "--json")
    run = measure(*program, "evaluate", recipe, data or scene15(), *protocol, *set_options(settings))
    scores = json.loads(run.output)
    quality = f"{100 * scores['mean_per_class_accuracy']:.1f} ± {100 * scores['deviation']:.1f} %"
    return Result(run.seconds, quality, run.peak_bytes)
