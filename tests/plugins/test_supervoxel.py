import tracemalloc
from itertools import combinations, product

import cv2
import numpy as np
import pytest

import visword
from clips import moving_square
from visword_plugins.histogram_merging import Regions, histograms_of, merge_regions, thin_out
from visword_plugins.segmenters import Supervoxel
from visword_plugins.voting import voted
from visword_plugins.voxel_graph import backward_flow, trusted_flow, voxel_graph


def labels_of(frames, **settings):
    return np.stack(list(Supervoxel(**settings).segment_frames(frames)))


def test_the_graph_equals_its_definition():
    rng = np.random.default_rng(0)
    lab, flow = rng.random((3, 4, 5, 3), np.float32) * 50, rng.normal(0, 2, (3, 4, 5, 2)).astype(np.float32)
    place, expected = np.arange(60).reshape(3, 4, 5), {}
    for t, y, x in np.ndindex(place.shape):
        u, v = np.rint((x, y) + flow[t, y, x]).clip(0, (4, 3)).astype(int)
        for other in ((t, y, x - 1), (t, y - 1, x), (t - 1, v, u)):
            if min(other) >= 0:
                expected[place[other], place[t, y, x]] = np.linalg.norm(lab[other] - lab[t, y, x])
    pairs, weights = voxel_graph(lab, flow)
    assert dict(zip(map(tuple, pairs), weights, strict=True)) == pytest.approx(expected, abs=0.25)


def test_flow_points_to_the_frame_before():
    texture = cv2.GaussianBlur(np.random.default_rng(0).random((60, 90, 3), np.float32) * 100, None, 1.5)
    lab = np.stack([texture[:, 3:], texture[:, :-3]])
    assert np.median(trusted_flow(lab, backward_flow(lab))[1], axis=(0, 1)) == pytest.approx([-3, 0], abs=0.2)


def test_histograms_share_each_value_between_two_bins():
    values, labels = np.array([[0], [2.25], [99]], np.float32), np.array([0, 1, 1], np.int32)
    expected = np.zeros((2, 14))
    expected[0, [0, 13]], expected[1, [2, 3, 12, 13]] = 1, (0.75, 0.25, 1, 2)
    assert histograms_of(labels, (values, [(0, 12)])) == pytest.approx(expected, abs=0.01)


def test_merging_equals_the_naive_greedy_order():
    counts = np.random.default_rng(0).random((12, 6)) * np.arange(1, 13)[:, None]
    pairs = np.array([(a, b) for a, b in combinations(range(12), 2) if b - a in (1, 4)], np.int32)
    regions, groups = Regions(np.column_stack([counts, counts.sum(axis=1)]), pairs), np.arange(12)

    def cost(pair):
        a, b = (counts[groups == each].sum(axis=0) for each in pair)
        m, n = a.sum(), b.sum()
        return ((a / m - b / n) ** 2 / (a / m + b / n)).sum() * np.sqrt(m * n / (m + n))

    for count in range(11, 0, -1):
        a, b = min((pair for pair in groups[pairs] if pair[0] != pair[1]), key=cost)
        groups[groups == b] = a
        assert np.array_equal(merge_regions(regions, count), visword.renumber(groups))


def test_rounds_merge_like_regions_first_and_keep_the_counts():
    kinds = np.repeat(np.arange(4), 25)
    counts = np.eye(4)[kinds] * 10 + np.random.default_rng(0).random((100, 4))
    histograms = np.column_stack([counts, counts.sum(axis=1)]).astype(np.float32)
    regions, groups = thin_out(Regions(histograms, np.column_stack([range(99), range(1, 100)]).astype(np.int32)), 8)
    assert 8 <= len(regions.histograms) == len(set(zip(groups, kinds, strict=True))) <= 12
    assert regions.histograms[:, -1] == pytest.approx(np.bincount(groups, histograms[:, -1]))


def test_the_vote_equals_its_formula():
    rng = np.random.default_rng(0)
    labels, lab = rng.integers(0, 4, (9, 21), np.int32), rng.random((9, 21, 3), np.float32) * 30
    result = voted(labels, lab)
    for y, x in product(range(2, 7), range(2, 19)):
        window = np.s_[y - 2 : y + 3, x - 2 : x + 3]
        votes = np.bincount(labels[window].ravel(), 1 / (1 + np.square(lab[window] - lab[y, x]).sum(2).ravel() / 100))
        assert result[y, x] == max([*labels[y, x - 1 : x + 2], *labels[y - 1 : y + 2, x]], key=votes.__getitem__)


@pytest.mark.filterwarnings("ignore::visword.ViswordWarning")
@pytest.mark.parametrize("flow", [False, True])
@pytest.mark.parametrize(("noise", "regions"), [(3, 2), (0, 500)])
def test_an_object_keeps_its_label_across_chunks(noise, regions, flow):
    frames, masks = moving_square(30, noise=noise)
    labels = labels_of(frames, regions=regions, chunk=4, flow=flow)
    assert np.mean((labels == labels[0, 10, 6]) == masks) > 0.995


@pytest.mark.parametrize(("regions", "chunk"), [(1, 12), (40, 12), (400, 1), (600, 5)])
def test_the_count_holds_for_the_whole_clip(regions, chunk):
    labels = labels_of(moving_square(26, noise=8)[0], regions=regions, chunk=chunk)
    assert 0.9 * regions <= len(np.unique(labels)) <= regions


def test_too_few_regions_are_reported():
    with pytest.warns(visword.ViswordWarning, match="only 2 regions"):
        labels_of(moving_square(noise=0)[0])


def test_a_longer_clip_takes_no_more_memory():
    def peak(repeats):
        tracemalloc.start()
        with visword.use_jobs(1):
            assert sum(1 for _ in segmenter.segment_frames(f.copy() for _ in range(repeats) for f in frames))
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    frames, segmenter = moving_square(24, noise=8, shape=(64, 96))[0], Supervoxel(regions=50, chunk=4)
    peak(1)  # compiles
    assert peak(10) < 1.2 * peak(1)


def test_labels_come_back_at_full_size_whatever_the_jobs():
    frames, masks = moving_square(14)
    settings = {"preprocess.resize.pixels": 500, "segmenter.regions": 2, "segmenter.chunk": 3}
    one, two = (
        [f.labels for f in visword.from_recipe("video", settings, jobs=n).segment_video(frames)] for n in (1, 2)
    )
    assert np.array_equal(one, two)
    assert np.mean((one == one[0][10, 6]) == masks) > 0.98


def test_a_chunk_too_large_for_memory_is_refused():
    with pytest.raises(visword.DataError, match="resize"):
        labels_of(np.broadcast_to(np.uint8(0), (5, 3000, 4000)))


def test_accuracy_on_a_real_clip(real_data):
    clip = real_data / "video" / "ice"
    results = visword.from_recipe("video").segment_video(clip / "frames")
    assert visword.score_video(results, sorted((clip / "truth").iterdir()))["accuracy"] > 0.89
