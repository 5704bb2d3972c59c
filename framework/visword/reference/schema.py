"""A JSON Schema of recipes, in draft 7, which editors support best.

It checks each value alone. Whether stages fit together is for `visword recipes check`.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import MISSING
from typing import Any

import msgspec

from visword.components import Component, Parameter, parameters
from visword.contracts import KINDS, Vocabulary
from visword.pipelines.classification import ClassificationPipeline
from visword.pipelines.tasks import TASKS, task_class
from visword.recipes.building import to_data
from visword.reference.descriptions import description, usable
from visword.registry import Entry, registry
from visword.values import is_optional, part_type

Schema = dict[str, Any]

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_NAMED = {"if": {"type": "object"}, "then": {"required": ["name"]}}


def recipe_schema() -> Schema:
    """The schema for all tasks, and all components that are installed or registered."""
    definitions: dict[str, Schema] = {}
    for kind in KINDS:
        components = {f"{kind}.{i}": entry for i, entry in enumerate(usable(registry().entries(kind)))}
        definitions[kind] = _kind(components)
        definitions |= {key: _settings(entry.load(), "name") for key, entry in components.items()}
    for task, cls in zip(TASKS, map(task_class, TASKS), strict=True):
        inherits = {"if": {"required": ["extends"]}, "else": _complete(cls)}
        definitions[f"task.{task}"] = _settings(cls, "task", "extends") | inherits
    default = ClassificationPipeline.task
    recipes = [registry().name_of(entry) for entry in registry().entries("recipe")]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A visword recipe",
        "type": "object",
        "properties": {
            "task": {"enum": list(TASKS), "default": default, "description": "What the recipe does."},
            "extends": {
                "type": "string",
                "examples": recipes,
                "description": "A recipe to start from: its name, or a path relative to this file.",
            },
        },
        "if": {"required": ["task"]},
        "then": {"allOf": [_when("task", [task], f"task.{task}") for task in TASKS]},
        "else": {
            "if": {"required": ["extends"]},
            "then": {"anyOf": [_ref(f"task.{task}") for task in TASKS]},
            "else": _ref(f"task.{default}"),
        },
        "definitions": definitions,
    }


def _kind(components: Mapping[str, Entry]) -> Schema:
    """A bare name, a name with its settings, or settings alone for a component that is inherited."""
    if not components:
        return {"not": {}}
    short = {key: registry().name_of(entry) for key, entry in components.items()}
    full = {key: f"{entry.package}:{entry.name}" for key, entry in components.items()}
    offered = [{"const": short[key], "description": description(entry.load())} for key, entry in components.items()]
    # As a pattern, the long names are valid without filling an editor's list of completions.
    long = "|".join(re.escape(name).replace("\\-", "-") for name in full.values())
    names = {"anyOf": [*offered, {"type": "string", "pattern": f"^({long})$"}]}
    return {
        "type": ["string", "object"],
        "properties": {"name": names},
        "if": {"type": "object"},
        "then": {
            "if": {"required": ["name"]},
            "then": {"allOf": [_when("name", sorted({short[key], full[key]}), key) for key in components]},
            "else": {"anyOf": [_ref(key) for key in components]},
        },
        "else": names,
    }


def _settings(cls: type[Component], *others: str) -> Schema:
    """A mapping of any of a class's parameters, and of `others`, which are checked elsewhere."""
    fields = {name: _field(parameter) for name, parameter in parameters(cls).items()}
    if issubclass(cls, Vocabulary):  # its type says int, which is all that `fit` ever sees
        number = {key: fields["words"].pop(key) for key in ("type", "minimum") if key in fields["words"]}
        fields["words"]["anyOf"] = [number, {"const": "auto"}]
    properties: Schema = {name: {} for name in others} | fields
    return {"type": "object", "description": description(cls), "properties": properties, "additionalProperties": False}


def _complete(cls: type[Component]) -> Schema:
    """What must be given where nothing is inherited: values without a default, and the stages' names."""
    fields = parameters(cls)
    stages = [name for name, p in fields.items() if (parts := part_type(p.type)) and parts[0].kind]
    return {
        "required": [name for name, parameter in fields.items() if parameter.default is MISSING],
        "properties": {name: _NAMED for name in stages if not isinstance(fields[name].default, Component)},
    }


def _field(parameter: Parameter) -> Schema:
    notes: Schema = {"description": parameter.doc} if parameter.doc else {}
    if parameter.default is not MISSING and _is_json(default := to_data(parameter.default)):
        notes |= {"default": default}
    if not (parts := part_type(parameter.type)):
        return notes | _value(parameter)
    base, many = parts
    one = _ref(base.kind) if base.kind else _settings(base)
    if many:  # lists are replaced whole, so their items inherit nothing
        item = {"allOf": [one, _NAMED if base.kind else _complete(base)]}
        options = [{"type": "array", "items": item}, one]
    else:
        options = [one]
    nullable = many or not base.kind or is_optional(parameter.type)
    return notes | {"anyOf": options + [{"type": "null"}] * nullable}


def _value(parameter: Parameter) -> Schema:
    try:
        schema = msgspec.json.schema(parameter.type)
    except TypeError:  # a type that JSON cannot describe
        return {}
    return {} if "$defs" in schema else _bounded(schema, parameter.bounds)


def _bounded(schema: Any, bounds: Mapping[str, float]) -> Any:
    """msgspec's schema in draft 7, with the bounds on every number in it."""
    if isinstance(schema, list):
        return [_bounded(item, bounds) for item in schema]
    if not isinstance(schema, dict):
        return schema
    found = {key: _bounded(value, bounds) for key, value in schema.items()}
    if "prefixItems" in found:
        found["items"] = found.pop("prefixItems")
    if found.get("type") in ("integer", "number"):
        found |= {_BOUNDS[name]: bound for name, bound in bounds.items()}
    return found


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


def _when(key: str, values: list[str], definition: str) -> Schema:
    return {"if": {"properties": {key: {"enum": values}}}, "then": _ref(definition)}


def _ref(definition: str) -> Schema:
    return {"$ref": f"#/definitions/{definition}"}
