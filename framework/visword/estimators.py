"""What makes a stage usable alone, and a scikit-learn estimator. scikit-learn is imported only when it asks.

The methods that a base class lists in `_guards` are wrapped in every subclass, so that a plugin need not check
its input. Calls through `components.call`, and those that one guarded method makes to another, skip the guard.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ClassVar

from visword.components import Component, call, input_is_checked
from visword.guards import needs_bits
from visword.matrices import Matrix

Guard = Callable[..., tuple[Any, ...]]


class Estimator(Component):
    """The base of `Stage`."""

    _guards: ClassVar[Mapping[str, Guard]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name, guard in cls._guards.items():
            method = inspect.getattr_static(cls, name, None)
            if inspect.isfunction(method) and not hasattr(method, "is_guarded"):
                setattr(cls, name, _guarded(method, guard))

    def __sklearn_is_fitted__(self: Any) -> bool:
        return not self.learns or bool(self.state()) or "n_features_in_" in vars(self)

    def __sklearn_tags__(self: Any) -> Any:
        from sklearn import utils

        tags = utils.Tags(estimator_type=None, target_tags=utils.TargetTags(required=False), requires_fit=self.learns)
        tags.input_tags.two_d_array = "fit" in self._guards
        if tags.input_tags.two_d_array:
            tags.input_tags.sparse = self.accepts(sparse=True)
            tags.input_tags.categorical = tags.input_tags.positive_only = needs_bits(self)
        if isinstance(self, Transformer):
            tags.transformer_tags = utils.TransformerTags(preserves_dtype=["float32"])
        if self.kind == "classifier":
            tags.estimator_type, tags.classifier_tags = "classifier", utils.ClassifierTags()
            tags.target_tags.required = True
        return tags


class Transformer:
    """For estimators with `fit` and `transform`."""

    def fit_transform(self: Any, X: Any, y: Any = None, **extras: Any) -> Matrix:
        return self.fit(X, y, **extras).transform(X)


def _guarded(method: Callable[..., Any], guard: Guard) -> Callable[..., Any]:
    names = list(inspect.signature(method).parameters)[1 : guard.__code__.co_argcount]

    # A script's class travels to other processes with this function's code, so it names nothing that cannot.
    @wraps(method)
    def guarded(self: Estimator, *args: Any, **extras: Any) -> Any:
        return _run(method, guard, names, self, args, extras)

    vars(guarded)["is_guarded"] = True
    return guarded


def _run(method: Any, guard: Guard, names: list[str], stage: Estimator, args: tuple[Any, ...], extras: Any) -> Any:
    if not input_is_checked.get():
        leading = [*args[: len(names)], *(extras.pop(name, None) for name in names[len(args) :])]
        return call(_run, method, guard, names, stage, (*guard(stage, *leading), *args[len(names) :]), extras)
    result = method(stage, *args, **extras)
    if method.__name__ == "fit" and args and getattr(args[0], "ndim", None) == 2:
        vars(stage)["n_features_in_"] = args[0].shape[1]
    return result
