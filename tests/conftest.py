import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import visword
from samples import write_dataset
from visword.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("VISWORD_DATA", "no-data"))
    if not (folder / "scene15").is_dir():
        pytest.skip("VISWORD_DATA does not hold the public data sets")
    return folder


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Three classes of eight striped images. Do not change it."""
    return write_dataset(tmp_path_factory.mktemp("stripes"))


@pytest.fixture(scope="session")
def data(folder):
    return visword.read_dataset(folder)


@pytest.fixture(scope="session")
def model(data):
    return visword.from_recipe("spm", {"vocabulary.words": 12}).fit(data.paths, data.labels)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.vw"
    model.save(path)
    return path


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""

    def run(*words):
        status = main([str(word) for word in words])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return run


@pytest.fixture
def plugin():
    """Registers hooks for one test: plugin(visword_coders={"mine": Mine})."""
    registered = []

    def register(package="tests", **offers):
        def hook(value):
            return visword.hookimpl(value if callable(value) else lambda: value)

        registered.append(type("Plugin", (), {name: staticmethod(hook(value)) for name, value in offers.items()}))
        visword.register_plugin(registered[-1], package, "1.0")
        return registered[-1]

    yield register
    for each in registered:
        visword.unregister_plugin(each)
