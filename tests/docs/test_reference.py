import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

import visword
from visword.contracts import KINDS
from visword.pipelines.base import Pipeline
from visword.pipelines.tasks import TASKS
from visword.recipes.parsing import parse
from visword.reference.page import COMMAND, reference_page
from visword.reference.schema import recipe_schema
from visword.registry import registry

RECIPES = {entry.name: Path(entry.target) for entry in registry().entries("recipe") if entry.package == "visword"}


@dataclass(kw_only=True)
class Mine(visword.Coder):
    """A coder of my own."""

    slack: float = visword.param(1.0, "How loose.", gt=0, le=2)

    def encode(self, X, vocabulary):
        return X


@pytest.fixture(scope="module")
def validator():
    return Draft7Validator(recipe_schema())


def read(text):
    return parse(text, "test")[0]


def test_the_reference_is_current(plugin):
    plugin(visword_coders={"mine": Mine})  # other packages do not change it
    page = Path(__file__).parents[2] / "docs" / "reference.md"
    if page.read_text("utf-8") != reference_page():
        pytest.fail(f"docs/reference.md is out of date. Run: {COMMAND}", pytrace=False)


def test_the_command_prints_a_valid_schema(cli):
    schema = json.loads(cli("recipes", "schema").out)
    Draft7Validator.check_schema(schema)
    assert schema["properties"]["task"]["enum"] == list(TASKS)
    assert set(KINDS) <= set(schema["definitions"])


@pytest.mark.parametrize("name", RECIPES)
def test_built_in_recipes_are_valid(name, validator):
    validator.validate(read(RECIPES[name].read_bytes()))
    validator.validate(visword.from_recipe(name).to_recipe())


@pytest.mark.parametrize(
    "text",
    [
        "{extends: spm, vocabulary: {words: 1e3}, pooler: {grids: [1, 3x1, [2, 3]]}}",
        "{extends: spm, coder: 'visword:soft', kernel: null, normalize: l2, read: {range: [0, 4095]}}",
        "{extends: spm, pooler: {name: regions, segmenter: {regions: 9}}, preprocess: null, read: null}",
        "{extends: ncut, segmenter: {over: {name: slic, regions: 50}}}",
        "{extends: spm, task: encoding}",
        "{extends: texture, weights: [1, 2, 0]}",
    ],
)
def test_the_schema_takes_what_the_engine_takes(text, validator):
    visword.from_recipe(read(text))
    validator.validate(read(text))


@pytest.mark.parametrize(
    "text",
    [
        "{extends: spm, vocabluary: kmeans}",
        "{extends: spm, vocabulary: kmaens}",
        "{extends: spm, vocabulary: {name: kmaens}}",
        "{extends: spm, vocabulary: {wrods: 10}}",
        "{extends: spm, vocabulary: {words: 0}}",
        "{extends: spm, vocabulary: {name: kmeans, words: 2.5}}",
        "{extends: spm, vocabulary: {name: kmeans, floor: 0.1}}",
        "{extends: spm, coder: kmeans}",
        "{extends: spm, coder: 'other:vq'}",
        "{extends: spm, classifier: {name: svm, C: 0}}",
        "{extends: spm, classifier: null}",
        "{extends: spm, detector: {sizes: [16, -1]}}",
        "{extends: spm, pooler: {name: pyramid, reduce: mean}}",
        "{extends: spm, pooler: {name: regions, segmenter: {name: slic, regoins: 9}}}",
        "{extends: spm, normalize: [l2, l3]}",
        "{extends: spm, normalize: [{exponent: 0.3}]}",
        "{extends: spm, read: {range: [0, 1, 2]}}",
        "{extends: spm, read: {pgae: 1}}",
        "{extends: spm, seed: -1}",
        "{extends: spm, task: clasification}",
        "{extends: texture, channels: [{detector: grid, descriptr: lbp}]}",
        "{extends: texture, channels: [{detector: {step: 4}}]}",
        "{task: segmentation}",
        "{task: segmentation, segmenter: {regions: 5}}",
        "{task: segmentation, segmenter: slic, coder: vq}",
        "{segmenter: slic}",
    ],
)
def test_the_schema_refuses_what_the_engine_refuses(text, validator):
    with pytest.raises(visword.RecipeError):
        visword.from_recipe(read(text))
    assert not validator.is_valid(read(text))


def test_a_new_task_enters_the_schema_and_the_reference(monkeypatch):
    @dataclass(kw_only=True)
    class Counting(Pipeline):
        task = "counting"

        detector: visword.Detector = visword.param(doc="What to count.")

    monkeypatch.setattr(visword, "Counting", Counting, raising=False)
    monkeypatch.setitem(TASKS, "counting", "visword:Counting")
    validator = Draft7Validator(recipe_schema())
    assert validator.is_valid({"task": "counting", "detector": "dog"})
    assert not validator.is_valid({"task": "counting", "detector": "vq"})
    assert "What to count." in reference_page()


def test_a_plugin_enters_the_schema_and_a_broken_one_is_named(plugin, cli):
    plugin(visword_coders={"mine": Mine, "vq": Mine, "broken": "no_such_module:Coder"})
    result = cli("recipes", "schema")
    assert result.status == 0 and "'broken' of tests" in result.err
    schema = json.loads(result.out)
    described = next(d for d in schema["definitions"].values() if d.get("description") == Mine.__doc__)
    slack = {"description": "How loose.", "default": 1.0, "type": "number", "exclusiveMinimum": 0, "maximum": 2}
    assert described["properties"]["slack"] == slack
    valid = {"mine": True, "tests:vq": True, "visword:vq": True, "vq": False, "broken": False}
    assert {n: Draft7Validator(schema).is_valid({"extends": "spm", "coder": n}) for n in valid} == valid
