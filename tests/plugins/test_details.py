"""A picture on a page of type: its keypoints, its tiles, and a search for it."""

import cv2
import numpy as np
import pytest

import visword
from visword import Keypoints
from visword.pipelines.windows import windows
from visword_plugins.descriptors import SIFT, DistinctSIFT
from visword_plugins.detectors import DoG

SIDE = 170


def cut(seed):
    noise = np.random.default_rng(seed).standard_normal((24, 24), np.float32)
    return 255 * np.uint8(cv2.resize(noise, (400, 400), interpolation=cv2.INTER_CUBIC) > 0)


def page(seed):
    """A page with the cut of that seed, and the cut's top left corner."""
    rng, sheet = np.random.default_rng(seed), np.full((1000, 760), 255, np.uint8)
    for y in range(30, 990, 18):
        cv2.putText(sheet, "".join(rng.choice(list("etaoins  "), 110)), (10, y), cv2.FONT_HERSHEY_SIMPLEX, 0.55, 0)
    left, top = rng.integers(20, 550, 2)
    sheet[top : top + SIDE, left : left + SIDE] = cv2.resize(cut(seed), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return sheet, np.array([left, top])


def test_type_is_dropped_and_the_picture_kept():
    sheet, corner = page(0)
    found = DoG(upsample=False).detect(sheet)
    kept, rows = DistinctSIFT(min_keypoints=0).describe(sheet, found)
    before, after = (((k.xy > corner) & (k.xy < corner + SIDE)).all(axis=1).sum() for k in (found, kept))
    assert after > 0.9 * before > 50
    assert len(kept) - after < 0.15 * (len(found) - before)
    every = {row.tobytes() for row in SIFT().describe(sheet, found).descriptors}
    assert all(row.tobytes() in every for row in rows)


def test_only_far_copies_are_repeats_and_the_limits_keep_the_largest():
    pattern = np.tile(cv2.resize(cut(1), (64, 64), interpolation=cv2.INTER_AREA), (4, 4))
    small = np.pad(pattern, ((0, 0), (0, 1200)))
    for image, least, most in [(pattern, 0, 0.4), (small, 1, 1)]:
        found = DoG(upsample=False).detect(image)
        assert least <= len(DistinctSIFT(min_keypoints=0).describe(image, found).keypoints) / len(found) <= most
    kept = DistinctSIFT(min_keypoints=0, max_keypoints=20).describe(small, found).keypoints
    assert np.array_equal(np.sort(kept.size), np.sort(found.size)[-20:])
    found = DoG(upsample=False).detect(pattern)
    assert len(DistinctSIFT(min_keypoints=len(found) - 1).describe(pattern, found).keypoints) == len(found) - 1
    with pytest.raises(visword.RecipeError, match="more than max_keypoints"):
        visword.from_recipe("retrieval-details", {"descriptor.max_keypoints": 10})


@pytest.mark.parametrize("size", [(1, 1), (90, 700), (100, 100), (101, 333)])
def test_whatever_is_half_a_tile_wide_lies_in_one_tile(size):
    xy = np.random.default_rng(0).uniform(-0.5, np.array(size) - 0.5, (300, 2))
    tiles = windows(Keypoints.at(xy, size), 100)
    assert all(np.ptp(xy[tile], axis=0).max() <= 101 for tile in tiles)
    for corner in xy:
        square = set(np.flatnonzero(((xy >= corner) & (xy < corner + 49)).all(axis=1)))
        assert any(square <= set(tile) for tile in tiles)
    assert [len(tile) for tile in windows(Keypoints.at([], size), 100)] == [0]


def test_a_cut_with_heavier_ink_is_found_and_outlined_on_its_page_alone():
    sheets, corners = zip(*map(page, range(3)), strict=True)
    model = visword.from_recipe("retrieval-details", {"preprocess.0.max_side": 1000, "tile": 350}).fit(sheets)
    pages, fitted = list(model.describe_all(sheets)), model.fitted_
    query = model.describe(cv2.erode(cut(1), np.ones((3, 3), np.uint8)), query=True)
    postings = visword.Postings.of([tile for each in pages for tile in each.signatures])
    owners = np.repeat(range(3), [len(each.signatures) for each in pages])
    scores = np.zeros(len(owners), np.float32)
    fitted.index.score(query.signatures[0], postings, scores)
    assert owners[scores.argmax()] == 1
    matches = [fitted.verifier.verify(query.features, each.features) for each in pages]
    assert [bool(match and match.verified) for match in matches] == [False, True, False]
    outline = cv2.perspectiveTransform(np.array([[[0.0, 0], [400, 400]]]), matches[1].transform)[0]
    assert np.abs(outline - [corners[1], corners[1] + SIDE]).max() < 4
