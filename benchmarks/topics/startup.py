"""What a user waits for before any real work is done."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.data import image_files, scene15
from harness.processes import VISWORD, measure
from harness.results import Result, Row


def show_help() -> Iterator[Row]:
    """`visword --help`."""
    yield Row("`visword --help`", Result(_best_of_five("--help").seconds))


def one_image() -> Iterator[Row]:
    """One image predicted by a new process, with compiled code cached."""
    with TemporaryDirectory() as folder:
        model, image = Path(folder, "model.vw"), image_files(scene15() / "test")[0]
        measure(VISWORD, "train", "spm", scene15() / "train", "-o", model)
        yield Row("one image, new process", _best_of_five("predict", model, image))


def first_demo() -> Iterator[Row]:
    """`visword demo` with an empty compile cache."""
    with TemporaryDirectory() as folder, TemporaryDirectory() as cache:
        demo = measure(VISWORD, "demo", "-o", Path(folder, "demo"), variables={"NUMBA_CACHE_DIR": cache})
    yield Row("first demo, compilation included", Result(demo.seconds, peak_bytes=demo.peak_bytes))


def _best_of_five(*arguments: str | Path) -> Result:
    best = min(measure(VISWORD, *arguments) for _ in range(5))
    return Result(best.seconds, peak_bytes=best.peak_bytes)
