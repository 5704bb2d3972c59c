import itertools

import numpy as np
import pytest
import scipy.linalg
from scipy.sparse import block_diag, csgraph
from scipy.sparse.linalg import eigsh

import visword
from visword import ViswordError
from visword_plugins import graphs
from visword_plugins.colors import to_luv
from visword_plugins.contours.gradient import contour_strength
from visword_plugins.graphs import lobpcg, spectra


def picture(height, width, seed=0):
    """Two noisy colours that meet a third of the way across."""
    image = np.where((np.arange(width) < width // 3)[:, None], [200, 60, 40], [40, 90, 190])
    return (image + np.random.default_rng(seed).integers(-6, 7, (height, width, 3))).astype(np.uint8)


def random_graph(nodes, seed, orders=1):
    rng = np.random.default_rng(seed)
    W = np.triu(10 ** (-orders * rng.random((nodes, nodes))) * (rng.random((nodes, nodes)) < 4 / nodes), 1)
    W += np.diag(10 ** (-orders * rng.random(nodes - 1)), 1)
    return W + W.T


def of_points(points, sigma):
    return np.exp(-np.square(points[:, None] - points).sum(axis=2) / sigma**2) * (1 - np.eye(len(points)))


def naive_matting(image, epsilon):
    colors = visword.to_float(image).astype(float).reshape(image.shape[0] * image.shape[1], -1)
    numbers, L = np.arange(len(colors)).reshape(image.shape[:2]), np.zeros((len(colors),) * 2)
    for window in np.lib.stride_tricks.sliding_window_view(numbers, (3, 3)).reshape(-1, 9):
        centred = colors[window] - colors[window].mean(axis=0)
        inverse = np.linalg.inv(centred.T @ centred / 9 + epsilon / 9 * np.eye(colors.shape[1]))
        L[np.ix_(window, window)] += np.eye(9) - (1 + centred @ inverse @ centred.T) / 9
    return L


@pytest.mark.parametrize("image", [picture(7, 9), picture(6, 5)[..., 0], np.full((4, 4, 3), 0.5, np.float32)])
def test_matting_laplacian_equals_its_formula(image):
    L = naive_matting(image, 1e-7)
    np.testing.assert_allclose(graphs.matting_laplacian(image).toarray(), L, atol=1e-8)
    np.testing.assert_allclose(graphs.laplacian(graphs.matting_affinity(image, 1e-7)).toarray(), L, atol=1e-8)


def test_a_mask_selects_rows_of_the_matting_laplacian():
    image, mask = picture(9, 11), np.random.default_rng(0).random((9, 11)) < 0.15
    inside = np.ix_(mask.ravel(), mask.ravel())
    whole = graphs.matting_laplacian(image).toarray()
    np.testing.assert_array_equal(graphs.matting_laplacian(image, mask=mask).toarray(), whole[inside])
    rows = graphs.matting_stencil(image, np.ones_like(mask))
    np.testing.assert_array_equal(graphs.matting_stencil(image, mask), rows[mask.ravel()])


def test_gaussian_affinity_equals_its_formula():
    image = picture(6, 7)
    places, colors = np.indices((6, 7)).reshape(2, -1).T, to_luv(image).reshape(-1, 3).astype(float)
    near = np.linalg.norm(places[:, None] - places, axis=2) <= 2.5
    W = graphs.gaussian_affinity(image, 9, radius=2.5, spatial=3, floor=0)
    np.testing.assert_allclose(W.toarray(), of_points(colors, 9) * of_points(places, 3) * near, atol=1e-6)


def test_mahalanobis_affinity_equals_its_formula():
    image, i, j = picture(9, 9), (4, 2), (5, 3)
    colors = image / 255

    def product(a, b):
        terms = []
        for y, x in itertools.product(range(1, 8), repeat=2):
            if np.abs(np.subtract([a, b], (y, x))).max() <= 1:
                window = colors[y - 1 : y + 2, x - 1 : x + 2].reshape(9, 3)
                inverse = np.linalg.inv(np.cov(window.T, bias=True) + 0.5 / 9 * np.eye(3))
                terms.append((colors[a] - window.mean(axis=0)) @ inverse @ (colors[b] - window.mean(axis=0)))
        return np.mean(terms)

    square = product(i, i) + product(j, j) - 2 * product(i, j)
    W = graphs.mahalanobis_affinity(image, 0.5, floor=0)
    assert W[4 * 9 + 2, 5 * 9 + 3] == pytest.approx(np.exp(-square / 0.7**2), rel=1e-4)


def test_a_contour_between_like_pixels_parts_them():
    image = np.full((1, 40), 220, np.uint8)
    image[0, 20] = 0
    W = graphs.contour_affinity(image, 0.3, radius=10, spatial=1e6, floor=0)
    assert W[15, 25] == pytest.approx(np.exp(-((contour_strength(image)[0, 15:26].max() / 0.3) ** 2)), rel=1e-4)
    assert W[15, 25] < 0.1 * W[0, 10]


@pytest.mark.parametrize("normalized", [False, True])
def test_laplacian_equals_scipys(normalized):
    W = scipy.linalg.block_diag(random_graph(12, 0), [[0]])
    np.testing.assert_allclose(graphs.laplacian(W, normalized=normalized).toarray(), csgraph.laplacian(W, normalized))


def star_of_paths():
    """Its eigenvalues come five times each."""
    pairs = [(0 if i % 30 == 0 else i, i + 1) for i in range(180)]
    return graphs.from_edges(181, np.array(pairs), np.ones(180)).toarray()


@pytest.mark.parametrize(
    "W",
    [
        *(random_graph(nodes, nodes, orders) for nodes in (2, 3, 9, 150) for orders in (1, 25)),
        np.ones((20, 20)),
        star_of_paths(),
        scipy.linalg.block_diag(random_graph(30, 1), random_graph(5, 2)),
        1e-20 * random_graph(40, 3),
    ],
)
def test_eigenvectors_equal_lapacks(W):
    values, Y = graphs.eigenvectors(W, 8)
    roots = np.sqrt(W.sum(axis=1))
    N, Z = np.eye(len(W)) - W / roots / roots[:, None], roots[:, None] * Y
    np.testing.assert_allclose(values, np.linalg.eigvalsh(N)[:8], atol=1e-6)
    np.testing.assert_allclose(Z.T @ Z, np.eye(len(values)), atol=1e-6)
    np.testing.assert_allclose(N @ Z, Z * values, atol=1e-3)


@pytest.mark.parametrize("build", [graphs.gaussian_affinity, graphs.contour_affinity, graphs.matting_affinity])
def test_large_graphs_agree_with_arpack_whatever_the_jobs(build):
    W, masses = build(picture(80, 110)), np.ones(8800)
    expected = eigsh(graphs.laplacian(W).tocsc(), 5, sigma=-1e-6, v0=np.arange(8800.0))[0]
    with visword.use_jobs(1):
        values, vectors = graphs.eigenvectors(W, 5, masses=masses)
    np.testing.assert_allclose(values, np.sort(expected), rtol=0.03, atol=1e-9)
    with visword.use_jobs(3):
        np.testing.assert_array_equal(graphs.eigenvectors(W, 5, masses=masses).vectors, vectors)


def test_a_large_star():
    pairs = np.stack([np.zeros(9000, int), np.arange(1, 9001)], axis=1)
    values = graphs.eigenvectors(graphs.from_edges(9001, pairs, np.ones(9000)), 3).values
    np.testing.assert_allclose(values, [0, 1, 1], atol=1e-3)


@pytest.mark.parametrize("cut", [graphs.recursive_cut, lambda W: graphs.kway_cut(W, 3)])
def test_no_labels_without_convergence(cut, monkeypatch):
    monkeypatch.setattr(lobpcg, "MOST_STEPS", 1)
    with pytest.raises(graphs.NotConvergedError, match="did not converge"):
        cut(graphs.gaussian_affinity(picture(80, 110)))


@pytest.mark.parametrize("spoil", [lambda Y: Y[::-1], lambda Y: Y * np.nan, lambda Y: Y * 0])
def test_a_wrong_answer_of_the_solver_is_caught(spoil, monkeypatch):
    def spoiled(*args, solver=spectra.lanczos):
        values, vectors = solver(*args)
        return values, spoil(vectors)

    monkeypatch.setattr(spectra, "lanczos", spoiled)
    with pytest.raises(graphs.NotConvergedError):
        graphs.recursive_cut(random_graph(50, 0))


def test_minimum_cut_isolates_a_point_and_ncut_does_not():
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.normal(0, 0.2, (5, 2)), rng.normal((2, 0), 0.2, (5, 2)), [[4.2, 0]]])
    W = of_points(points, 1)
    splits = np.array([(0, *sides) for sides in itertools.product((0, 1), repeat=10)][1:])
    cuts = np.einsum("si,ij,sj->s", splits, W, 1 - splits)
    ncuts = cuts / (splits @ W.sum(axis=1)) + cuts / ((1 - splits) @ W.sum(axis=1))
    assert splits[cuts.argmin()].tolist() == [0] * 10 + [1]
    for labels in (splits[ncuts.argmin()], graphs.recursive_cut(W, 0.5), graphs.kway_cut(W, 2)):
        assert labels.tolist() == [0] * 5 + [1] * 6
        assert graphs.ncut_value(W, labels) == pytest.approx(ncuts.min())


@pytest.mark.parametrize("seed", range(5))
def test_both_cuts_find_clusters_of_unlike_sizes(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(5), rng.integers(5, 60, 5))
    W = of_points(rng.normal(0, 0.3, (len(truth), 2)) + 3 * np.stack([truth % 3, truth // 3], axis=1), 1)
    np.testing.assert_array_equal(graphs.recursive_cut(W), truth)
    np.testing.assert_array_equal(graphs.kway_cut(W, 5), truth)


def test_a_disconnected_graph_gives_a_region_a_component():
    W = block_diag([np.ones((4, 4)), np.zeros((1, 1)), np.ones((3, 3))])  # with a stored zero
    for labels in (graphs.recursive_cut(W), graphs.kway_cut(W, 2), graphs.kway_cut(W, 3)):
        assert labels.tolist() == [0, 0, 0, 0, 1, 2, 2, 2]
    assert graphs.kway_cut(W, 20).tolist() == list(range(8))


def test_stopping_rules():
    path = graphs.from_edges(200, np.arange(199)[:, None] + [0, 1], np.ones(199))  # halving has Ncut 2/199
    assert graphs.recursive_cut(path, 0.015).max() == 0
    assert graphs.recursive_cut(path, 0.015, stability=1).tolist() == [0] * 100 + [1] * 100
    assert graphs.recursive_cut(path, 0.01, stability=1).max() == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: graphs.eigenvectors(np.ones((2, 3)), 1), "square"),
        (lambda: graphs.eigenvectors(np.triu(np.ones((3, 3))), 1), "symmetric"),
        (lambda: graphs.eigenvectors(np.full((2, 2), np.nan), 1), "finite"),
        (lambda: graphs.eigenvectors(-np.ones((2, 2)), 1), "Negative"),
        (lambda: graphs.eigenvectors(np.ones((2, 2)), 1, masses=np.array([1, 0])), "positive"),
        (lambda: graphs.eigenvectors(np.eye(300), 300), "too many"),
        (lambda: graphs.kway_cut(np.ones((2, 2)), 0), "from 1"),
        (lambda: graphs.recursive_cut(graphs.matting_affinity(picture(8, 8))), "not negative"),
        (lambda: graphs.gaussian_affinity(np.zeros((500, 500), np.uint8), radius=40), "too large"),
        (lambda: graphs.draw_eigenvectors(np.ones((5, 2)), (2, 3)), "5 pixels"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ViswordError, match=message):
        call()


def test_drawing_pixels_and_regions():
    vectors, labels = np.array([[-1.0, 0], [1, 0]]), np.array([[0, 0, 1]])
    drawn = graphs.draw_eigenvectors(vectors, labels, columns=1)
    np.testing.assert_array_equal(drawn, graphs.draw_eigenvectors(vectors[labels[0]], (1, 3), columns=1))
    assert drawn[0].argmax(axis=1).tolist() == [2, 2, 0]
    assert drawn[-1].min() > 240
