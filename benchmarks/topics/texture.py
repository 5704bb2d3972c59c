"""The texture recipe on generated slides. The 600 files take 5 GB in the temporary folder while it runs."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
import tifffile

import visword
from harness.processes import VISWORD, measure
from harness.results import Result, Row
from harness.textures import PATTERNS, slide

_SIDE = 2048


def slides() -> Iterator[Row]:
    """Five folds on 600 16-bit slides of 2048×2048 at any angle; VISWORD_SLIDES sets another number. Long."""
    count = int(os.environ.get("VISWORD_SLIDES", 600))
    classes = list(PATTERNS)[: max(count // 5, 2)]
    with TemporaryDirectory() as name:
        folder, table = Path(name, "slides"), Path(name, "results.csv")

        def write(number: int) -> None:
            pattern, angle = classes[number % len(classes)], np.random.default_rng([1, number]).uniform(0, 2 * np.pi)
            (folder / pattern).mkdir(parents=True, exist_ok=True)
            tifffile.imwrite(folder / pattern / f"{number}.tif", slide(pattern, _SIDE, angle, number))

        list(visword.parallel_map(write, range(count)))
        run = measure(VISWORD, "evaluate", "texture", folder, "--splits", "5", "--results-csv", table)
        with table.open(newline="", encoding="utf-8-sig") as file:
            accuracy = mean(row["label"] == row["predicted"] for row in csv.DictReader(file))
    title = f"texture, five folds on {count} slides in {len(classes)} classes"
    yield Row(title, Result(run.seconds, f"{100 * accuracy:.1f} %", run.peak_bytes))
