"""The engine's threads. Results come in the order of the input, whatever the number of jobs."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import Context, ContextVar, copy_context
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from visword.errors import ViswordError

T = TypeVar("T")
R = TypeVar("R")

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
#: How many threads share the work that the current one is doing.
team_size: ContextVar[int] = ContextVar("team_size", default=1)

# Quick items are handed out in batches of about this long: each hand-over wakes a thread.
_BATCH_SECONDS = 0.02


def job_count() -> int:
    """The threads that work started here may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _jobs.get() or cores or 1


@contextmanager
def use_jobs(jobs: int | None) -> Iterator[None]:
    """Run the block on `jobs` threads (-1: all cores; None: as outside), with BLAS and OpenCV held to one."""
    if jobs is not None and jobs < 1 and jobs != -1:
        raise ViswordError(f"jobs must be 1 or more, or -1 for all cores, not {jobs}.")
    token = _jobs.set(_jobs.get() if jobs is None else max(jobs, 0))
    try:
        with _library_hold:
            yield
    finally:
        _jobs.reset(token)


def parallel_map(function: Callable[[T], R], items: Sequence[T], jobs: int | None = None) -> Generator[R, None, None]:
    """`map` on the engine's threads, a bounded distance ahead of the consumer.

    Inside a worker it is a plain `map`, so calls can nest.
    """
    _let_allocator_keep_memory()
    with use_jobs(jobs):
        context = copy_context()
        threads = min(job_count(), len(items))
    if threads <= 1 and team_size.get() > 1:
        yield from map(function, items)
        return
    if threads > 1:
        context.run(_jobs.set, 1)
        context.run(team_size.set, threads)
    with _library_hold:
        if threads <= 1:
            yield from (context.run(function, item) for item in items)
        else:
            yield from _in_batches(function, items, threads, context)


def parallel_blocks(function: Callable[[slice], R], count: int, size: int) -> list[R]:
    """Call `function` on consecutive slices of `count` rows. The slices do not depend on the jobs."""
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    return [function(blocks[0])] if len(blocks) == 1 else list(parallel_map(function, blocks))


def _in_batches(function: Callable[[T], R], items: Sequence[T], threads: int, context: Context) -> Iterator[R]:
    stopped = threading.Event()

    def work(batch: range) -> tuple[list[R], float]:
        start = time.perf_counter()
        results = [function(items[i]) for i in batch if not stopped.is_set()]
        return results, (time.perf_counter() - start) / len(batch)

    pool = ThreadPoolExecutor(threads, thread_name_prefix="visword")
    pending: deque[Future[tuple[list[R], float]]] = deque()
    position, size = 0, 1
    try:
        while pending or position < len(items):
            while position < len(items) and len(pending) < 3 * threads:
                size = max(1, min(size, (len(items) - position) // (2 * threads)))
                pending.append(pool.submit(context.copy().run, work, range(position, position + size)))
                position += size
            results, seconds = pending.popleft().result()
            size = min(2 * size, int(_BATCH_SECONDS / (seconds + 1e-6)))
            yield from results
    finally:
        stopped.set()
        # After Ctrl-C nobody waits for the items in hand.
        pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True)


@cache
def _let_allocator_keep_memory() -> None:
    """glibc hands freed memory back at once, to be faulted in again for the next image, until it has seen a
    block this large freed. That would double the time for small images."""
    np.empty(30 << 20, np.uint8)


class _LibraryHold:
    """Keeps BLAS and OpenCV at one thread while any engine call runs, then restores their settings."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()
        self._modules = 0
        self._libraries: ThreadpoolController

    def __enter__(self) -> None:
        with self._lock:
            # The search for loaded libraries takes milliseconds, and only an import can add one.
            imported = len(sys.modules) != self._modules
            if imported:
                self._modules, self._libraries = len(sys.modules), ThreadpoolController()
            if imported or not self._users:
                self._restore.enter_context(self._libraries.limit(limits=1, user_api="blas"))
                if hasattr(cv2 := sys.modules.get("cv2"), "setNumThreads") and cv2:
                    self._restore.callback(cv2.setNumThreads, cv2.getNumThreads())
                    cv2.setNumThreads(1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore.close()


_library_hold = _LibraryHold()
