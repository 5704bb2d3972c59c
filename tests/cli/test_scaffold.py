"""Scaffolds work with no edit. Metadata on the path stands in for pip, which would need a network."""

import json
import os
import subprocess
import sys
import tomllib

import pytest

from visword.contracts import KINDS
from visword.registry import registry
from visword.scaffold import EXAMPLES
from visword.testing.targets import TRIALS

AWKWARD = ["my-own", "3d", "class", "null", "1e3", "Mixed_Case", "plugins", "spm", "no", "007"]


def install(folder):
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert not any("visword" in needed for needed in project["dependencies"])
    ((name, module),) = project["entry-points"]["visword"].items()
    (info := folder / "src" / f"{module}-0.1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0.1.0\n")
    (info / "entry_points.txt").write_text(f"[visword]\n{name} = {module}\n")
    return str(folder / "src")


def test_every_kind_with_a_built_in_has_a_template_and_a_trial():
    assert {kind for kind in KINDS if registry().entries(kind)} <= EXAMPLES.keys() & TRIALS.keys()


def test_every_scaffold_is_listed_and_passes_its_tests(cli, tmp_path):
    names = dict(zip(EXAMPLES, [*AWKWARD, *EXAMPLES], strict=False))
    for kind, name in names.items():
        assert cli("plugins", "new", tmp_path / f"visword-{name}", "--kind", kind).status == 0
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(install, tmp_path.iterdir()))}

    def run(*words):
        done = subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout

    listed = json.loads(run("visword", "plugins", "list", "--json"))
    assert set(names.items()) <= {(row["kind"], row["name"]) for row in listed}
    assert b"skipped" not in run("pytest", "-q", "--tb=short")


@pytest.mark.parametrize("name", ["mine", "visword-", "visword-a b", "visword-a.b", "visword-é", "visword-a-"])
def test_a_name_that_cannot_be_a_package_is_refused(cli, tmp_path, name):
    assert cli("plugins", "new", tmp_path / name, "--kind", "coder").status == 2
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten_and_a_clash_is_named(cli, tmp_path):
    folder = tmp_path / "visword-vq"
    assert "'coder'" in cli("plugins", "new", folder, "--kind", "codr").err
    assert "visword-vq:vq" in cli("plugins", "new", folder, "--kind", "coder").err
    (folder / "README.md").write_text("mine")
    assert "exists" in cli("plugins", "new", folder, "--kind", "pooler").err
    assert (folder / "README.md").read_text() == "mine"
