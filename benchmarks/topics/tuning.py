"""What a grid costs beside one cross-validation."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.data import scene15
from harness.processes import VISWORD, measure
from harness.results import Result, Row

_GRID = ("--grid", "classifier.C=0.1,1,10,100,1000", "kernel=intersection,chi2,hellinger")


def tune() -> Iterator[Row]:
    """`visword tune spm` over five values of C and three kernels, against `visword evaluate spm`."""
    data = scene15() / "train"
    with TemporaryDirectory() as folder:
        commands = [("tune", "spm", data, *_GRID, "-o", Path(folder, "tuned.yaml")), ("evaluate", "spm", data)]
        best = [min((measure(VISWORD, *words) for _ in range(2)), key=lambda run: run.seconds) for words in commands]
    ours, once = (Result(run.seconds, "", run.peak_bytes) for run in best)
    yield Row("tuning 15 settings", ours, "one cross-validation", once)
