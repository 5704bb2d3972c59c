"""Makes threads meet inside a component, however quick it is."""

import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Barrier
from types import FrameType
from typing import Any, TypeVar

R = TypeVar("R")

# A call pauses before this many lines at most, which bounds the time of a long loop.
_PAUSES, _PAUSE_SECONDS = 300, 1e-4


def interleaved(calls: Sequence[Callable[[], R]], cls: type) -> list[R]:
    """Run each call on its own thread. Before every line in the packages of `cls`, a thread lets the others on.

    Left alone, a short call ends within one turn at the interpreter's lock, and a race would rarely show.
    """
    packages = {base.__module__.partition(".")[0] for base in cls.__mro__} - {"visword", "abc", "builtins"}
    start = Barrier(len(calls))

    def run(call: Callable[[], R]) -> R:
        pauses = iter(range(_PAUSES))

        def pause(frame: FrameType, event: str, value: Any) -> Any:
            if str(frame.f_globals.get("__name__")).partition(".")[0] not in packages or next(pauses, None) is None:
                return None
            time.sleep(_PAUSE_SECONDS)
            return pause

        start.wait()
        before = sys.gettrace()
        sys.settrace(pause)
        try:
            return call()
        finally:
            sys.settrace(before)

    with ThreadPoolExecutor(len(calls)) as pool:
        futures = [pool.submit(copy_context().run, run, call) for call in calls]
        return [future.result() for future in futures]
