"""The checks that every kind shares. What differs between kinds is in their trials."""

import copy
import inspect
import json
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

from visword.components import parameters
from visword.contracts import KINDS
from visword.errors import RecipeError, ViswordError
from visword.parallel import use_jobs
from visword.pipelines.lines import signature
from visword.pipelines.modelfile import transfer_state
from visword.testing.running import CheckFailed, during, require
from visword.testing.snapshots import Snapshot, close, equal, snapshot
from visword.testing.threads import interleaved
from visword.testing.trials import Trial
from visword.values import part_type, plain


@dataclass
class Subject:
    """A component under test."""

    make: Callable[[], Any]
    trial_class: type[Trial]
    vocabulary: Any = None

    @cached_property
    def prototype(self) -> Any:
        return self.make()

    @cached_property
    def trials(self) -> dict[str, Trial]:
        """One for each form of input that the component accepts."""
        accepted, refusals = {}, []
        for form, given in self.trial_class.forms.items():
            trial = self.trial_class(self.prototype, given, self.vocabulary)
            try:
                trial.declared()
                accepted[form] = trial
            except RecipeError as error:
                refusals.append(error)
        if not accepted:
            raise CheckFailed(f"Its check refuses every input: {refusals[0]} Return the output's Traits for some.")
        return accepted

    @property
    def trial(self) -> Trial:
        return next(iter(self.trials.values()))

    @cached_property
    def results(self) -> dict[str, Snapshot]:
        return self.trial.results(self.trial.fitted())

    def require_same(self, found: Mapping[str, Snapshot], occasion: str, cure: str) -> None:
        for label, result in found.items():
            require(equal(result, self.results[label]), f"{occasion}, its result on {label} is another. {cure}")


def shapes(subject: Subject) -> None:
    trial = subject.trial
    stage = trial.fitted()
    trial.verified(stage, trial.cases())
    trial.verify_rest(stage)


def empty(subject: Subject) -> None:
    trial = subject.trial
    usual = dict(islice(trial.cases().items(), 1))
    cure = "Real images give such input. Return a result of the usual form, with no rows where there are none."
    trial.verified(trial.fitted(), usual | trial.bare_cases(), cure)


def traits(subject: Subject) -> None:
    for form, trial in subject.trials.items():
        try:
            result = trial.verified(trial.fitted(cure=""), trial.cases(), "")[0]
        except CheckFailed as failure:
            raise CheckFailed(
                f"Its check accepts {form}, and it fails on them. {failure} "
                "Handle them, or look at `given` in check(self, given) and raise visword.RecipeError."
            ) from failure.__cause__
        declared, width, binary = trial.declared(), trial.width(result), trial.is_binary(result)
        require(
            binary in (None, getattr(declared, "binary", None)),
            "Rows of uint8 are packed bits, and no others are. Make check return Traits(binary=True) for bits, "
            "and return float32 for anything else.",
        )
        if type(subject.prototype).check is not KINDS[subject.prototype.kind].check:
            require(hasattr(declared, "width"), "check returned no Traits. Return those of the output, or `given`.")
            require(
                None in (width, declared.width) or declared.width == width or subject.prototype.kind == "pooler",
                f"check promises rows of {declared.width} values, and they have {width}. Correct it, or give None.",
            )


def inputs(subject: Subject) -> None:
    cure = "Other stages share it. Work on a copy: write X = X / 2 for X /= 2."
    for trial in subject.trials.values():
        stage, training = trial.fresh(), copy.deepcopy(trial.training())
        trial.learn(stage, *training)
        require(equal(snapshot(training), snapshot(trial.training())), f"fit changed its input. {cure}")
        for label, given in trial.cases().items():
            lent = copy.deepcopy(given)
            trial.apply(stage, *lent)
            require(equal(snapshot(lent), snapshot(given)), f"On {label}, it changed its input. {cure}")


def determinism(subject: Subject) -> None:
    trial = subject.trial
    stage = trial.fitted()
    cure = "Draw random numbers from np.random.default_rng(seed), with `seed` an argument of fit or a constant."
    subject.require_same(trial.results(stage), "In a second run", cure)
    held, copies = {}, {}
    for label, given in reversed(trial.cases().items()):
        held[label] = trial.run(stage, label, given)
        copies[label] = snapshot(held[label])
    subject.require_same(copies, "After other calls", "Keep nothing from one call for the next.")
    kept = {label: snapshot(result) for label, result in held.items()}
    subject.require_same(kept, "Once a later call has run", "Return a new array from each call, not a shared buffer.")
    subject.require_same(trial.results(trial.fitted(stage)), "After a second fit", "Make fit start from nothing.")


def threads(subject: Subject) -> None:
    trial = subject.trial
    with use_jobs(2):
        found = trial.results(trial.fitted())
    subject.require_same(found, "With two jobs", "Split the work in a way that does not depend on the threads.")
    if not subject.prototype.thread_safe:
        return
    cure = "Keep what a call works on in local variables, not on self or in globals; or set thread_safe = False."
    stage, cases = trial.fitted(), trial.cases()
    labels = list(cases)
    # The first round meets whatever is set up on first use; the others pair inputs of one shape and of several.
    for chosen in (labels, labels[:2], labels[1::-1], labels[::-1]):
        with during("On several threads at once", cure):
            results = interleaved([partial(trial.apply, stage, *cases[label]) for label in chosen], type(stage))
        subject.require_same(dict(zip(chosen, map(snapshot, results), strict=True)), "On several threads at once", cure)


def batches(subject: Subject) -> None:
    cure = "Make each result depend on its own input alone, and learn any statistics in fit."
    with during("On a batch", cure):
        pair = subject.trial.alone_and_together(subject.trial.fitted())
    require(pair is None or close(*map(snapshot, pair)), f"A batch gives other results than its members alone. {cure}")


def saving(subject: Subject) -> None:
    trial = subject.trial
    stage, loaded = trial.fitted(), trial.fresh()
    trial.results(stage)  # a model may be saved after use
    try:
        transfer_state(stage, loaded)
    except ViswordError as error:
        raise CheckFailed(f"{error} Keep other objects with self.derived(build, source).") from None
    cure = "A model keeps only attributes that end in an underscore: name all that fit learns like self.mean_."
    try:
        found = trial.results(loaded, cure)
    except CheckFailed as failure:
        raise CheckFailed(f"It was saved and loaded. {failure}") from failure.__cause__
    subject.require_same(found, "After saving and loading", cure)


def settings(subject: Subject) -> None:
    trial, cls = subject.trial, type(subject.prototype)
    fields, values = parameters(cls), subject.prototype.get_params(deep=False)
    require("name" not in fields, "In a recipe, `name` chooses the component. Give that parameter another name.")
    arguments = inspect.signature(cls).parameters.values()
    require(
        all(each.name in fields and each.kind is each.KEYWORD_ONLY for each in arguments),
        "Its constructor takes more than keywords for its fields. Use @dataclass(kw_only=True) and no __init__.",
    )
    for name, value in values.items():
        if not part_type(fields[name].type):
            with during(f"When {name} was written to a recipe", "Use numbers, text, booleans, lists or components."):
                json.dumps(plain(value))
    stage = trial.fresh()
    before = signature(stage)
    require(
        not stage.state() and signature(replace(trial, prototype=stage).fresh()) == before,
        "Its constructor computes. Let it only store: move the work of __post_init__ to validate or fit.",
    )
    trial.results(trial.fitted(stage))
    require(signature(stage) == before, "Using it changes a parameter. Put what it learns in a name that ends in _.")
    for name, value in _other_choices(subject.prototype):
        try:
            with suppress(RecipeError):
                changed = replace(trial, prototype=replace(subject.prototype, **{name: value}))
                changed.fresh(), changed.declared()
                changed.verified(changed.fitted(), dict(islice(changed.cases().items(), 1)))
        except CheckFailed as failure:
            if not isinstance(failure.__cause__, ViswordError):  # which is a refusal with a reason
                raise CheckFailed(f"It was given {name}={value!r}. {failure}") from failure.__cause__


def _other_choices(stage: Any) -> Iterator[tuple[str, Any]]:
    """The values that its switches and choices do not have now."""
    for name, parameter in parameters(type(stage)).items():
        is_choice = typing.get_origin(parameter.type) is typing.Literal
        options = typing.get_args(parameter.type) if is_choice else (False, True) if parameter.type is bool else ()
        yield from ((name, option) for option in options if option != getattr(stage, name))


#: Each check's name, its test, and the checks that must pass before it means anything.
RULES: dict[str, tuple[Callable[[Subject], None], tuple[str, ...]]] = {
    "shapes": (shapes, ("construction",)),
    "parameters": (settings, ("shapes",)),
    "empty": (empty, ("shapes",)),
    "traits": (traits, ("shapes",)),
    "inputs": (inputs, ("traits",)),
    "determinism": (determinism, ("parameters",)),
    "threads": (threads, ("determinism", "inputs")),
    "batches": (batches, ("determinism", "inputs")),
    "saving": (saving, ("determinism",)),
}
