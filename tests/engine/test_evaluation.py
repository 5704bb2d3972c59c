import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import visword
from samples import write_dataset
from visword.evaluation.splits import Splitter
from visword.pipelines.images import join_groups

pytestmark = pytest.mark.filterwarnings("ignore::visword.ViswordWarning")


def evaluate(*data, words=12, **options):
    return visword.evaluate(visword.from_recipe("spm", {"vocabulary.words": words}), *data, **options)


@given(st.integers(0, 1000), st.booleans())
def test_splits_keep_groups_on_one_side(seed, mixed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(30), rng.integers(1, 6, 30))
    y = rng.integers(3, size=len(groups)) if mixed else groups % 3
    splitter = Splitter(y, groups, "abc", seed)
    folds, drawn = splitter.folds(5), splitter.random(6)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(y)))
    assert np.bincount(y[drawn.train]).tolist() == [6, 6, 6]
    for train, test in [*folds, drawn]:
        assert not set(groups[train]) & set(groups[test]) and set(y[train]) == set(y[test]) == {0, 1, 2}


def test_folds_are_stratified():
    y = np.repeat([0, 1], [50, 10])
    assert all(np.bincount(y[fold.test]).tolist() == [10, 2] for fold in Splitter(y, np.arange(60), "ab", 0).folds(5))


def test_groups_join_through_identical_files():
    assert join_groups(list("uvvwwx"), list("aabbcd")).tolist() == [0, 0, 0, 0, 0, 1]


def test_scores_agree_with_scikit_learn(folder):
    data = visword.read_dataset(folder).subset(range(3, 24))
    result = evaluate(data, words=1)
    true, found = result.truth[result.tests.test], result.tests.predicted
    assert len(result.trials) == 5 and result.overall_accuracy == metrics.accuracy_score(true, found) < 1
    assert result.mean_per_class_accuracy == pytest.approx(metrics.balanced_accuracy_score(true, found))
    np.testing.assert_allclose(
        result.precision, metrics.precision_score(true, found, average=None, zero_division=np.nan)
    )
    assert result.interval[0] < result.mean_per_class_accuracy < result.interval[1]
    assert result.unit == "21 images, each taken as independent" and result.chance == 1 / 3


def test_splits_depend_on_the_data_and_seed_alone(folder):
    a, b = (evaluate(folder, words=words, train_per_class=3, test_per_class=2, splits=2) for words in (2, 5))
    assert np.array_equal(a.tests.train, b.tests.train) and np.array_equal(a.tests.test, b.tests.test)
    assert [(len(t.train), len(t.test)) for t in a.trials] == [(9, 6)] * 2


def test_nothing_is_learned_from_test_images(folder, data):
    result = evaluate(folder, train_per_class=4, splits=1)
    alone = data.subset(result.trials[0].train)
    expected = result.model.checked().fit(alone.paths, alone.labels).decision_function(data.paths)
    assert np.array_equal(result.model.decision_function(data.paths), expected)


def test_a_given_split_drops_training_copies_of_test_images(tmp_path):
    write_dataset(tmp_path / "train", count=4), write_dataset(tmp_path / "test", count=2, seed=1)
    shutil.copy(tmp_path / "test/down/ba.png", tmp_path / "train/down/copy.png")
    for data in ([tmp_path], [tmp_path / "train", tmp_path / "test"]):
        result = evaluate(*data)
        assert [(len(t.train), len(t.test)) for t in result.trials] == [(12, 6)] and result.identical_files == 1
    assert len(evaluate(tmp_path, train_per_class=5, splits=1).trials[0].train) == 15


def test_specimen_names_are_offered_as_groups_and_widen_the_interval(tmp_path):
    write_dataset(tmp_path, name=lambda c, i: f"S{c}{i // 4}_f0{i}")
    loose = evaluate(tmp_path)
    grouped = evaluate(visword.read_dataset(tmp_path, group=loose.notes[-1].split('"')[1]))
    assert grouped.unit == "24 images in 6 groups" and grouped.interval[0] < loose.interval[0] < 1


def test_a_model_scored_on_what_it_saw_says_so(data):
    groups = [f"g{i // 2}" for i in range(24)]
    model = visword.from_recipe("spm", {"vocabulary.words": 4}).fit(data.paths[::4], data.labels[::4], groups[::4])
    notes = " ".join(visword.evaluate(model, visword.Dataset(data.paths, data.labels, groups, None, [])).notes)
    assert "6 of these 24 images" in notes and "6 of these 12 groups" in notes


def test_what_cannot_be_split_names_the_class(data):
    with pytest.raises(visword.DataError, match="'slanted' has one image"):
        evaluate(data.subset(range(17)))
    with pytest.raises(visword.DataError, match="'across' has 8 images"):
        evaluate(data, train_per_class=8)


def test_spm_on_scene15(real_data):
    assert evaluate(real_data / "scene15", words=200).mean_per_class_accuracy > 0.8
