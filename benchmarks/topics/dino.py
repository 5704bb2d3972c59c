"""The example plugin visword-dino on Scene-15, against a plain batched script on the same model."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.catalog import FOLDER
from harness.data import image_files, scene15
from harness.peers import run_step
from harness.predictions import scored, ten_splits
from harness.processes import measure
from harness.results import Result, Row

_PYTHON = FOLDER.parent / ".venv-dino" / "bin" / "python"
_VISWORD = (_PYTHON, "-m", "visword")


def dino_sample() -> Iterator[Row]:
    """Train then predict on every 30th image. Start-up is a large part of this."""
    yield _job(30)


def dino_whole() -> Iterator[Row]:
    """Train then predict on all images."""
    yield _job(1)


def dino_accuracy() -> Iterator[Row]:
    """Ten splits with 100 training images a class."""
    _install()
    yield Row("dino, ten splits", ten_splits("dino", {}, program=_VISWORD))


def _job(every: int) -> Row:
    _install()
    with TemporaryDirectory() as name:
        _both(Path(name, "warm"), 400)  # downloads the model, and fills the compile and file caches
        ours, theirs = _both(Path(name, "timed"), every)
    return Row(f"dino, train then predict, 1 image in {every}", ours, "transformers", theirs)


def _both(folder: Path, every: int) -> tuple[Result, Result]:
    train, test, model, table = (folder / name for name in ("train", "test", "model.vw", "table.csv"))
    for part in (train, test):
        for file in image_files(scene15() / part.name)[::every]:
            (part / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, part / file.parent.name)
    training = measure(*_VISWORD, "train", "dino", train, "-o", model)
    ours = scored(table, test, training, measure(*_VISWORD, "predict", model, test, "-o", table))
    # Without -P, transformers would take the glue's kernels.py for the package of that name.
    return ours, scored(table, test, measure(_PYTHON, "-P", FOLDER / "glue" / "dino.py", train, test, table))


def _install() -> None:
    run_step("make", "--silent", "-C", FOLDER.parent, f"PYTHON={sys.executable}", ".venv-dino/installed")
