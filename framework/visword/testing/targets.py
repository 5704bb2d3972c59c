"""The checks of a class, of an instance, or of all that a package offers."""

import inspect
import re
from collections.abc import Callable
from dataclasses import MISSING
from functools import partial
from pathlib import Path
from typing import Any
from unittest import SkipTest

from visword.components import Component, parameters
from visword.contracts import KINDS, Stage
from visword.errors import RecipeError, ViswordError, suggest
from visword.pipelines.tasks import from_recipe
from visword.recipes.building import build
from visword.registry import Entry, registry
from visword.testing import image_trials, row_trials, search_trials, segmenter_trials
from visword.testing.rules import RULES, Subject
from visword.testing.running import Check, CheckFailed, require
from visword.testing.trials import Trial

TRIALS: dict[str, type[Trial]] = {
    "preprocessor": image_trials.PreprocessorTrial,
    "detector": image_trials.DetectorTrial,
    "descriptor": image_trials.DescriptorTrial,
    "transform": row_trials.TransformTrial,
    "vocabulary": row_trials.VocabularyTrial,
    "coder": row_trials.CoderTrial,
    "pooler": row_trials.PoolerTrial,
    "kernel": row_trials.KernelTrial,
    "classifier": row_trials.ClassifierTrial,
    "segmenter": segmenter_trials.SegmenterTrial,
    "index": search_trials.IndexTrial,
    "verifier": search_trials.VerifierTrial,
}


def checks(target: str | Stage | type[Stage], *, vocabulary: Any = None) -> list[Check]:
    """The checks of a component's class, of an instance's settings, or of an installed package by its name.

    None has run yet. `vocabulary` is the one to give a coder; by default, the first that its `check` accepts.
    """
    if isinstance(target, str):
        return _of_package(target, vocabulary)
    cls = target if isinstance(target, type) else type(target)
    if not (issubclass(cls, Stage) and cls.kind in KINDS):
        raise ViswordError(f"Expected a package's name or a component, such as a visword.Coder, got {target!r:.80}.")
    return _of_component(cls.kind, cls.__name__, partial(_constructed, target), vocabulary)


def check(target: str | Stage | type[Stage], *, vocabulary: Any = None) -> None:
    """Run all of `checks(target)`, and raise one CheckFailed that lists the failures."""
    found = checks(target, vocabulary=vocabulary)
    if failed := [each for each in found if each.outcome.status == "failed"]:
        raise CheckFailed("\n".join(each.report() for each in failed)) from failed[0].outcome.cause
    if all(each.outcome.status == "skipped" for each in found):
        found[0]()


def _of_component(kind: str, name: str, make: Callable[[], Stage], vocabulary: Any) -> list[Check]:
    subject = Subject(make, TRIALS[kind], vocabulary)
    found = {"construction": Check(kind, name, "construction", lambda: subject.prototype)}
    for rule, (test, needs) in RULES.items():
        found[rule] = Check(kind, name, rule, partial(test, subject), [found[needed] for needed in needs])
    return list(found.values())


def _of_package(package: str, vocabulary: Any) -> list[Check]:
    offered = [entry for kind in (*KINDS, "recipe") for entry in registry().entries(kind)]
    entries = [entry for entry in offered if _canonical(entry.package) == _canonical(package)]
    recipes = [entry for entry in entries if entry.kind == "recipe"]
    found = [
        Check("package", name, "import", partial(require, False, f"{why.rstrip('.')}. Fix that and install it again."))
        for name, why in registry().failures.items()
        if _canonical(name) == _canonical(package)
    ]
    for entry in entries:
        if entry.kind == "recipe":
            found.append(Check("recipe", entry.name, "recipe", partial(_check_recipe, entry)))
        else:
            found += _of_component(entry.kind, entry.name, partial(_offered, entry, recipes), vocabulary)
    if not found:
        raise ViswordError(
            f"No installed package '{package}' offers anything to visword. Install it with pip first, and give its "
            f"name. {suggest(package, {entry.package for entry in offered})}"
        )
    return found


def _canonical(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package.rstrip("/")).lower()


def _constructed(target: Any) -> Stage:
    """A validated instance. One that cannot work without a missing optional library is skipped."""
    try:
        if isinstance(target, type):
            lacking = ", ".join(sorted(getattr(target, "__abstractmethods__", ())))
            require(not inspect.isabstract(target), f"It lacks the method {lacking}. Define it.")
            require(
                not (unset := _without_default(target)),
                f"There is no default for {unset}. Give one, set it in a recipe of the package, or check an instance.",
            )
            target = target()
        return build(KINDS[target.kind], target)
    except RecipeError as error:
        if isinstance(error.__cause__, ImportError):
            raise SkipTest(str(error)) from None
        raise CheckFailed(f"It cannot be built: {error} Make its parameters, types and bounds agree.") from None


def _without_default(cls: type) -> str:
    return ", ".join(name for name, parameter in parameters(cls).items() if parameter.default is MISSING)


def _offered(entry: Entry, recipes: list[Entry]) -> Stage:
    """With its defaults or, if it lacks some, as one of the package's recipes sets it."""
    try:
        cls = entry.load()
        if _without_default(cls):
            for recipe in recipes:
                for part in from_recipe(recipe.target).get_params().values():
                    if isinstance(part, Component) and type(part) is cls:
                        return _constructed(part)
    except RecipeError as error:
        raise CheckFailed(f"{str(error).rstrip('.')}. Correct that, or what the hook offers.") from error.__cause__
    return _constructed(cls)


def _check_recipe(entry: Entry) -> None:
    path = Path(entry.target)
    require(path.is_file(), f"{path} is not there. Keep the file inside the package, so that it is installed.")
    try:
        from_recipe(path)
    except ViswordError as error:
        raise CheckFailed(f"{error} Correct the recipe.") from None
    require(path.read_text("utf-8-sig").startswith("#"), "It has no description. Start the file with a comment line.")
