"""`visword plugins` and `visword recipes`."""

import inspect
from argparse import Namespace
from dataclasses import MISSING
from pathlib import Path
from typing import Any

from visword.cli.opening import open_either, open_recipe
from visword.cli.terminal import show, show_json, show_table
from visword.components import parameters
from visword.contracts import KINDS
from visword.errors import RecipeError, suggest, warn
from visword.recipes.building import to_data
from visword.recipes.parsing import dump, dump_value
from visword.recipes.values import expectation
from visword.registry import Entry, registry


def list_plugins(args: Namespace) -> None:
    rows = []
    for entry in _entries(args.kind):
        try:
            summary = _description(entry.load()).partition("\n")[0]
        except RecipeError as error:
            warn(str(error))
            summary = "(cannot be loaded)"
        rows.append(_identity(entry) | {"summary": summary})
    _show_rows(rows, ("kind", "name", "package", "summary"), args)


def show_plugin(args: Namespace) -> None:
    offered = _entries(args.kind)
    entries = [entry for entry in offered if entry in registry().matches(entry.kind, args.name)]
    if not entries:
        raise RecipeError(f"unknown component '{args.name}'. {suggest(args.name, {e.name for e in offered})}")
    found = [_details(entry) for entry in entries]
    if args.json:
        show_json(found[0] if len(found) == 1 else found)
        return
    for details in found:
        show("{name}: a {kind} from {package} {version}\n\n{description}\n".format(**details))
        if rows := details["parameters"]:
            columns = ("name", "default", "takes", "description")
            show_table(
                columns,
                (
                    [
                        p["name"],
                        dump_value(p["default"]) if "default" in p else "",
                        p["takes"],
                        p["description"],
                    ]
                    for p in rows
                ),
            )


def list_recipes(args: Namespace) -> None:
    rows = []
    for entry in registry().entries("recipe"):
        try:
            first = Path(entry.target).read_text("utf-8-sig", errors="replace").partition("\n")[0]
        except OSError as error:
            warn(f"{entry} cannot be read: {error.strerror}.")
            continue
        rows.append(_identity(entry) | {"summary": first[1:].strip() if first.startswith("#") else ""})
    _show_rows(rows, ("name", "package", "summary"), args)


def show_recipe(args: Namespace) -> None:
    recipe = open_either(args.recipe, args).to_recipe()
    if args.json:
        show_json(recipe)
    else:
        show(dump(recipe).rstrip())


def check_recipe(args: Namespace) -> None:
    task = open_recipe(args.recipe, args).task
    if args.json:
        show_json({"recipe": args.recipe, "task": task, "valid": True})
    else:
        show(f"{args.recipe} is a valid {task} recipe.")


def _entries(kind: str | None) -> list[Entry]:
    if kind is not None and kind not in KINDS:
        raise RecipeError(f"unknown kind '{kind}'. {suggest(kind, KINDS)}")
    return [entry for each in ([kind] if kind else KINDS) for entry in registry().entries(each)]


def _identity(entry: Entry) -> dict[str, Any]:
    return {"kind": entry.kind, "name": entry.name, "package": entry.package, "version": entry.version}


def _description(cls: type) -> str:
    text = inspect.cleandoc(cls.__doc__ or "")
    return "" if text.startswith(f"{cls.__name__}(") else text  # a dataclass makes up its signature


def _details(entry: Entry) -> dict[str, Any]:
    cls = entry.load()
    described = [
        {"name": p.name, "takes": expectation(p), "description": p.doc}
        | ({} if p.default is MISSING else {"default": to_data(p.default)})
        for p in parameters(cls).values()
    ]
    return _identity(entry) | {"description": _description(cls), "parameters": described}


def _show_rows(rows: list[dict[str, Any]], columns: tuple[str, ...], args: Namespace) -> None:
    if args.json:
        show_json(rows)
    else:
        show_table(columns, ([row[column] for column in columns] for row in rows))
