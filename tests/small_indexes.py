"""Small collections, and what an index of them holds."""

import numpy as np
from PIL import Image, ImageDraw

import visword

#: Spelled out, so that a change to the shipped recipes changes no test.
RECIPE = {
    "task": "retrieval",
    "detector": {"name": "dog", "contrast": 0.01, "max_keypoints": 60},
    "descriptor": "sift",
    "project": ["root"],
    "vocabulary": {"name": "tree", "words": "auto"},
    "coder": "vq",
    "index": "asmk",
    "verifier": "ransac",
}


def pipeline(**settings):
    return visword.from_recipe(RECIPE | settings, jobs=1)


def shapes(number):
    """A grey picture of triangles that has nothing in common with those of other numbers."""
    rng, picture = np.random.default_rng(number), Image.new("L", (96, 80), 128)
    for _ in range(50):
        corners = rng.integers(0, 96, 2) + rng.integers(-14, 15, (3, 2))
        ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), int(rng.integers(256)))
    return picture


def write_shapes(folder, numbers):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        shapes(number).save(folder / f"{number}.png")
    return folder


def answers(index):
    """Everything that can be read: each record's contents, and the ranking that its own signatures give."""
    with index.snapshot() as view:
        names = {record.id: (record.path, record.page) for record in view.records()}
        assert len(set(names.values())) == len(names) == len(view)
        return {
            name: (
                view.record(id).digest,
                view.thumbnail(id),
                view.features(id).descriptors.tobytes(),
                [(names[other], score) for other, score in view.rank(view.signatures(id), None)],
            )
            for id, name in names.items()
        }
