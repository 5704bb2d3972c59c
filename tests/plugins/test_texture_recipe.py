"""The texture recipe, trained at one angle and exposure, and tested at others."""

import cv2
import numpy as np

import visword

KINDS = ("stripes-2.5", "stripes-3", "stripes-5", "weave-3", "dots-2", "dots-4", "holes-2")


def slide(kind, angle, white, rng):
    name, size = kind.split("-")
    y, x = np.indices((150, 170)) + rng.uniform(0, 9)
    if name in ("dots", "holes"):
        centres = np.float32(rng.random(x.shape) < 0.1 / float(size) ** 2)
        detail = cv2.GaussianBlur(centres if name == "dots" else -centres, (0, 0), float(size) / 2.355)
    else:
        angles = (angle, angle + np.pi / 2)[: 1 + (name == "weave")]
        detail = sum(np.sin(2 * np.pi / float(size) * (x * np.cos(a) + y * np.sin(a))) for a in angles)
    detail = (detail - detail.mean()) / detail.std() + rng.normal(0, rng.uniform(0.2, 0.4), x.shape)
    return (white * (0.5 + 0.04 * detail).clip(0, 1) * (1 - rng.uniform(0, 0.003) * x)).astype(np.uint16)


def test_fine_detail_is_told_apart_at_any_angle_in_dim_images():
    rng, labels = np.random.default_rng(0), list(KINDS) * 10
    model = visword.from_recipe("texture").fit([slide(kind, 0, 60_000, rng) for kind in labels], labels)
    assert list(model.predict([slide(kind, rng.uniform(0, 7), 400, rng) for kind in labels])) == labels


def test_colour_counts_where_there_is_some():
    rng, tints = np.random.default_rng(0), np.array([(1, 0.7, 0.9), (0.7, 0.8, 1)])
    labels = [0, 1] * 8
    whites = rng.uniform(500, 60_000, len(labels))
    images = [np.uint16(slide("dots-2", 0, w, rng)[..., None] * tints[c]) for c, w in zip(labels, whites, strict=True)]
    assert list(visword.from_recipe("texture").fit(images[:8], labels[:8]).predict(images[8:])) == labels[8:]
