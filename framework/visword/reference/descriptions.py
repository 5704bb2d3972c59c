"""Components and recipes as plain data."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import MISSING
from pathlib import Path
from typing import Any

from visword.components import Parameter, parameters
from visword.errors import ViswordError, warn
from visword.recipes.building import to_data
from visword.recipes.parsing import dump_value
from visword.registry import Entry
from visword.values import expectation

PARAMETER_COLUMNS = ("name", "default", "takes", "description")


def identity(entry: Entry) -> dict[str, Any]:
    return {"kind": entry.kind, "name": entry.name, "package": entry.package, "version": entry.version}


def description(cls: type) -> str:
    text = inspect.cleandoc(cls.__doc__ or "")
    return "" if text.startswith(f"{cls.__name__}(") else text  # a dataclass makes up its signature


def details(entry: Entry) -> dict[str, Any]:
    cls = entry.load()
    described = [describe_parameter(parameter) for parameter in parameters(cls).values()]
    return identity(entry) | {"description": description(cls), "parameters": described}


def describe_parameter(parameter: Parameter) -> dict[str, Any]:
    described = {"name": parameter.name, "takes": expectation(parameter), "description": parameter.doc}
    return described | ({} if parameter.default is MISSING else {"default": to_data(parameter.default)})


def parameter_row(described: dict[str, Any]) -> list[str]:
    """The texts under `PARAMETER_COLUMNS`."""
    texts = described | {"default": dump_value(described["default"]) if "default" in described else ""}
    return [texts[column] for column in PARAMETER_COLUMNS]


def recipe_summaries(entries: Iterable[Entry]) -> Iterator[dict[str, Any]]:
    """Each recipe with its first comment line. One that cannot be read is named and left out."""
    for entry in entries:
        try:
            first = Path(entry.target).read_text("utf-8-sig", errors="replace").partition("\n")[0]
        except OSError as error:
            warn(f"{entry} cannot be read: {error.strerror}.")
            continue
        yield identity(entry) | {"summary": first[1:].strip() if first.startswith("#") else ""}


def usable(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The components that can be described. The others are named and left out."""
    for entry in entries:
        try:
            details(entry)
        except (ViswordError, NameError, TypeError) as error:  # the last two come from faulty annotations
            warn(f"Left out {entry}: {str(error).removeprefix(f'{entry} ')}")
        else:
            yield entry
