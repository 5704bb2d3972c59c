import numpy as np
import pytest

import visword

OWN = {"descriptor": None, "vocabulary.words": 12}
BAG = OWN | {"pooler": "avg"}


@pytest.fixture(scope="module")
def on_images(data):
    return visword.from_recipe("spm", {"vocabulary.words": 12, "preprocess": []}).fit(data.paths, data.labels)


@pytest.fixture(scope="module")
def features(on_images, data):
    return [on_images.features(path) for path in data.paths]


def test_descriptors_give_what_their_images_give(on_images, features, data):
    model = visword.from_recipe("spm", OWN).fit(features, data.labels)
    assert np.array_equal(model.transform(features), on_images.transform(data.paths))


def test_files_go_through_the_commands(features, data, cli, tmp_path):
    for i, ((keypoints, rows), label) in enumerate(zip(features, data.labels, strict=True)):
        (tmp_path / "sets" / label).mkdir(parents=True, exist_ok=True)
        np.savez(tmp_path / "sets" / label / f"{'x' * (i + 1)}.npz", descriptors=rows.astype(float), xy=keypoints.xy)
    sets, model = tmp_path / "sets", tmp_path / "m.vw"
    options = ("--set", "descriptor=null", "--set", "vocabulary.words=12")
    assert "descriptor=null" in cli("train", "spm", sets, "-o", model).err
    assert cli("train", "spm", sets, "-o", model, *options).status == 0
    assert [line.split(",")[1] for line in cli("predict", model, sets).out.splitlines()[1:]] == data.labels
    assert "100.0" in cli("evaluate", "spm", sets, "--report", tmp_path / "r.html", *options).out
    assert ".npz" in cli("predict", model, data.paths[0]).err


def test_bare_arrays_serve_where_positions_do_not_matter(features, data):
    arrays = [rows for _, rows in features]
    with pytest.raises(visword.DataError, match="these descriptors have none"):
        visword.from_recipe("spm", OWN).fit(arrays, data.labels)
    model = visword.from_recipe("spm", BAG).fit(arrays, data.labels)
    assert model.predict(arrays).tolist() == data.labels
    with pytest.warns(visword.ViswordWarning, match="No features"):
        assert model.predict([None, np.empty((0, 128))]).tolist() == ["", ""]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.ones((5, 64)), "64 values, and those of training 128"),
        (np.full((5, 128), np.nan), "NaN"),
        (np.ones((5, 128, 3)), "one row of numbers"),
        ({"rows": np.ones((5, 128)), "more": 1}, "named descriptors"),
        ({"descriptors": np.ones((5, 128)), "xy": np.ones((2, 5))}, r"shape \(5, 2\)"),
        ({"descriptors": np.ones((1, 128)), "xy": [[30, 5]], "image_size": (10, 40)}, "width and height"),
    ],
)
def test_a_bad_set_is_named_with_its_cause(given, cause, features, data):
    model = visword.from_recipe("spm", BAG).fit(features, data.labels)
    with pytest.raises(visword.ImageError, match=cause):
        model.predict([given])


def test_training_sets_have_one_width():
    with pytest.raises(visword.DataError, match="widths differ"):
        visword.from_recipe("spm", BAG).fit([np.ones((50, 8)), np.ones((50, 9))], [0, 1])


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", descriptors=np.array([{}], object))
    with pytest.raises(visword.DataError, match="pickle"):
        visword.from_recipe("spm", BAG).fit([tmp_path / "a.npz"] * 2, [0, 1])


def test_packed_bits_are_never_taken_for_numbers():
    bits = list(np.random.default_rng(0).integers(256, size=(4, 60, 32), dtype=np.uint8))
    with pytest.raises(visword.DataError, match="kmajority"):
        visword.from_recipe("spm", BAG).fit(bits, [0, 1, 0, 1])
    for settings, dtype in (({"vocabulary.name": "kmajority"}, np.uint8), ({"read.binary": False}, np.float32)):
        assert (
            visword.from_recipe("spm", BAG | settings).fit(bits, [0, 1, 0, 1]).fitted_.vocabulary.words_.dtype == dtype
        )
