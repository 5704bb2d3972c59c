"""One call at a time for the stages that are not thread-safe."""

import inspect
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any


class _Lock:
    """A copy in another process gets a lock of its own, so a script's class can be sent there."""

    def __init__(self) -> None:
        self.held = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lock, ()


def serialize(cls: Any, contract: type) -> None:
    """Put a lock around the methods of `contract` that `cls` implements.

    The lock is the class's and its subclasses', since what is unsafe is often a library's global state.
    """
    if not hasattr(cls, "_lock"):
        cls._lock = _Lock()
    for name in dir(contract):
        method = inspect.getattr_static(cls, name)
        if name[0] != "_" and inspect.isfunction(method) and method is not inspect.getattr_static(contract, name):
            setattr(cls, name, _locked(method, cls._lock))


def _locked(method: Callable[..., Any], lock: Any) -> Callable[..., Any]:
    @wraps(method)
    def locked(*args: Any, **kwargs: Any) -> Any:
        with lock.held:
            return method(*args, **kwargs)

    return locked
