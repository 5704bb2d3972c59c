"""A check, and how whatever goes wrong in it becomes a sentence for the component's author."""

import operator
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple
from unittest import SkipTest

from visword.components import call
from visword.parallel import use_jobs


class CheckFailed(AssertionError):
    """A component breaks its contract. The message says what to change."""


class Outcome(NamedTuple):
    status: Literal["passed", "failed", "skipped"]
    message: str = ""
    cause: BaseException | None = None  #: what the component raised, if anything


@dataclass(eq=False)
class Check:
    """One check of one component or recipe. Calling it raises CheckFailed, or SkipTest, which pytest knows."""

    kind: str
    component: str
    name: str
    test: Callable[[], object]
    #: It is skipped unless these pass, so that one fault is reported once.
    needs: Sequence["Check"] = ()

    def __str__(self) -> str:
        return f"{self.kind}-{self.component}-{self.name}"

    __repr__ = __str__

    def __call__(self) -> None:
        if self.outcome.status == "failed":
            raise CheckFailed(self.report()) from self.outcome.cause
        if self.outcome.status == "skipped":
            raise SkipTest(self.outcome.message)

    def report(self) -> str:
        return f"{self.kind} {self.component}, {self.name}: {self.outcome.message}"

    @cached_property
    def outcome(self) -> Outcome:
        for needed in self.needs:
            if needed.outcome.status == "failed":
                return Outcome("skipped", f"The check '{needed.name}' must pass first.")
            if needed.outcome.status == "skipped":
                return needed.outcome
        try:
            with use_jobs(1), warnings.catch_warnings(action="ignore"), during("In this check", "Fix that error."):
                call(operator.call, self.test)  # as in the engine, no guard tidies the input
        except SkipTest as reason:
            return Outcome("skipped", str(reason))
        except CheckFailed as failure:
            return Outcome("failed", str(failure), failure.__cause__)
        return Outcome("passed")


def require(holds: object, problem: str) -> None:
    if not holds:
        raise CheckFailed(problem)


@contextmanager
def during(occasion: str, cure: str) -> Iterator[None]:
    """Say when the component raised an error, where, and what to do about it."""
    try:
        yield
    except (CheckFailed, SkipTest):
        raise
    except (Exception, SystemExit) as error:
        text = f"{type(error).__name__}: {str(error).rstrip('.')}"
        raise CheckFailed(f"{occasion}, it raised {text}{_place(error)}. {cure}".strip()) from error


def _place(error: BaseException) -> str:
    """The deepest line in the first file of the traceback that is not the engine's."""
    engine = Path(__file__).parents[1]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(engine) and Path(frame.filename).name != "contextlib.py"
    ]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
