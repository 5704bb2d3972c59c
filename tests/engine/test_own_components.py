import time
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import visword
from visword.registry import registry

MEANS = {"task": "encoding", "descriptor": "means", "coder": "identity", "pooler": "avg"}


@pytest.fixture(autouse=True)
def _forget_names():
    yield
    registry.cache_clear()


def define(factor):
    @visword.register("times")
    class Times(visword.Transform):
        def transform(self, X):
            return factor * X

    return Times


def encoder(**settings):
    return visword.from_recipe("spm", {"task": "encoding", "vocabulary.words": 4, "pooler": "avg", **settings})


def test_running_the_cell_again_replaces_the_class(data, tmp_path):
    define(2)
    first = encoder(normalize=["times"]).fit(data.paths)
    define(3)
    assert encoder(normalize=["times"]).fit_transform(data.paths)[0].sum() == pytest.approx(3)
    assert first.save(tmp_path / "m").transform(data.paths)[0].sum() == pytest.approx(2)
    registry.cache_clear()
    with pytest.raises(visword.ModelError, match=r'script or notebook.*register\("times"'):
        visword.load(tmp_path / "m")


def test_a_namesake_does_not_stand_in_for_a_missing_plugin(data, tmp_path, plugin):
    class Same(visword.Transform):
        def transform(self, X):
            return X

    first = plugin("visword-first", visword_transforms={"same": Same})
    encoder(normalize=["same"]).fit(data.paths).save(tmp_path / "m")
    visword.unregister_plugin(first)
    plugin("visword-second", visword_transforms={"same": Same})
    with pytest.raises(visword.ModelError, match=r"visword-first 1\.0, which is not installed"):
        visword.load(tmp_path / "m")


def test_a_plugin_for_another_api_is_named_and_the_rest_run(tmp_path, monkeypatch, cli):
    (tmp_path / "future.py").write_text("VISWORD_API = 99\n")
    (info := tmp_path / "visword_future-2.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: visword-future\nVersion: 2.0\n")
    (info / "entry_points.txt").write_text("[visword]\nfuture = future\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry.cache_clear()
    result = cli("recipes", "check", "spm")
    assert (result.status, "visword-future was made for version 99" in result.err) == (0, True)


def test_a_component_that_is_not_thread_safe_is_called_alone(data):
    calls = SimpleNamespace(now=0, most=0)

    class Fragile(visword.Transform):
        thread_safe = False

        def transform(self, X, keypoints=None):
            calls.now += 1
            time.sleep(0.002)
            calls.most, calls.now = max(calls.most, calls.now), calls.now - 1
            return X[: len(keypoints)]

    encoder().set_params(project=[Fragile()], jobs=4).fit_transform(data.paths)
    assert calls.most == 1


@pytest.mark.parametrize(
    "settings", [{}, {"mirror": True}, {"vocabulary": {"name": "kmeans", "words": 3}, "coder": "vq"}]
)
def test_a_descriptor_gets_batches_if_it_wants_them(settings, data, tmp_path):
    sizes = []

    @visword.register("means")
    @dataclass(kw_only=True)
    class Means(visword.Descriptor):
        needs_keypoints = False
        batch_size: int = 5

        def describe(self, image, keypoints):
            return visword.Features(visword.Keypoints.at([[0, 0]], keypoints.image_size), image[:1, :9] / 255)

        def describe_batch(self, images, keypoints):
            sizes.append(len(images))
            return super().describe_batch(images, keypoints)

    alone = visword.from_recipe(MEANS | settings, {"descriptor.batch_size": 1}).fit_transform(data.paths)
    assert not sizes
    model = visword.from_recipe(MEANS | settings, jobs=2).fit(data.paths)
    sizes.clear()
    assert np.array_equal(model.transform(data.paths), alone)
    assert sorted(sizes) == sorted([4, 5, 5, 5, 5] * (1 + ("mirror" in settings)))
    errors = [item.error is not None for item in model.encode([data.paths[0], tmp_path / "absent.png", data.paths[1]])]
    assert errors == [False, True, False]


@dataclass(kw_only=True)
class Nameless(visword.Coder):
    sharpness: float = 1.0

    def encode(self, X, vocabulary):
        return np.exp(-self.sharpness * vocabulary.transform(X))


def test_a_class_without_a_name_is_tuned_compared_and_reported(data, tmp_path):
    settings, grid = {"vocabulary.words": 4, "coder": Nameless()}, {"coder.sharpness": [2.0, 3.0]}
    tuning = visword.tune(visword.from_recipe("spm", settings), data, grid, splits=2)
    assert [each.pipeline.coder for each in tuning.candidates] == [Nameless(sharpness=2), Nameless(sharpness=3)]
    comparison = visword.compare("spm", data, grid=grid, overrides=settings, splits=2)
    assert [row.result.model.coder for row in comparison.rows] == [Nameless(sharpness=2), Nameless(sharpness=3)]
    visword.write_report(comparison, tmp_path / "report.html")
    assert "name: Nameless" in (tmp_path / "report.html").read_text(encoding="utf-8")
    for result in (tuning, comparison.best.result.model):
        with pytest.raises(visword.ViswordError, match=r'visword\.register\("nameless", Nameless\)'):
            result.save(tmp_path / "file")
    assert not (tmp_path / "file").exists()


def test_a_tuned_recipe_is_not_written_with_a_classifier_that_it_cannot_hold(data, tmp_path):
    from sklearn.linear_model import RidgeClassifier

    settings = {"vocabulary.words": 4, "classifier": RidgeClassifier()}
    tuning = visword.tune("spm", data, {"classifier.alpha": [1.0]}, overrides=settings, splits=2)
    with pytest.raises(visword.ViswordError, match="cannot hold scikit-learn's RidgeClassifier"):
        tuning.save(tmp_path / "tuned.yaml")


def test_a_parameter_that_copies_would_lose_is_refused():
    class Scale(visword.Transform):
        def __init__(self, factor=1):
            self.factor = factor

        def transform(self, X):
            return self.factor * X

    with pytest.raises(visword.RecipeError, match="Scale takes factor in an __init__ of its own"):
        encoder(normalize=[Scale(factor=5)])
    with pytest.raises(visword.testing.CheckFailed, match="Scale takes factor"):
        visword.testing.check(Scale)


def test_a_scikit_learn_classifier_is_compared_with_a_built_in(data, tmp_path):
    from sklearn.linear_model import RidgeClassifier

    grid = {"classifier": [RidgeClassifier(), "svm"]}
    comparison = visword.compare("spm", data, grid=grid, overrides={"vocabulary.words": 4}, splits=2)
    assert comparison.rows[0].model_bytes is None and comparison.rows[1].model_bytes > 0
    visword.write_report(comparison, tmp_path / "report.html")
    assert "RidgeClassifier()" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("columns", "value", "message"), [((), 1, "one column a class"), ((3,), np.nan, "NaN")])
def test_no_label_is_taken_from_broken_scores(columns, value, message, data):
    class Broken(visword.Classifier):
        def fit(self, X, y=None):
            self.classes_ = np.unique(y)
            return self

        def class_scores(self, X):
            return np.full((X.shape[0], *columns), value)

    pipeline = visword.from_recipe("spm", {"vocabulary.words": 4, "classifier": Broken()})
    with pytest.raises(visword.DataError, match=f"Broken gave scores.*{message}"):
        pipeline.fit(data.paths, data.labels)
    with pytest.raises(visword.DataError, match=f"Broken gave scores.*{message}"):
        visword.evaluate(pipeline, data, splits=2)


def test_saving_names_learned_state_that_the_model_loses(data, tmp_path):
    @visword.register("centre")
    class Centre(visword.Transform):
        def fit(self, X, y=None):
            self.mean = X.mean(axis=0)
            return self

        def transform(self, X):
            return X - self.mean

    model = encoder(project=["centre"]).fit(data.paths)
    with pytest.warns(visword.ViswordWarning, match=r"does not hold Centre\.mean.*name it mean_"):
        model.save(tmp_path / "m")
