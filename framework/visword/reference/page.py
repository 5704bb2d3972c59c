"""The manual's reference of the built-in recipes, settings and components, in Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from visword.components import Component, Parameter, parameters
from visword.contracts import KINDS
from visword.pipelines.classification import ClassificationPipeline
from visword.pipelines.tasks import TASKS, task_class
from visword.recipes.documents import open_recipe
from visword.reference.descriptions import (
    PARAMETER_COLUMNS,
    describe_parameter,
    description,
    details,
    parameter_row,
    recipe_summaries,
)
from visword.registry import Entry, registry
from visword.values import part_type

COMMAND = "python -m visword.reference > docs/reference.md"

_INTRODUCTION = f"""# Reference

The built-in recipes, settings and components. `visword plugins show NAME` prints the same for any installed
component, and `visword recipes show NAME` a whole recipe. [Recipes](recipes.md) explains the YAML.

This page is generated from the code by `{COMMAND}`."""


def reference_page() -> str:
    kinds = [kind for kind in KINDS if _built_in(kind)]
    contents = " · ".join(f"[{title}](#{title})" for title in ("recipes", "settings", *kinds))
    parts = [_INTRODUCTION, contents, "## recipes", _recipes(), "## settings", *_settings()]
    for kind in kinds:
        parts += [f"## {kind}", _components(kind)]
    return "\n\n".join(parts) + "\n"


def _built_in(kind: str) -> list[Entry]:
    return [entry for entry in registry().entries(kind) if entry.package == "visword"]


def _recipes() -> str:
    entries = _built_in("recipe")
    tasks = [open_recipe(entry.target).data.get("task", ClassificationPipeline.task) for entry in entries]
    rows = zip(recipe_summaries(entries), tasks, strict=True)
    return _table(("name", "task", "description"), ([f"`{r['name']}`", task, _text(r["summary"])] for r, task in rows))


def _settings() -> Iterator[str]:
    """The top-level keys under the tasks that take them, and then the groups of settings inside them."""
    shared: dict[tuple[str, ...], dict[str, Parameter]] = {}
    groups: dict[str, type[Component]] = {}
    for cls in map(task_class, TASKS):
        for name, parameter in parameters(cls).items():
            tasks = tuple(task for task in TASKS if parameters(task_class(task)).get(name) == parameter)
            shared.setdefault(tasks, {})[name] = parameter
            if (parts := part_type(parameter.type)) and not parts[0].kind:
                groups[name] = parts[0]
    for tasks, fields in shared.items():
        yield "### " + ("every task" if len(tasks) == len(TASKS) else "task: " + ", ".join(tasks))
        yield _parameters(fields.values())
    for name, group in groups.items():
        yield from (f"### inside {name}", _text(description(group)), _parameters(parameters(group).values()))


def _parameters(fields: Iterable[Parameter]) -> str:
    return _table(PARAMETER_COLUMNS, (_row(describe_parameter(field)) for field in fields))


def _components(kind: str) -> str:
    rows = []
    for found in map(details, _built_in(kind)):
        rows.append([f"**{found['name']}**", "", "", "", _text(found["description"])])
        rows += [["", *_row(parameter)] for parameter in found["parameters"]]
    return _table((kind, "parameter", *PARAMETER_COLUMNS[1:]), rows)


def _row(described: dict[str, Any]) -> list[str]:
    name, default, takes, meaning = parameter_row(described)
    return [f"`{name}`", f"`{default}`" if default else "required", _text(takes), _text(meaning)]


def _text(text: str) -> str:
    """One line, in which nothing but code spans is markup."""
    return re.sub(r"`[^`]*`|[*<]", lambda m: m[0] if m[0][0] == "`" else f"\\{m[0]}", " ".join(text.split()))


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (columns, *rows)]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])
