"""From files to predictions on Scene-15: `visword train` then `visword predict`, against the glue."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.catalog import FOLDER
from harness.data import scene15
from harness.predictions import scored
from harness.processes import VISWORD, measure, set_options
from harness.results import CannotRun, Result, Row


def spm() -> Iterator[Row]:
    """Spatial pyramid matching, 200 words."""
    yield _job("spm", step=8, sizes=[16], words=200, rounds=3)


def llc() -> Iterator[Row]:
    """Locality-constrained linear coding, 1,024 words."""
    yield _job("llc", step=8, sizes=[16], words=1024, rounds=3)


def scspm() -> Iterator[Row]:
    """Sparse coding, 1,024 atoms."""
    yield _job("scspm", step=8, sizes=[16], words=1024, rounds=1)


def fisher() -> Iterator[Row]:
    """Fisher vectors, 128 components."""
    yield _job("fisher", step=6, sizes=[16, 24, 32], words=128, rounds=1)


def _job(recipe: str, *, step: int, sizes: list[int], words: int, rounds: int) -> Row:
    """Each side's best of `rounds` runs, after one of visword's that fills the compile and file caches."""
    if subprocess.run([VISWORD, "recipes", "show", recipe], capture_output=True).returncode == 2:
        raise CannotRun(f"visword has no recipe named {recipe}.")
    train, test = scene15() / "train", scene15() / "test"
    our_options = set_options({"detector.step": step, "detector.sizes": sizes, "vocabulary.words": words})
    glue_options = [f"--step={step}", f"--words={words}", "--sizes", *map(str, sizes)]

    def ours(folder: Path) -> Result:
        model, table = folder / "model.vw", folder / "visword.csv"
        training = measure(VISWORD, "train", recipe, train, "-o", model, *our_options)
        return scored(table, test, training, measure(VISWORD, "predict", model, test, "-o", table))

    def theirs(folder: Path) -> Result:
        table = folder / "glue.csv"
        script = (sys.executable, FOLDER / "run_glue.py")
        return scored(table, test, measure(*script, recipe, train, test, "-o", table, *glue_options))

    with TemporaryDirectory() as name:
        ours(Path(name))
        runs = [(ours(Path(name)), theirs(Path(name))) for _ in range(rounds)]
    our_best, their_best = (min(side, key=lambda run: run.seconds) for side in zip(*runs, strict=True))
    return Row(f"{recipe}, train then predict", our_best, "glue", their_best)
