"""The built-in recipes. The first line of each file describes it."""

from pathlib import Path

from visword import hookimpl


@hookimpl
def visword_recipes() -> dict[str, Path]:
    return {path.stem: path for path in Path(__file__).parent.glob("*.yaml")}
