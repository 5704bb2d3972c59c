"""Time and peak memory of whole processes."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

VISWORD = Path(sys.executable).with_name("visword")

_RUSAGE_UNIT = 1 if sys.platform == "darwin" else 1024


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def measure(*command: str | Path, variables: Mapping[str, str] | None = None) -> Finished:
    """Run a command with these extra environment variables. Raises CalledProcessError if it fails."""
    environment, ended = {**os.environ, **(variables or {})}, threading.Event()
    start = time.perf_counter()
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process,
        ThreadPoolExecutor(1) as watcher,
    ):
        tree_peak = watcher.submit(_watch_tree, process.pid, ended)
        try:
            output = process.stdout.read() if process.stdout else ""
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        finally:
            ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, " ".join(map(str, command)))
    # The system's figure misses no moment, but is for the largest single process.
    return Finished(seconds, max(tree_peak.result(), usage.ru_maxrss * _RUSAGE_UNIT), output)


def set_options(settings: Mapping[str, object]) -> list[str]:
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def _watch_tree(pid: int, ended: threading.Event) -> int:
    """The most memory seen in a process and its descendants together, shared pages counted once."""
    peak, pause = 0, 0.1
    while not ended.wait(pause):
        start = time.thread_time()
        with suppress(psutil.Error):  # a worker ended during the count
            root = psutil.Process(pid)
            if children := root.children(recursive=True):
                counts = (process.memory_full_info() for process in (root, *children))
                peak = max(peak, sum(getattr(count, "pss", count.uss) for count in counts))
        # Counting walks the page tables. Pause in proportion, to take at most 2 % of one core.
        pause = max(0.1, 50 * (time.thread_time() - start))
    return peak
