"""The measures of cut-outs, mattes, clips and classes, against their formulas."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import visword


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_cutout(rng):
    found, true = rng.integers(0, 2, (20, 30)), rng.choice([0, 128, 255], (20, 30))
    inside = [(y, x) for y in range(3, 15) for x in range(5, 22) if true[y, x] != 128]
    mine, theirs = (found == 1) & (true != 128), true == 255
    expected = {
        "error": np.mean([mine[at] != theirs[at] for at in inside]),
        "iou": (mine & theirs).sum() / (mine | theirs).sum(),
    }
    for form in (found, found * 255, 2 - found):
        assert visword.score_cutout(form, true, box=(5, 3, 22, 15)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("found", "true", "error", "iou"),
    [
        ([1, 1, 0, 0], [1, 0, 0, 0], 1 / 4, 1 / 2),
        ([1, 1, 0, 0], [1, 2, 2, 0], 1 / 3, 1 / 2),
        ([1, 1, 0, 0], [1, 255, 0, 0], 0, 1),
        ([1, 1, 0, 0], [38, 0, 0, 0], 1 / 4, 1 / 2),
        ([0, 0, 0, 0], [0, 0, 0, 0], 0, 1),
        ([1, 2, 2, 3], [1, 2, 3, 0], 1 / 3, 1 / 2),
    ],
)
def test_forms_of_a_cutouts_truth(found, true, error, iou):
    assert visword.score_cutout(np.array([found]), np.array([true])) == pytest.approx({"error": error, "iou": iou})


def test_matte(rng):
    found, true, trimap = *rng.random((2, 20, 30)), rng.choice(np.uint8([0, 128, 255]), (20, 30))
    y, x = np.mgrid[-4:5, -4:5]
    kernel = x * np.exp(-(x**2 + y**2) / (2 * 1.4**2))
    kernel /= np.sqrt((kernel**2).sum())
    mine, theirs = (
        np.hypot(*(ndimage.convolve(alpha, k, mode="nearest") for k in (kernel, kernel.T))) for alpha in (found, true)
    )
    for hint, band in ((trimap, trimap == 128), (None, trimap >= 0)):
        errors = (found - true)[band]
        expected = [abs(errors).sum() / 1000, (errors**2).mean(), ((mine - theirs)[band] ** 2).sum() / 1000]
        assert list(visword.score_matte(found, true, trimap=hint).values()) == pytest.approx(expected, rel=1e-5)


def test_a_grey_palette_gives_its_colours(tmp_path):
    picture = Image.fromarray(np.uint8([[0, 1, 2]]))
    picture.putpalette([255] * 3 + [0] * 3 + [128] * 3)
    picture.save(tmp_path / "a.png")
    assert visword.read_alpha(tmp_path / "a.png")[0] == pytest.approx([1, 0, 128 / 255])
    assert visword.score_cutout(np.array([[1, 0, 1]]), tmp_path / "a.png") == {"error": 0, "iou": 1}


def test_forms_of_a_matte(tmp_path):
    Image.fromarray(np.uint16([[0, 13107, 65535]])).save(tmp_path / "deep.png")
    Image.fromarray(np.uint8([[[9, 80, 7, a] for a in (0, 51, 255)]])).save(tmp_path / "clear.png")
    for name in ("deep.png", "clear.png"):
        assert visword.read_alpha(tmp_path / name)[0] == pytest.approx([0, 0.2, 1])
    for bad in (np.array([[np.nan]]), np.array([[2.5]]), np.uint8([[[1, 2, 3]]])):
        with pytest.raises(visword.ImageError, match="expected a matte"):
            visword.read_alpha(bad)


def test_video(rng):
    labels, frames = rng.integers(0, 150, (5, 8, 9)) * 1000, rng.integers(0, 256, (5, 8, 9, 3), np.uint8)
    true, known = rng.choice([0, 3, 7], labels.shape), [0, 2, 3]
    accuracy, spill, mine = [], [], labels[known]
    for number in (3, 7):
        theirs = true[known] == number
        touching = [mine == label for label in np.unique(mine[theirs])]
        accuracy.append(sum((s & theirs).sum() for s in touching if (s & theirs).sum() >= s.sum() / 2) / theirs.sum())
        spill.append(sum(s.sum() for s in touching) / theirs.sum() - 1)
    means = np.zeros(frames.shape)
    for label in np.unique(labels):
        means[labels == label] = frames[labels == label].mean(axis=0)
    explained = means.var(axis=(0, 1, 2)).sum() / frames.var(axis=(0, 1, 2)).sum()
    scores = visword.score_video(iter(labels), (true[i] if i in known else None for i in range(5)), iter(frames))
    expected = [np.mean(accuracy), np.mean(spill), explained, len(np.unique(labels))]
    assert list(scores.values()) == pytest.approx(expected, rel=1e-5)


def test_clips_of_other_lengths_and_flat_ones():
    ones = np.ones((3, 4, 5), np.uint8)
    assert visword.score_video(ones, ones, ones * 77)["explained_variation"] == 1
    for labels, truth in ((ones[:2], ones), (ones, ones[:2]), (ones, ones * 0)):
        with pytest.raises(visword.DataError):
            visword.score_video(labels, truth)


def test_classes_are_pooled_over_images(rng):
    found = [rng.choice([2, 5, 9, 11], shape) for shape in ((6, 7), (20, 9))]
    true = [rng.choice([0, 2, 5], (6, 7)), rng.choice([0, 5, 9], (20, 9))]
    mine, theirs = (np.concatenate([image.ravel() for image in side]) for side in (found, true))
    mine, theirs = mine[theirs > 0], theirs[theirs > 0]
    ious = {f"iou_{c}": ((mine == c) & (theirs == c)).sum() / ((mine == c) | (theirs == c)).sum() for c in (2, 5, 9)}
    expected = {"mean_iou": np.mean(list(ious.values())), "accuracy": (mine == theirs).mean()} | ious
    assert visword.score_semantic(found, true) == pytest.approx(expected)
