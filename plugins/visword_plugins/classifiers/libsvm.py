"""scikit-learn's libsvm, on a precomputed Gram matrix."""

import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np

_EXTENSION = "sklearn.svm._libsvm"


class Solver:
    def __init__(self) -> None:
        self._libsvm = _extension()
        self._libsvm.set_verbosity_wrap(0)

    def solve(self, gram: np.ndarray, positive: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """A coefficient for each row of the float64 `gram`, then the intercept. `costs` holds each row's C."""
        # libsvm gives the positive scores to the lower label.
        labels = np.where(positive, 0.0, 1.0)
        support, _, _, coefficients, intercept, *_ = self._libsvm.fit(
            gram, labels, kernel="precomputed", C=1.0, sample_weight=costs
        )
        solution = np.zeros(len(gram) + 1)
        solution[support], solution[-1] = coefficients[0], intercept[0]
        return solution


@cache
def _extension() -> ModuleType:
    return _extension_alone() or import_module(_EXTENSION)


def _extension_alone() -> ModuleType | None:
    """The compiled module without the rest of scikit-learn, whose import takes longer than most trainings.

    Empty packages stand in for its parents during the import, so this is tried only where no other thread
    could meet them.
    """
    if "sklearn" in sys.modules or threading.active_count() > 1:
        return None
    spec = find_spec("sklearn")
    try:
        with suppress(Exception):
            for name in ("sklearn", "sklearn.svm", "sklearn.utils"):
                sys.modules[name] = package = ModuleType(name)
                package.__path__ = [str(Path(str(spec and spec.origin)).parents[1].joinpath(*name.split(".")))]
            return import_module(_EXTENSION)
        return None
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "sklearn"]:
            del sys.modules[name]
