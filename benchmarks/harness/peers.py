"""Installs the peers, and visword from this checkout, into an environment of their own."""

import ctypes.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness.catalog import FOLDER
from harness.results import CannotRun

_ENVIRONMENT = FOLDER / ".peers"
_SYSTEM_PACKAGES = ("libvlfeat-dev", "build-essential")


def install() -> Path:
    """The environment's Python. It is brought up to date only when a list of requirements has changed."""
    python, stamp = _ENVIRONMENT / "bin" / "python", _ENVIRONMENT / "installed"
    requirements = FOLDER / "requirements.txt"
    wanted = requirements.read_bytes() + (FOLDER.parent / "pyproject.toml").read_bytes()
    _require_vlfeat()
    if not (python.exists() and stamp.exists() and stamp.read_bytes() == wanted):
        print(f"Installing the peers into {_ENVIRONMENT}. This takes a few minutes.", file=sys.stderr)
        pip = (python, "-m", "pip", "install", "--quiet")
        run_step(sys.executable, "-m", "venv", _ENVIRONMENT)
        run_step(*pip, "--editable", FOLDER.parent, "--requirement", requirements)
        run_step(*pip, "--no-build-isolation", "cyvlfeat")  # it does not declare what it needs to build
        stamp.write_bytes(wanted)
    return python


def _require_vlfeat() -> None:
    if ctypes.util.find_library("vl") and shutil.which("cc"):
        return
    if not (shutil.which("apt-get") and os.geteuid() == 0):
        raise CannotRun(
            "The peers need VLFeat's library and headers, and a C compiler. On Debian or Ubuntu:\n"
            f"    sudo apt-get install {' '.join(_SYSTEM_PACKAGES)}"
        )
    run_step("apt-get", "update")
    run_step("apt-get", "install", "--yes", *_SYSTEM_PACKAGES)


def run_step(*command: str | Path) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise CannotRun(f"Could not install the peers. This failed: {' '.join(map(str, command))}")
