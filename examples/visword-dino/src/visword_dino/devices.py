"""Where the network runs, in which precision, and on how many threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from visword import ViswordError


def choose_device(wanted: str) -> str:
    available = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    if wanted == "auto":
        return next(name for name, is_there in available.items() if is_there())
    if not available[wanted]():
        raise ViswordError(f"dino: torch finds no {wanted} device here. Set descriptor.device to auto or cpu.")
    return wanted


def choose_dtype(wanted: str, device: str) -> torch.dtype:
    """bfloat16 only on processors with instructions for it: elsewhere it is emulated, and far slower."""
    if wanted == "auto":
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        wanted = "bfloat16" if device == "cpu" and native() else "float32"
    return getattr(torch, wanted)


class _Threads:
    """visword runs a worker on each core, so torch must not start a team of threads from each of them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = self._usual = 0

    @contextmanager
    def one(self) -> Iterator[None]:
        with self._lock:
            # Asking also initialises this thread's count, which would later be copied from the last one set.
            current = torch.get_num_threads()
            if not self._users:
                self._usual = current
            self._users += 1
            torch.set_num_threads(1)
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                torch.set_num_threads(self._usual)


one_thread = _Threads().one
