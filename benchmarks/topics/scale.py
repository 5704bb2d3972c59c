"""Time and memory of the recipes as shipped."""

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


def shipped() -> Iterator[Row]:
    """Every recipe as shipped: train on Scene-15's 1,500 images, then predict the other 2,985."""
    for recipe in ("spm", "bow", "bow-knn", "pmk", "llc", "scspm", "vlad", "fisher", "texture", "accurate"):
        with TemporaryDirectory() as folder:
            model = Path(folder, "model.vw")
            for data in (_two_classes(Path(folder)), scene15() / "train"):  # the first fills the compile cache
                training = measure(VISWORD, "train", recipe, data, "-o", model)
                predicting = measure(VISWORD, "predict", model, scene15() / "test" if data.is_dir() else _first())
            size, peak = model.stat().st_size / 1e6, max(training.peak_bytes, predicting.peak_bytes)
        yield Row(recipe, Result(training.seconds + predicting.seconds, f"model of {size:.1f} MB", peak))


def _two_classes(folder: Path) -> Path:
    images = image_files(scene15() / "train")[90:110]
    (folder / "few.csv").write_text("path,label\n" + "".join(f'"{path}",{path.parent.name}\n' for path in images))
    return folder / "few.csv"


def _first() -> Path:
    return image_files(scene15() / "test")[0]
