"""A process pool on all cores."""

import ctypes
import ctypes.util
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import get_context
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from harness.results import CORES

T = TypeVar("T")
R = TypeVar("R")

_VLFEAT = ctypes.CDLL(ctypes.util.find_library("vl"))
_task: Callable[[Any], Any]


def pool_map(function: Callable[[T], R], items: Sequence[T], chunk: int = 1) -> Iterator[R]:
    """`map` in forked workers of one thread each. They inherit `function` and its arrays without copying."""
    with get_context("fork").Pool(CORES, _start_worker, (function,)) as pool:
        yield from pool.imap(_work, items, chunk)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _task
    _task = function
    threadpool_limits(1)
    cv2.setNumThreads(1)
    _VLFEAT.vl_set_num_threads(ctypes.c_size_t(1))  # VLFeat ignores OpenMP's limit, and cyvlfeat hides its own


def _work(item: Any) -> Any:
    return _task(item)
