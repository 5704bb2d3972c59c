import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

import visword
from visword_plugins.agglomeration import agglomeration, merge_weakest, set_score
from visword_plugins.contours.cues import Cue, color_cues, texture_cues
from visword_plugins.contours.gradient import color_gradient, contour_strength, weighted_lab
from visword_plugins.contours.sides import Sides
from visword_plugins.contours.spectral import VECTORS, coordinates
from visword_plugins.contours.strength import strength
from visword_plugins.contours.survey import GRADIENT, HISTOGRAMS, SPECTRAL, WINDOWS, survey
from visword_plugins.flooding import flood
from visword_plugins.region_graph import region_graph
from visword_plugins.segmenters import Hierarchy, Watershed

Y, X = np.mgrid[:160, :240]
RADIUS = np.hypot(X - 100, Y - 75)
DISC = RADIUS < 50


def clouds(seed, shape=(90, 120)):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(*shape, 3)), (3, 3, 0))
    return (128 + 500 * field).clip(0, 255).astype(np.uint8)


def connected(labels):
    return all(ndimage.label(labels == label)[1] == 1 for label in np.unique(labels))


def merge_by_mean(graph, steps):
    changed = range(len(graph.ends))
    for step in range(steps):
        for edge in changed:
            set_score(graph, np.int32(edge), float(graph.boundaries[edge, 1] / graph.boundaries[edge, 0]))
        changed = merge_weakest(graph, step)


def test_the_color_gradient_is_that_of_numpy():
    colors = np.random.default_rng(0).normal(size=(20, 30, 3)).astype(np.float32)
    expected = np.sqrt(np.square(np.gradient(colors, axis=(0, 1))).sum(axis=(0, 3)))
    np.testing.assert_allclose(color_gradient(colors, 0)[1:-1, 1:-1], expected[1:-1, 1:-1], rtol=1e-5)


def test_a_lone_edge_is_a_stronger_contour_than_the_same_edge_in_a_pattern():
    lone, pattern = (contour_strength((60 + 120 * on).astype(np.uint8)) for on in (X >= 120, X // 8 % 2))
    assert 1 > lone[80, 120] > pattern[80, 120] + 0.1 > 0.5
    assert lone[80, 30] == pytest.approx(0, abs=1e-4)


def test_flooding_keeps_the_largest_basins_and_parts_them_at_the_ridges():
    relief = np.array([[0, 0, 1, 9, 8, 2, 2, 2, 3, 2.5, 7, 6, 1, 1]], np.float32)
    assert flood(relief, 9)[0].tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 3, 3, 3]
    assert flood(relief, 3)[0].tolist() == [0] * 4 + [1] * 7 + [2] * 3


@pytest.mark.parametrize("regions", [1, 7, 60])
def test_the_watershed_gives_that_many_connected_regions(regions):
    labels = Watershed(regions=regions).segment(clouds(regions))
    assert np.unique(labels).tolist() == list(range(regions))
    assert connected(labels)


@pytest.mark.parametrize("count", [2, 3, 25])
def test_merging_a_complete_graph_by_its_means_is_average_linkage(count):
    distances = pdist(np.random.default_rng(count).normal(size=(count, 3)))
    boundaries = np.column_stack([np.ones(len(distances)), distances])
    graph = agglomeration(np.transpose(np.triu_indices(count, 1)), np.ones((count, 1)), boundaries)
    merge_by_mean(graph, count - 1)
    expected = linkage(distances, "average")
    np.testing.assert_array_equal(np.sort(graph.merges), expected[:, :2])
    np.testing.assert_allclose(graph.costs, expected[:, 2], rtol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_sums_after_merging_are_those_of_the_merged_regions(seed):
    leaves = Watershed(regions=50).segment(clouds(seed))
    values = np.random.default_rng(seed).random(leaves.shape)
    fine = region_graph(leaves, values)
    boundaries = np.column_stack([fine.lengths, fine.lengths * fine.means[:, 0]])
    graph = agglomeration(fine.pairs, np.bincount(leaves.ravel())[:, None], boundaries)
    merge_by_mean(graph, 35)
    rows, edges = np.flatnonzero(graph.nodes >= 0), np.flatnonzero(graph.ends[:, 0] >= 0)
    pairs = np.searchsorted(rows, graph.ends[edges])
    nodes = visword.Hierarchy(leaves, graph.merges, graph.costs).groups(regions=15)
    labels = np.array([graph.nodes[rows].tolist().index(node) for node in nodes])[leaves]
    coarse = region_graph(labels, values)
    ours, theirs = (np.lexsort(np.sort(each).T) for each in (pairs, coarse.pairs))
    np.testing.assert_array_equal(np.sort(pairs)[ours], coarse.pairs[theirs])
    np.testing.assert_allclose(graph.boundaries[edges[ours], 1], (coarse.lengths * coarse.means.T)[0, theirs], 1e-4)
    np.testing.assert_array_equal(graph.regions[rows, 0], np.bincount(labels.ravel()))
    np.testing.assert_array_equal(graph.outlines[rows, 0], np.bincount(coarse.pairs.ravel(), coarse.lengths.repeat(2)))


def test_sides_differ_across_an_edge_and_not_along_it():
    sides = Sides(Cue((X >= 120).astype(np.uint8), np.eye(2, dtype=np.float32)), 4)
    points = np.array([[119.5, 80], [119.5, 80], [40, 80], [0, 0]])
    across, *others = sides.distances(points, np.array([[1.0, 0], [0, 1], [1, 0], [1, 0]]))
    assert 0.75 < across <= 1
    np.testing.assert_allclose(others, 0, atol=1e-3)


@pytest.mark.parametrize("edge", [0, 17, 40])
def test_a_boundary_has_the_strength_of_the_formula(edge):
    image = clouds(0)
    found, lab = survey(image, 30, 0), weighted_lab(image)
    a, b = masks = [found.leaves == end for end in found.pairs[edge]]
    distances = []
    for cue in (color_cues(lab, 0) | texture_cues(lab, 0)).values():
        g, h = (cue.bins[cue.codes[mask]].mean(axis=0) for mask in masks)
        distances.append(np.sqrt(np.sum((g - h) ** 2 / (g + h + 1e-6)) / 2))
    around_a, around_b, around_both = (
        sum(np.diff(np.pad(mask, 1), axis=axis).sum() for axis in (0, 1)) for mask in (a, b, a | b)
    )
    frame_a, frame_b = (mask[[0, -1]].sum() + mask[:, [0, -1]].sum() for mask in masks)
    length = (around_a + around_b - around_both) / 2
    gradient, windows = found.boundaries[edge, [GRADIENT, WINDOWS]] / length
    places = found.regions[found.pairs[edge], SPECTRAL:HISTOGRAMS] / [[a.sum()], [b.sum()]]
    expected = (
        np.cbrt(gradient * windows * np.mean(distances))
        * (1 + pdist(places)[0]) ** 0.3
        * (4 * a.mean() * b.mean() / (a | b).mean()) ** 0.1
        * (1 - 0.3 * length / min(around_a, around_b))
        * (1 - 0.15 * np.sqrt(min(frame_a / around_a, frame_b / around_b)))
        * min(1, min(a.sum(), b.sum()) / length / 3)
    )
    graph = agglomeration(found.pairs, found.regions, found.boundaries)
    assert strength(graph, np.int32(edge), found.bins, a.size) == pytest.approx(expected, rel=1e-3)


def test_spectral_coordinates_jump_at_the_strongest_boundary_of_a_chain():
    pairs, contrasts = np.column_stack([np.arange(39), np.arange(1, 40)]), 1.0 + (np.arange(39) == 14)
    places = coordinates(pairs, np.ones(39), contrasts, np.ones(40))
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1)
    assert places.shape == (40, VECTORS)
    assert places.var(axis=0).sum() == pytest.approx(1, rel=1e-3)
    assert steps[14] > 3 * np.delete(steps, 14).max()


def test_the_cuts_are_nested_connected_and_as_many_as_asked():
    image = clouds(1, (200, 260))
    result = Hierarchy(level=0.9, regions=12)(image)
    tree = result.hierarchy
    assert result.count == 12
    assert connected(result.labels)
    assert np.sort(tree.merges, axis=None).tolist() == list(range(2 * len(tree.merges)))
    assert (np.diff(tree.levels, prepend=0, append=1) >= 0).all()
    assert len(np.unique(tree.cut(regions=300) * 12 + result.labels)) == 300
    np.testing.assert_array_equal(Hierarchy(level=0.2)(image).labels, tree.cut(0.2))
    assert Hierarchy(level=1)(image).count == 1


@pytest.mark.parametrize("segmenter", [Watershed(), Hierarchy()])
@pytest.mark.parametrize("shape", [(8, 8), (40, 61), (321, 481), (700, 901)])
@pytest.mark.parametrize("colors", [(100, 130), ((200, 40, 40), (40, 120, 40))])
def test_two_flat_halves_have_an_exact_edge(segmenter, shape, colors):
    right = np.broadcast_to(np.arange(shape[1]) >= shape[1] // 2 - 1, shape).astype(int)
    np.testing.assert_array_equal(segmenter(np.array(colors, np.uint8)[right]).labels, right)


@pytest.mark.parametrize(
    "image", [0 * X, 0 * X + 255, X, np.random.default_rng(0).normal(128, 20, X.shape)], ids=lambda each: each.std()
)
def test_flat_shaded_and_noisy_images_are_one_region(image):
    assert Hierarchy()(image.clip(0, 255).astype(np.uint8)).count == 1


def test_nested_discs_are_found():
    true = DISC.astype(int) + (RADIUS < 22)
    assert np.mean(Hierarchy()((200 - 60 * true).astype(np.uint8)).labels == true) > 0.998


@pytest.mark.parametrize("kind", ["direction", "contrast"])
def test_textures_of_the_same_mean_are_told_apart(kind):
    noise = np.random.default_rng(0).normal(size=X.shape)
    pattern = 40 * np.sin(np.where(DISC, X, Y)) + 5 * noise if kind == "direction" else np.where(DISC, 35, 8) * noise
    assert np.mean(Hierarchy(regions=2)((128 + pattern).clip(0, 255).astype(np.uint8)).labels == DISC) > 0.96


@pytest.mark.parametrize("segmenter", [Watershed(), Hierarchy(), Hierarchy(regions=5)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (5000, 1), (2, 2, 3), (3, 70, 3)])
def test_tiny_and_thin_images(segmenter, shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    before = image.copy()
    result = segmenter(image)
    assert result.labels.shape == shape[:2]
    assert result.hierarchy is None or np.isfinite(result.hierarchy.levels).all()
    np.testing.assert_array_equal(image, before)


def test_the_tree_does_not_depend_on_the_jobs():
    trees = []
    for jobs in (1, 3):
        with visword.use_jobs(jobs):
            trees.append(Hierarchy()(clouds(2)).hierarchy)
    np.testing.assert_array_equal(trees[0].merges, trees[1].merges)
    np.testing.assert_array_equal(trees[0].levels, trees[1].levels)


def test_the_recipe_gives_a_picture_and_its_thumbnail_the_same_regions():
    true = visword.resample(DISC + 2 * (X > 190), (640, 960))
    noise = np.random.default_rng(0).normal(0, 10, (*true.shape, 3))
    image = (np.array([[70, 110, 60], [190, 80, 60], [90, 120, 200]])[true] + noise).clip(0, 255).astype(np.uint8)
    pipeline = visword.from_recipe("regions")
    large, small = (
        pipeline.segment(image),
        pipeline.segment(cv2.resize(image, (192, 128), interpolation=cv2.INTER_AREA)),
    )
    assert large.count == small.count == 3
    assert np.mean(visword.resample(large.labels, small.labels.shape) == small.labels) > 0.99
