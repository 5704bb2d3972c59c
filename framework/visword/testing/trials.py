"""How the checks use a component of some kind: what it is given, and what it must give back."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from visword.components import call
from visword.contracts import Stage, Traits
from visword.matrices import is_sparse
from visword.pipelines.chain import fitting
from visword.recipes.building import build
from visword.testing.running import CheckFailed, during, require
from visword.testing.snapshots import Snapshot, finite, snapshot

#: The arguments of `Trial.apply`, under words that complete "On …".
Cases = dict[str, tuple[Any, ...]]

FIX = "Make it take this input."


@dataclass
class Trial(ABC):
    """One component on input of one form. Every call gets its own copy of the input."""

    #: The forms of input that a stage of this kind can meet. Those that its `check` accepts are tried.
    forms: ClassVar[dict[str, Traits]] = {"images": Traits()}

    prototype: Any
    given: Traits
    #: The vocabulary for a coder, if the author chose one.
    vocabulary: Any = None

    @abstractmethod
    def cases(self) -> Cases:
        """Ordinary inputs. The first two are of one shape, to meet in any buffer that threads share."""

    @abstractmethod
    def bare_cases(self) -> Cases:
        """Inputs with nothing in them."""

    @abstractmethod
    def apply(self, stage: Any, *inputs: Any) -> Any:
        """Call the contract's method as the engine does."""

    @abstractmethod
    def verify(self, result: Any, *inputs: Any) -> None:
        """Require the shapes and types of the contract."""

    def verify_rest(self, stage: Any) -> None:
        """Require what the contract says beyond the results of `apply`."""
        return

    def training(self) -> tuple[Any, ...]:
        """The arguments of `learn`; none for kinds that the engine does not fit."""
        return ()

    def learn(self, stage: Any, *training: Any) -> Any:
        return call(stage.fit, *training, seed=0) if training else stage

    def declared(self) -> Traits:
        """The traits that the stage promises. Raises RecipeError if it refuses the input."""
        return fitting(self.prototype, self.given)

    def width(self, result: Any) -> int | None:
        """The number of columns, for kinds where it is the same for every input."""
        return None

    def is_binary(self, result: Any) -> bool | None:
        """For kinds whose rows may be packed bits, whether they are."""
        return None

    def alone_and_together(self, stage: Any) -> tuple[Any, Any] | None:
        """For kinds that get batches: results made one by one, and the same made in one call."""
        return None

    def fresh(self) -> Any:
        return build(Stage, self.prototype)  # type: ignore[type-abstract]

    def fitted(self, stage: Any = None, cure: str = FIX) -> Any:
        stage, training = self.fresh() if stage is None else stage, copy.deepcopy(self.training())
        with during("In fit", cure):
            require(self.learn(stage, *training) is stage, "fit did not return the component. End it with return self.")
        return stage

    def run(self, stage: Any, label: str, inputs: tuple[Any, ...], cure: str = FIX) -> Any:
        with during(f"On {label}", cure):
            return self.apply(stage, *copy.deepcopy(inputs))

    def results(self, stage: Any, cure: str = FIX) -> dict[str, Snapshot]:
        return {label: snapshot(self.run(stage, label, inputs, cure)) for label, inputs in self.cases().items()}

    def verified(self, stage: Any, cases: Cases, cure: str = FIX) -> list[Any]:
        """The results, which have the contract's shapes and types, one width, and no NaN."""
        results = []
        for label, inputs in cases.items():
            results.append(result := self.run(stage, label, inputs, cure))
            with wrong_on(label):
                self.verify(result, *inputs)
                require(finite(snapshot(result)), "NaN or infinity. Guard each division, root and logarithm.")
                width, usual = self.width(result), self.width(results[0])
                require(width == usual, f"{width} values a row, and {usual} on {next(iter(cases))}. Keep one width.")
        return results


@contextmanager
def wrong_on(label: str) -> Iterator[None]:
    """Start a failure about a result with the input that gave it."""
    try:
        yield
    except CheckFailed as failure:
        raise CheckFailed(f"On {label}, it gave {failure}") from None


def described(value: Any) -> str:
    if isinstance(value, np.ndarray) or is_sparse(value):
        return f"{'a sparse' if is_sparse(value) else 'an'} array of {value.dtype} with shape {value.shape}"
    return f"a {type(value).__name__}"


def require_table(
    value: Any, shape: tuple[int | None, int | None], meaning: str, *, sparse: bool = False, types: str = "f"
) -> None:
    """Require a 2-D array with these sides, of which None is any but 0, and of these NumPy kinds of type."""
    is_table = (isinstance(value, np.ndarray) or (sparse and is_sparse(value))) and value.ndim == 2
    fits = is_table and all(n > 0 if side is None else n == side for side, n in zip(shape, value.shape, strict=True))
    sides = ", ".join("any" if side is None else str(side) for side in shape)
    require(
        fits and value.dtype.kind in types,
        f"{described(value)}. Return {'a' if sparse else 'a dense'} {'float32' if 'f' in types else 'integer'} "
        f"array of shape ({sides}): {meaning}.",
    )
