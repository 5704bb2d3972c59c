"""The retrieval pipeline: learning from a collection, and describing images and parts of them."""

import pickle

import cv2
import numpy as np
import pytest
from PIL import Image

import visword
from visword import DataError, ImageError, Postings, RecipeError, ViswordWarning
from visword.pipelines import collection_sample
from visword.pipelines.lines import Line


def picture(seed):
    noise = np.random.default_rng(seed).integers(0, 256, (30, 40), np.uint8)
    return cv2.resize(noise, (200, 150), interpolation=cv2.INTER_CUBIC)


PICTURES = [picture(seed) for seed in range(10)]


@pytest.fixture(scope="module")
def fitted():
    return visword.from_recipe("retrieval").fit(PICTURES)


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{i}.png" for i in range(4)]
    for path, pixels in zip(paths, PICTURES, strict=False):
        Image.fromarray(pixels).save(path)
    return paths


def best(model, image, **options):
    signatures = [found.signatures[0] for found in model.describe_all(PICTURES)]
    scores = np.zeros(len(signatures), np.float32)
    query = model.describe(image, query=True, **options).signatures[0]
    model.fitted_.index.score(query, Postings.of(signatures), scores)
    return np.argmax(scores / [signature.norm for signature in signatures])


def same(a, b):
    pairs = zip(a.signatures, b.signatures, strict=True)
    return all(np.array_equal(x, y) for first, second in pairs for x, y in zip(first, second, strict=True))


@pytest.mark.parametrize("recipe", ["retrieval", "retrieval-tfidf", "retrieval-orb"])
def test_each_recipe_finds_a_turned_and_enlarged_copy_among_ten(recipe):
    model = visword.from_recipe(recipe).fit(PICTURES)
    assert [best(model, cv2.resize(np.rot90(PICTURES[i]), None, fx=1.3, fy=1.3)) for i in (2, 7)] == [2, 7]


def test_a_box_and_a_mirror_image_are_found(fitted):
    collage = np.hstack([PICTURES[3], PICTURES[5]])
    assert best(fitted, collage, box=(200, 0, 999, 150)) == 5
    assert best(fitted, collage[:, ::-1], box=(200, 0, 400, 150), mirrored=True) == 3


@pytest.mark.parametrize("mirrored", [False, True])
def test_keypoints_are_in_the_coordinates_of_the_original(mirrored):
    model = visword.from_recipe("retrieval", {"preprocess.0.max_side": 200}).fit(PICTURES[:2])
    large = cv2.resize(PICTURES[0], (800, 600), interpolation=cv2.INTER_CUBIC)
    query = model.describe(large[:, ::-1] if mirrored else large, box=(300, 100, 780, 500), mirrored=mirrored)
    match = model.fitted_.verifier.verify(query.features, model.describe(large).features)
    assert query.size == query.features.keypoints.image_size == (800, 600)
    middle = np.array([260 if mirrored else 540, 300, 1])
    moved = match.transform @ middle
    np.testing.assert_allclose(moved / moved[2], middle, atol=2)


@pytest.mark.parametrize("box", [(5, 5, 5, 90), (300, 0, 400, 90), (1, 2, 3), (0, 0, np.nan, 9), "all"])
def test_a_bad_box_is_refused(fitted, box):
    with pytest.raises(DataError, match="box"):
        fitted.describe(PICTURES[0], box=box)


def test_words_follow_the_collection_also_after_loading(fitted, tmp_path):
    loaded = visword.load(fitted.save(tmp_path / "model.vw") and tmp_path / "model.vw")
    assert loaded.vocabulary.words == fitted.vocabulary.words == "auto"
    assert loaded.fitted_.vocabulary.words == len(fitted.fitted_.vocabulary.words_)
    assert same(loaded.describe(PICTURES[0]), fitted.describe(PICTURES[0]))
    assert not loaded.outgrown(15)
    assert loaded.outgrown(100)
    assert loaded.fit(PICTURES[:1]).fitted_.vocabulary.words < fitted.fitted_.vocabulary.words
    assert loaded.describe(PICTURES[0]).signatures[0].norm > 0


def test_results_do_not_depend_on_the_jobs(fitted):
    alone = visword.from_recipe("retrieval", jobs=1).fit(PICTURES)
    assert all(map(same, alone.describe_all(PICTURES), fitted.describe_all(PICTURES)))


def test_a_new_index_extracts_each_image_once_unless_it_has_changed(files, monkeypatch):
    calls, extract = [], Line.extract
    monkeypatch.setattr(Line, "extract", lambda *args: calls.append(1) or extract(*args))
    model = visword.from_recipe("retrieval").fit(files)
    size = len(pickle.dumps(model))
    Image.fromarray(PICTURES[9]).save(files[0])
    found = list(model.describe_all(files))
    assert len(calls) == len(files) + 1
    assert all(map(same, found, map(model.describe, files)))
    assert len(pickle.dumps(model)) == size


def test_a_large_collection_is_sampled(files, monkeypatch):
    monkeypatch.setattr(collection_sample, "_CANDIDATES", 2)
    model = visword.from_recipe("retrieval").fit(files, skip_bad=True)
    assert model.fitted_.image_count_ == 4
    assert model.fitted_.index.idf_.min() == pytest.approx(np.log(3 / 2))  # a word in both of two images


def test_bad_and_blank_images(files):
    files[1].write_bytes(b"no image")
    with pytest.raises(DataError, match="skip_bad"):
        visword.from_recipe("retrieval").fit(files)
    with pytest.warns(ViswordWarning, match=r"1\.png"):
        model = visword.from_recipe("retrieval").fit(files, skip_bad=True)
    good, bad, *blanks = model.describe_all([*files[:2], np.zeros((1, 1), np.uint8), np.ones((3, 900, 3), np.float32)])
    assert good.has_features
    assert isinstance(bad, ImageError)
    assert [(blank.has_features, blank.signatures[0].norm) for blank in blanks] == [(False, 0)] * 2
    with pytest.raises(DataError, match="finds nothing"):
        model.fit([np.zeros((50, 50), np.uint8)])


def test_tiles_are_documents_and_a_query_is_whole():
    model = visword.from_recipe("retrieval-tfidf", {"tile": 100}).fit(PICTURES[:2])
    tiles, (whole,) = (model.describe(PICTURES[0], query=query).signatures for query in (False, True))
    assert len(tiles) == 6
    np.testing.assert_array_equal(np.unique(np.concatenate([tile.words for tile in tiles])), whole.words)


@pytest.mark.parametrize(
    ("recipe", "overrides", "message"),
    [
        ("retrieval", {"coder": "vlad"}, "signed"),
        ("retrieval", {"index": None}, "index"),
        ("retrieval", {"detector": None}, "detector"),
        ("retrieval-orb", {"vocabulary": "kmeans"}, "binary"),
        ("retrieval-orb", {"project": ["root"]}, "binary"),
        ("bow", {"vocabulary.words": "auto"}, "task: retrieval"),
    ],
)
def test_parts_that_do_not_fit_are_refused_at_once(recipe, overrides, message):
    with pytest.raises(RecipeError, match=message):
        visword.from_recipe(recipe, overrides)
