"""Checks a parameter's value against its field, and says in words what the field takes."""

import math
import operator
import types
import typing
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from visword.components import Component, Parameter
from visword.errors import RecipeError, suggest

_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
_NOUNS = {int: "whole number", float: "number", str: "text", bool: "true or false", type(None): "null"}


def checked(parameter: Parameter, value: Any) -> Any:
    """The value in the field's type."""
    try:
        converted = msgspec.convert(plain(value, whole=True), parameter.type)
        if all(_within(number, parameter) for number in _numbers(converted)):
            return value if parameter.type is Any else converted
    except msgspec.ValidationError:
        pass
    words = [w for t in _alternatives(parameter.type) if _is_choice(t) for w in typing.get_args(t)]
    hint = f" {suggest(value, map(str, words))}" if words and isinstance(value, str) else ""
    raise RecipeError(f"expected {expectation(parameter)}, got {value!r:.80}.{hint}")


def plain(value: Any, *, whole: bool = False) -> Any:
    """NumPy values and tuples as the numbers and lists of JSON. With `whole`, 1e5 is a whole number."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain(item, whole=whole) for item in value]
    return int(value) if whole and isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


def part_type(annotation: Any) -> tuple[type[Component], bool] | None:
    """If a field holds components: their base class, and whether it holds a list of them."""
    for option in _alternatives(annotation):
        many = typing.get_origin(option) in (list, tuple, Sequence)
        base = typing.get_args(option)[0] if many and typing.get_args(option) else option
        if typing.get_origin(base) is None and isinstance(base, type) and issubclass(base, Component):
            return base, many
    return None


def is_optional(annotation: Any) -> bool:
    return type(None) in _alternatives(annotation)


def expectation(parameter: Parameter) -> str:
    bounds = " and ".join(f"{_BOUNDS[name]} {bound:,.15g}" for name, bound in parameter.bounds.items())
    return _describe(parameter.type, f" {bounds}" if bounds else "")


def _describe(annotation: Any, bounds: str) -> str:
    if len(options := _alternatives(annotation)) > 1:
        return " or ".join(_describe(option, bounds) for option in options)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if _is_choice(annotation):
        return "one of " * (len(arguments) > 1) + ", ".join(map(str, arguments))
    if origin in (list, tuple, Sequence) and arguments:
        count = f"{len(arguments)} × " if origin is tuple and ... not in arguments else ""
        return f"a list of {count}({_describe(arguments[0], bounds)})"
    if annotation in (int, float):
        return f"a {_NOUNS[annotation]}{bounds}"
    return (
        _NOUNS.get(annotation) or f"a {getattr(annotation, 'kind', '') or getattr(annotation, '__name__', annotation)}"
    )


def _is_choice(annotation: Any) -> bool:
    return typing.get_origin(annotation) is typing.Literal


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _numbers(item)
    elif isinstance(value, int | float):
        yield value


def _within(number: float, parameter: Parameter) -> bool:
    usable = abs(number) < 2**63 if isinstance(number, int) else math.isfinite(number)
    return usable and all(getattr(operator, name)(number, bound) for name, bound in parameter.bounds.items())
