"""Time and memory on larger training sets."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.data import image_files, scene15
from harness.processes import VISWORD, measure
from harness.results import Result, Row


def accurate_training() -> Iterator[Row]:
    """`visword train accurate` on 2,985 images, the larger part of Scene-15."""
    data = scene15() / "test"
    with TemporaryDirectory() as folder:
        model = Path(folder, "model.vw")
        run = measure(VISWORD, "train", "accurate", data, "-o", model)
        size = f"model of {model.stat().st_size / 1e6:.0f} MB"
    yield Row(f"accurate, training on {len(image_files(data)):,} images", Result(run.seconds, size, run.peak_bytes))
