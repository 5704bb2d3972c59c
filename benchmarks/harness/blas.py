"""Gives every copy of OpenBLAS its best kernels.

NumPy's copy recognises the processor, and overrides only slow it. The old copy in the wheels of faiss and
SPAMS falls back to SSE on processors newer than itself. Each copy reads OPENBLAS_CORETYPE once, as it loads,
so the variable is set for those imports alone, to the kernels that NumPy's copy chose.
"""

import importlib
import os
from types import ModuleType

_NEWER_THAN_THE_OLD_COPY = {"Cooperlake": "SkylakeX", "SapphireRapids": "SkylakeX"}


def clear_overrides() -> None:
    """Call before NumPy is imported. It holds for child processes too."""
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)


def import_with_best_kernels(module: str) -> ModuleType:
    """Import a library that bundles an old OpenBLAS."""
    import numpy  # noqa: F401
    from threadpoolctl import threadpool_info

    for library in threadpool_info():
        if library["prefix"] == "libscipy_openblas":
            chosen = library["architecture"]
            os.environ["OPENBLAS_CORETYPE"] = _NEWER_THAN_THE_OLD_COPY.get(chosen, chosen)
    try:
        return importlib.import_module(module)
    finally:
        clear_overrides()
