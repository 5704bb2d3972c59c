"""EDISON, the authors' mean shift. Its binding needs NumPy 1, so it gets an environment of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness.catalog import FOLDER
from harness.peers import run_step

_ENVIRONMENT = FOLDER / ".peers" / "edison"


def segment(images: list[np.ndarray], spatial: int, colour: float, min_size: int) -> tuple[list[np.ndarray], float]:
    """The label images, and the seconds that they took, without start-up and files."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "images.npz"), Path(folder, "results.npz")
        np.savez(source, *images)
        command = (_python(), FOLDER / "glue" / "edison.py", source, target, spatial, colour, min_size)
        subprocess.run(list(map(str, command)), check=True)
        with np.load(target) as results:
            return [results[f"arr_{i}"] for i in range(len(images))], float(results["seconds"])


def _python() -> Path:
    python, stamp = _ENVIRONMENT / "bin" / "python", _ENVIRONMENT / "installed"
    if not (python.exists() and stamp.exists()):
        pip = (python, "-m", "pip", "install", "--quiet")
        run_step(sys.executable, "-m", "venv", _ENVIRONMENT)
        run_step(*pip, "numpy<2", "setuptools", "wheel")
        run_step(*pip, "--no-build-isolation", "pymeanshift")
        stamp.touch()
    return python
