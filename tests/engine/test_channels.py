from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import visword
from samples import stripes
from visword_plugins.kernels import Chi2, Intersection

SIFT = {
    "detector": "grid",
    "descriptor": "dense_sift",
    "vocabulary": {"name": "kmeans", "words": 6},
    "coder": "vq",
    "pooler": "avg",
}
PYRAMID = SIFT | {"pooler": "pyramid", "normalize": ["l1", {"name": "standardize", "center": False}]}


@dataclass(kw_only=True)
class Noise(visword.Descriptor):
    def describe(self, image, keypoints):
        return keypoints[:1], 100 * np.random.default_rng(image.sum()).random((1, 300))


def recipe(*channels, **settings):
    return visword.from_recipe({"channels": list(channels), "classifier": "svm", **settings})


def alone(channel, data):
    return visword.from_recipe({"task": "encoding", **channel}).fit_transform(data.paths, data.labels)


def test_vectors_are_joined_with_the_roots_of_their_weights(data):
    joined = recipe(SIFT, PYRAMID, weights=[4, 1]).fit_transform(data.paths, data.labels)
    np.testing.assert_allclose(joined, np.hstack([2 * alone(SIFT, data), alone(PYRAMID, data)]), rtol=1e-6)


def test_kernels_are_summed_also_after_loading(data, tmp_path):
    pipeline = recipe(SIFT | {"kernel": "chi2"}, PYRAMID, combine="kernels", kernel="intersection", weights=[3, 0.5])
    pipeline.fit(data.paths, data.labels).save(tmp_path / "m")
    loaded = visword.load(tmp_path / "m")
    vectors = loaded.transform(data.paths)
    expected = 3 * Chi2()(alone(SIFT, data)) + 0.5 * Intersection()(alone(PYRAMID, data))
    np.testing.assert_allclose(loaded.fitted_.classifier.gram(vectors, vectors), expected, rtol=1e-5)
    assert np.array_equal(loaded.decision_function(data.paths), pipeline.decision_function(data.paths))


@pytest.mark.parametrize("combine", ["vectors", "kernels"])
def test_learned_weights_silence_a_loud_useless_channel(plugin, data, combine):
    plugin(visword_descriptors={"noise": Noise})
    channels = ({"detector": "grid", "descriptor": "noise", "coder": "identity", "pooler": "avg"}, SIFT)
    assert visword.evaluate(recipe(*channels, combine=combine), data).mean_per_class_accuracy == 1
    assert visword.evaluate(recipe(*channels, combine=combine, weights=[1, 1]), data).mean_per_class_accuracy < 0.7


def test_channels_replace_the_chain_of_an_extended_recipe():
    assert len(visword.from_recipe({"extends": "spm", "channels": [SIFT, SIFT]}).channels) == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"coder": "vq"}, "coder: with channels"),
        ({"weights": [1]}, "weights: expected learn, or 2"),
        ({"combine": "kernels", "classifier": "linear_svm"}, "combine: this classifier uses no kernel"),
        ({"channels": [SIFT | {"kernel": "chi2"}]}, "channels.0.kernel: .*only with combine: kernels"),
        ({"channels": [SIFT, SIFT | {"normalize": "standardize"}], "kernel": "chi2"}, "kernel: .*negative"),
        ({"channels": [SIFT, {"detector": "grid"}]}, "channels.1.descriptor: missing"),
    ],
)
def test_channels_that_do_not_fit_are_refused(settings, message):
    with pytest.raises(visword.RecipeError, match=message):
        recipe(SIFT, SIFT, **settings)


@pytest.mark.parametrize("reduce", ["sum", "avg", "max"])
def test_tiles_pool_as_their_keypoints_would_together(reduce):
    image = stripes(1, 0, (150, 230))
    pooler = {"name": "pyramid", "grids": [1, 3], "reduce": reduce}
    model = visword.from_recipe({"task": "encoding", **SIFT, "pooler": pooler, "tile": 64}).fit([image])
    points, rows = model.features(image)
    fitted = model.fitted_
    expected = fitted.pooler.pool(fitted.coder.encode(rows, fitted.vocabulary), points)
    assert points.xy.max(axis=0).tolist() > [215, 135]
    np.testing.assert_allclose(model.transform([image])[0], expected.ravel(), rtol=1e-5)


def test_identical_vectors_are_refused(data):
    with pytest.raises(visword.DataError, match="same vector"):
        recipe(SIFT | {"vocabulary": {"name": "kmeans", "words": 1}, "pooler": "max"}).fit(data.paths, data.labels)


@pytest.mark.parametrize("tile", [None, 48])
def test_mirror_gives_an_image_and_its_mirror_image_one_vector(tile):
    image = stripes(1, 0)
    plain, mirrored = (
        alone(
            PYRAMID | {"tile": tile, "mirror": mirror, "normalize": []},
            SimpleNamespace(paths=[image, image[:, ::-1]], labels=None),
        )
        for mirror in (False, True)
    )
    assert not np.allclose(*plain)
    np.testing.assert_allclose(mirrored, [plain.mean(axis=0)] * 2, rtol=1e-6)
