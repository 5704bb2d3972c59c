"""The pipeline that a command's arguments name."""

import os
import zipfile
from argparse import Namespace
from typing import Any

from visword.errors import ViswordError
from visword.pipelines.tasks import from_recipe, load
from visword.recipes.documents import parse_overrides
from visword.registry import registry


def is_model(name: str) -> bool:
    if registry().matches("recipe", name):
        return False
    return name.endswith(".vw") or (os.path.isfile(name) and zipfile.is_zipfile(name))


def overrides(args: Namespace) -> dict[str, Any]:
    return parse_overrides(args.set) | ({} if args.seed is None else {"seed": args.seed})


def open_recipe(name: str, args: Namespace) -> Any:
    if is_model(name):
        raise ViswordError(f"Expected a recipe, but {name} is a model. To get its recipe: visword recipes show {name}")
    return from_recipe(name, overrides(args), jobs=getattr(args, "jobs", None))


def open_model(name: str, args: Namespace) -> Any:
    if not os.path.isfile(name) and registry().matches("recipe", name):
        if from_recipe(name).task == "segmentation":
            raise ViswordError(f"{name} is a segmentation recipe. Use: visword segment {name} IMAGES -o DIR")
        raise ViswordError(f"Expected a model, but {name} is a recipe. First run: visword train {name} DATA -o MODEL")
    model = load(name, parse_overrides(args.set), jobs=getattr(args, "jobs", None))
    if args.seed is not None:
        model.seed = args.seed  # it draws the test images; the fitted stages keep theirs
    return model


def open_either(name: str, args: Namespace) -> Any:
    return (open_model if is_model(name) else open_recipe)(name, args)
