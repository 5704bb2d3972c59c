"""Where the benchmark data is."""

import os
from pathlib import Path

from harness.results import CannotRun


def data_set(name: str) -> Path:
    folder = Path(os.environ.get("VISWORD_DATA", ""), name).absolute()
    if not (folder.is_dir() and os.environ.get("VISWORD_DATA")):
        raise CannotRun(f"Set VISWORD_DATA to a folder that holds {f'{name}/' if name else 'the data sets'}.")
    return folder


def scene15() -> Path:
    folder = data_set("scene15")
    if not ((folder / "train").is_dir() and (folder / "test").is_dir()):
        raise CannotRun("Set VISWORD_DATA to a folder that holds scene15/train/CLASS/ and scene15/test/CLASS/.")
    return folder


def image_files(folder: Path) -> list[Path]:
    """The images of a folder of class folders."""
    return sorted(folder.glob("*/*.jpg"))
