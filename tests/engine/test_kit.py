"""Every built-in passes the kit, and a component with one fault fails the one check that is meant for it."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

import visword
from visword import Classifier, Coder, Descriptor, Detector, Features, Keypoints, Preprocessor, Traits, Transform
from visword.testing import CheckFailed, check, checks


@pytest.mark.parametrize("built_in", checks("visword"), ids=str)
def test_built_ins(built_in):
    built_in()


def made(base, **members):
    return dataclass(kw_only=True)(type("Mine", (base,), {"__module__": __name__, **members}))


def setting(name, annotation, default):
    return {"__annotations__": {name: annotation}, name: default}


def learning(name, value):
    def fit(self, X, y=None):
        setattr(self, name, value(X))
        return self

    return fit


def in_place(self, image):
    image[0] = 0
    return image


def through_self(self, image):
    self.held = image
    return self.held.copy()


def into_a_buffer(self, image):
    buffer = vars(self).setdefault("buffers", {}).setdefault((image.shape, image.dtype), image.copy())
    buffer[:] = image
    return buffer


def ones(self, image, keypoints):
    return Features(keypoints, np.ones((len(keypoints), 2), np.float32) * image.mean())


def backwards(self, images, keypoints):
    return [self.describe(*pair) for pair in zip(images[::-1], keypoints, strict=True)]


def nearest_mean(scores):
    def fit(self, X, y=None):
        self.classes_ = np.unique(y)
        self.means_ = np.stack([X[y == c].mean(axis=0) for c in self.classes_])
        return self

    return made(Classifier, fit=fit, class_scores=lambda s, X: scores(X @ s.means_.T - (s.means_**2).sum(1) / 2))


BROKEN = [
    ("construction", "lacks the method encode", made(Coder)),
    ("construction", "≥ 1", made(Preprocessor, apply=lambda s, x: x, **setting("n", int, visword.param(0, ge=1)))),
    ("shapes", "float64", made(Preprocessor, apply=lambda s, x: x / 255)),
    ("shapes", "(width, height)", made(Detector, detect=lambda s, x: Keypoints.at([], x.shape[:2]))),
    ("shapes", "one code for each", made(Coder, encode=lambda s, X, v: v.words_ @ X.T)),
    ("shapes", "symmetric", made(visword.Kernel, gram=lambda s, A, B: A @ (B**2).T)),
    ("shapes", "integer", made(visword.Segmenter, segment=lambda s, x: np.zeros(x.shape[:2]))),
    ("shapes", "words_", made(visword.Vocabulary, fit=learning("centres_", lambda X: X[:3]))),
    ("shapes", "return self", made(Transform, fit=lambda s, X, y=None: None, transform=lambda s, X: X)),
    ("shapes", "negate", nearest_mean(np.negative)),
    ("shapes", "two classes", nearest_mean(lambda scores: scores if scores.shape[1] > 2 else scores[:, 1])),
    ("parameters", "fast=True", made(Preprocessor, apply=lambda s, x: (x,)[s.fast], **setting("fast", bool, False))),
    (
        "parameters",
        "changes a parameter",
        made(Transform, fit=learning("n", lambda X: 2), transform=lambda s, X: X, **setting("n", int, 1)),
    ),
    ("empty", "no rows", made(visword.Pooler, pool=lambda s, codes, k: codes.to_dense().max(axis=0))),
    ("empty", "NaN", made(Coder, encode=lambda s, X, v: X / np.linalg.norm(X, axis=1, keepdims=True))),
    ("traits", "negative values", made(Coder, encode=lambda s, X, v: np.sqrt(X))),
    ("traits", "sparse rows", made(visword.Kernel, gram=lambda s, A, B: A @ B.T)),
    ("traits", "promises", made(Descriptor, describe=ones, check=lambda s, given: Traits(width=3))),
    ("inputs", "a copy", made(Preprocessor, apply=in_place)),
    ("inputs", "a copy", made(Coder, encode=lambda s, X, v: X @ np.negative(v.words_, out=v.words_).T)),
    ("determinism", "seed", made(Transform, transform=lambda s, X: X * np.random.default_rng().random())),
    ("determinism", "buffer", made(Preprocessor, apply=into_a_buffer)),
    ("threads", "thread_safe = False", made(Preprocessor, apply=through_self)),
    ("batches", "alone", made(Descriptor, describe=ones, describe_batch=backwards, batch_size=2)),
    ("batches", "alone", made(Transform, transform=lambda s, X: X * X.shape[0])),
    ("saving", "underscore", made(Transform, fit=learning("top", lambda X: 2), transform=lambda s, X: X * s.top)),
    ("saving", "cannot store", made(Transform, fit=learning("f_", lambda X: abs), transform=lambda s, X: s.f_(X))),
]


def failures(target):
    return {each.name: each.outcome.message for each in checks(target) if each.outcome.status == "failed"}


@pytest.mark.parametrize(("name", "words", "cls"), BROKEN, ids=[f"{name}-{words}" for name, words, _ in BROKEN])
def test_one_fault_fails_one_check(name, words, cls):
    found = failures(cls)
    assert list(found) == [name], found
    assert words in found[name]


def test_a_race_shows_every_time_and_saying_so_cures_it():
    for _ in range(20):
        with pytest.raises(CheckFailed, match="threads"):
            check(made(Preprocessor, apply=through_self))
    assert {c.outcome.status for c in checks(made(Preprocessor, apply=through_self, thread_safe=False))} == {"passed"}


def test_the_command_names_faults_in_components_and_recipes(cli, plugin, tmp_path):
    (recipe := tmp_path / "r.yaml").write_text("# Wrong.\nextends: spm\ncoder: nothing\n")
    offers = {"bad": made(Preprocessor, apply=in_place), "lost": "nowhere:Lost"}
    plugin("visword-bad", visword_preprocessors=offers, visword_recipes={"r": recipe})
    result = cli("plugins", "check", "visword_bad", "--json")
    failed = [(c["name"], c["check"]) for c in json.loads(result.out)["checks"] if c["status"] == "failed"]
    assert (result.status, failed) == (1, [("bad", "inputs"), ("lost", "construction"), ("r", "recipe")])
    assert "Work on a copy" in cli("plugins", "check", "visword-bad").out
    assert cli("plugins", "check", "visword-absent").status == 2
