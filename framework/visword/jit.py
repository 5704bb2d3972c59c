"""The one decorator for compiled loops."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast, overload

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused, so that they vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


@overload
def compiled(function: F, /) -> F: ...
@overload
def compiled(**options: Any) -> Callable[[F], F]: ...
def compiled(function: F | None = None, /, **options: Any) -> F | Callable[[F], F]:
    """Compile a function with numba on first use, release the GIL while it runs, and cache it on disk.

    An edit to a function or constant that it uses, in any file, renews the cache. Where no folder is
    writable, each process compiles for itself. `options` go to `numba.njit`.
    """

    def decorate(function: F) -> F:
        settings = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", **options}
        dispatcher = numba.njit(**settings)(function)
        dispatcher._cache = _LateCache(function)
        return cast(F, dispatcher)

    return decorate if function is None else decorate(function)


class _LateCache:
    """Opening a cache tries its folder with a write. Most functions that a run imports are never called."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _opened(self) -> Any:
        with suppress(RuntimeError):  # numba's word for "no writable cache folder"
            return _Cache(self._function)
        return NullCache()

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_":
            raise AttributeError(name)
        return getattr(self._opened, name)


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        inputs = sorted(set(_inputs(self._py_func, set())))
        self._cache_file._source_stamp = hashlib.sha1("".join(inputs).encode()).hexdigest()
        # numba would import its whole compiler here, a quarter of a second. Finished machine code needs
        # the memory runtime alone, and the symbols that hashing registers on import.
        import numba.cpython.hashing  # noqa: F401

        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs the cache, not the run
            super().save_overload(sig, data)


def _inputs(function: Any, seen: set[Any]) -> Iterator[str]:
    """Digests of the source files, and the constants, that go into a function's machine code."""
    if function in seen:
        return
    seen.add(function)
    yield _digest(__file__)
    yield _digest(function.__code__.co_filename)
    names = set(_names(function.__code__))
    scopes = [function.__globals__]
    scopes += [vars(m) for n in names if isinstance(m := function.__globals__.get(n), ModuleType)]
    for name, value in ((n, scope[n]) for scope in scopes for n in names if n in scope):
        if isinstance(value, int | float | str):
            yield f"{name}={value!r}"
        elif type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__"):
            yield from _inputs(value.__wrapped__, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _digest(file: str) -> str:
    path = Path(file)
    return hashlib.sha1(path.read_bytes()).hexdigest() if path.is_file() else file
