import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from sklearn.metrics import mutual_info_score, rand_score

import visword
from visword.evaluation.boundaries import Matcher, thin_boundaries

seeds, sides = st.integers(0, 10_000), st.integers(1, 30)


def blocks(random, height, width):
    coarse = random.choice([[0, 1, 2, 5], [-7, 0, 3, 10**12]][random.integers(2)], random.integers(1, 12, 2))
    return visword.resample(coarse, (height, width))


def naive_covering(found, true):
    def best(region):
        return max((region & (found == i)).sum() / (region | (found == i)).sum() for i in np.unique(found))

    return sum((true == j).mean() * best(true == j) for j in np.unique(true))


def naive_vi(a, b):
    return (mutual_info_score(a, a) + mutual_info_score(b, b) - 2 * mutual_info_score(a, b)) / math.log(2)


@given(seeds, sides, sides)
def test_region_measures_follow_their_formulas(seed, height, width):
    random = np.random.default_rng(seed)
    found, *people = (blocks(random, height, width) for _ in range(3))
    scores = visword.score_segmentation(found, people)
    assert scores["covering"] == pytest.approx(np.mean([naive_covering(found, true) for true in people]))
    assert scores["pri"] == pytest.approx(np.mean([rand_score(found.ravel(), true.ravel()) for true in people]))
    assert scores["vi"] == pytest.approx(np.mean([naive_vi(found.ravel(), true.ravel()) for true in people]), abs=1e-9)
    assert scores["regions"] == len(np.unique(found))


@given(seeds, sides, sides)
def test_the_same_regions_under_other_numbers_are_perfect(seed, height, width):
    true = blocks(np.random.default_rng(seed), height, width)
    scores = visword.score_segmentation(visword.Segmentation(visword.renumber(true)), true)
    assert [scores[key] for key in ("covering", "pri", "vi", "boundary_f")] == [1, 1, 0, 1]


@given(seeds, sides, sides)
def test_thinning_agrees_with_scikit_image(seed, height, width):
    morphology = pytest.importorskip("skimage.morphology")
    labels = blocks(np.random.default_rng(seed), height, width)
    squares = np.lib.stride_tricks.sliding_window_view(np.pad(labels, (0, 1), "edge"), (2, 2))
    assert np.array_equal(thin_boundaries(labels), np.argwhere(morphology.thin(np.ptp(squares, axis=(2, 3)) > 0)))


@given(seeds, sides, sides, st.floats(0, 5))
def test_matching_is_one_to_one_near_and_as_large_as_possible(seed, height, width, radius):
    random = np.random.default_rng(seed)
    base = random.uniform(0.05, 0.4)
    found, true = (np.argwhere(random.random((height, width)) < base * random.uniform(0.9, 1.1)) for _ in range(2))
    owner = Matcher(found, (height, width), radius).match(true)
    near, paired = cdist(found, true, "sqeuclidean") <= radius**2, np.flatnonzero(owner >= 0)
    assert near[paired, owner[paired]].all()
    assert len(set(owner[paired])) == len(paired) == (maximum_bipartite_matching(csr_array(near)) >= 0).sum()


@pytest.mark.parametrize(
    ("edges", "precision", "recall"), [([203], 1, 1), ([204], 0, 0), ([198, 202], 0.5, 1), ([], 0, 0)]
)
def test_a_true_boundary_excuses_one_found_boundary_within_the_tolerance(edges, precision, recall):
    found, true = (np.tile(np.searchsorted(cuts, np.arange(400)), (300, 1)) for cuts in (edges, [200]))
    scores = visword.score_segmentation(found, true)  # the tolerance is 3.75 pixels
    assert (scores["boundary_precision"], scores["boundary_recall"]) == (precision, recall)


def test_the_official_scores_are_reproduced(real_data):
    bench = real_data / "bsds500" / "bench"
    if not bench.is_dir():
        pytest.skip("VISWORD_DATA does not hold bsds500/bench")
    exact = visword.evaluate_segmentation(bench / "segs", truth=bench / "groundTruth")
    # The official code passes each image's counts through a text file, with six digits.
    board = replace(exact, counts=np.vectorize(lambda count: float(f"{count:g}"))(exact.counts))
    assert (exact.ods, exact.ois) == (pytest.approx(board.ods, abs=2e-6), pytest.approx(board.ois, abs=2e-6))

    def check(name, columns, scores, keys, tolerance=None):
        expected = np.loadtxt(bench / "expected" / f"eval_{name}.txt", ndmin=2)[:, columns].ravel()
        found = [row[key] for row in scores for key in keys]
        if tolerance:
            assert found == pytest.approx(expected, abs=tolerance)
        else:
            assert [float(f"{value:g}") for value in found] == expected.tolist()

    rows, best = [line.scores for line in board.by_setting()], [board.ods, board.ois]
    check("cover_th", [1], rows, ["covering"])
    check("RI_VOI_thr", [1, 2], rows, ["pri", "vi"])
    check("cover", [1, 2], best, ["covering"])
    check("RI_VOI", [1, 4, 2, 5], best, ["pri", "vi"])
    boundary = ["boundary_recall", "boundary_precision", "boundary_f"]
    check("bdry_thr", [1, 2, 3], rows, boundary, 0.002)
    check("bdry", [1, 2, 3, 4, 5, 6], best, boundary, 0.002)
