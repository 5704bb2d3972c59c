import csv
import json
from collections import Counter

import numpy as np
import pytest
import tifffile
from PIL import Image

import visword
from samples import SMALL, stripes, write_dataset
from visword.evaluation.grid import candidates
from visword_plugins.descriptors import DenseSIFT
from visword_plugins.kernels import Intersection
from visword_plugins.vocabularies import KMeans

BASE = {"extends": "spm", "preprocess": [], "vocabulary": {"words": 4}}


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    """Classes that overlap, so that settings score differently."""
    root, rng = tmp_path_factory.mktemp("hard"), np.random.default_rng(0)
    for c in range(3):
        (root / str(c)).mkdir()
        for i in range(10):
            Image.fromarray(stripes(c * 0.5 + rng.normal(0, 0.25), [c, i])).save(root / str(c) / f"{chr(97 + i)}.png")
    return root


def test_tuning_gives_the_scores_of_separate_evaluations(hard):
    grid = {
        "vocabulary.words": [3, 5],
        "normalize": [[], ["tfidf", "l2"]],
        "kernel": ["rbf", "chi2"],
        "classifier.C": [0.1, 100],
    }
    tuning = visword.tune(BASE, hard, grid)
    separate = [visword.evaluate(c.pipeline, hard).mean_per_class_accuracy for c in tuning.candidates]
    np.testing.assert_allclose(tuning.scores, separate)
    assert len(separate) == 16 and len(set(separate)) > 3 and tuning.winner is tuning.candidates[np.argmax(separate)]


def test_untouched_stages_are_computed_once(hard, monkeypatch):
    calls = Counter()
    monkeypatch.setattr("visword.pipelines.images.Store.BUDGET", 0)

    def count(cls, name):
        def counted(*args, method=getattr(cls, name)):  # noqa: B008
            calls[name] += 1
            return method(*args)

        monkeypatch.setattr(cls, name, counted)

    count(DenseSIFT, "describe"), count(KMeans, "fit"), count(Intersection, "gram")
    visword.tune(BASE, hard, {"classifier.C": [1]}, jobs=1)
    once = calls.copy()
    calls.clear()
    visword.tune(
        BASE, hard, {"vocabulary.words": [3, 4], "pooler": ["avg", "pyramid"], "classifier.C": [1, 5, 25]}, jobs=1
    )
    assert calls == {"describe": once["describe"], "fit": 2 * once["fit"], "gram": 4 * once["gram"]}


def test_a_parameter_applies_only_where_the_component_has_it():
    labels = [c.label for c in candidates("spm", {"kernel.gamma": [1, 2], "kernel": ["linear", "rbf"]})]
    assert labels == ["kernel=linear", "kernel.gamma=1 kernel=rbf", "kernel.gamma=2 kernel=rbf"]
    assert len(candidates("spm", {"recipe": ["spm", "pmk"], "vocabulary.words": [4, 8]})) == 3
    with pytest.warns(visword.ViswordWarning, match="Left out.*negative"):
        assert len(candidates("spm", {"normalize": [[], ["standardize"]], "kernel": ["chi2", "rbf"]})) == 3


@pytest.mark.parametrize(
    "grid", [{"kernel.gama": [1], "kernel": ["rbf"]}, {"kernel": ["rbf", "chi"]}, {"classifier.C": [1, -1]}]
)
def test_a_value_that_works_nowhere_is_an_error(grid):
    with pytest.raises(visword.RecipeError):
        candidates("spm", grid)


def test_nested_tuning_sees_the_training_side_alone(hard):
    grid, data = {"vocabulary.words": [2, 3, 8], "classifier.C": [0.1, 100]}, visword.read_dataset(hard)
    result = visword.evaluate(visword.from_recipe(BASE), data, tune=grid, splits=3)
    assert result.chosen == [visword.tune(BASE, data.subset(t.train), grid).winner.values for t in result.trials]


def test_a_tuned_recipe_says_when_it_meets_its_own_data(cli, folder, tmp_path):
    tuned = tmp_path / "tuned.yaml"
    for _ in range(2):
        assert (
            cli("tune", "spm", folder, *SMALL, "--grid", "kernel=chi2,rbf", "classifier.C=1,10", "-o", tuned).status
            == 0
        )
    assert visword.from_recipe(tuned).vocabulary.words == 12
    assert "tuned on about 100 %" in cli("evaluate", tuned, folder).out
    assert "tuned on" not in cli("evaluate", tuned, write_dataset(tmp_path / "other", count=3, seed=5)).out


def test_a_grid_is_compared_on_the_same_splits(cli, hard, tmp_path):
    files = [tmp_path / name for name in ("r.html", "s.csv", "p.csv")]
    options = ["--report", files[0], "--splits-csv", files[1], "--results-csv", files[2]]
    command = [
        "evaluate",
        "spm",
        hard,
        "--set",
        "normalize=[l2]",
        "--grid",
        "recipe=bow-knn",
        "--grid",
        "vocabulary.words=2,9",
        *options,
    ]
    rows = json.loads(cli(*command, "--json").out)["rows"]
    assert [row["settings"]["vocabulary.words"] for row in rows] == [2, 9, 2, 9]
    assert rows[2]["settings"]["classifier"]["name"] == "knn" and rows[1]["model_bytes"] > rows[0]["model_bytes"]
    for row in rows:
        assert row["difference"] == pytest.approx(row["mean_per_class_accuracy"] - rows[0]["mean_per_class_accuracy"])
        assert row["difference_interval"][0] <= row["difference"] <= row["difference_interval"][1]
    splits, results = (list(csv.DictReader(file.read_text().splitlines())) for file in files[1:])
    tested = {(row["split"], row["path"]) for row in splits if row["part"] == "test"}
    assert len(splits) == 150 and len(results) == 120 and {(row["split"], row["path"]) for row in results} == tested
    assert "against row 1" in files[0].read_text("utf-8") and "against row 1" in cli(*command).out


def test_each_channel_of_a_grid_gets_its_own_range(tmp_path):
    for c, i in np.ndindex(2, 2):
        (tmp_path / str(c)).mkdir(exist_ok=True)
        planes = stripes(c, [c, i]) * np.array([250, 15], np.uint16)[:, None, None] + 1
        tifffile.imwrite(tmp_path / str(c) / f"{i}.tif", planes, imagej=True, metadata={"axes": "CYX"})
    rows = visword.compare(BASE, tmp_path, grid={"read.channels": [[0], [1]]}).rows
    assert [row.result.model.fitted_.range_[1] for row in rows] == [65535, 4095]


def test_a_second_tuning_remembers_the_first(hard, folder):
    twice = visword.tune(visword.tune(BASE, hard, {"classifier.C": [1]}).best, folder, {"seed": [0]}).best
    assert "tuned on" in visword.evaluate(twice, hard).notes[-1]


def test_nested_tuning_says_what_it_needs(data):
    with pytest.raises(visword.DataError, match=r"Tuning needs.*'slanted'"):
        visword.evaluate(visword.from_recipe(BASE), data.subset(range(18)), tune={"classifier.C": [1, 2]})


def test_a_comparison_with_a_scikit_learn_classifier_is_plain_data(data):
    from sklearn.linear_model import LogisticRegression

    grid = {"classifier": [LogisticRegression(), "svm"]}
    result = visword.compare("spm", data, grid=grid, overrides={"vocabulary.words": 8}, splits=2)
    assert "LogisticRegression" in json.dumps(result.to_dict()["rows"][0]["settings"])
