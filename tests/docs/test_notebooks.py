"""Runs the notebooks' cells as Jupyter does, but in this process, which is quicker than a kernel."""

import ast
import json
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "examples" / "notebooks").glob("*.ipynb"))


def run_cell(source, name, namespace):
    """What the cell shows: each form of its last expression's value."""
    tree = ast.parse(source, name)
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) and not source.endswith(";") else None
    exec(compile(tree, name, "exec"), namespace)
    value = last and eval(compile(ast.Expression(last.value), name, "eval"), namespace)
    forms = [form for form in dir(type(value)) if form.startswith("_repr_") and form.endswith("_")]
    shown = {form: getattr(value, form)() for form in forms if form != "_repr_pretty_"}
    assert value is None or any(shown.values()), f"{name} shows only {value!r:.80}"
    return shown


@pytest.mark.filterwarnings("error::visword.ViswordWarning")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_notebook_runs_and_holds_no_outputs(path, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for number, cell in enumerate(json.loads(path.read_text("utf-8"))["cells"], 1):
        if cell["cell_type"] == "code":
            assert not cell["outputs"], "Clear the outputs before committing."
            run_cell("".join(cell["source"]), f"{path.name}, cell {number}", namespace)
            for figure in plt.get_fignums():
                plt.figure(figure).canvas.draw()
            plt.close("all")
