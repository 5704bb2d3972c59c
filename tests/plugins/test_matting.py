import cv2
import numpy as np
import pytest
from scipy.sparse.linalg import spsolve

import visword
from visword import ViswordError
from visword_plugins import graphs
from visword_plugins.mattes import alpha as solver
from visword_plugins.mattes.pixels import System
from visword_plugins.segmenters import Matting

RED = np.array([0.9, 0.2, 0.1])


def composite(height=60, width=75, noise=0.004, seed=0):
    """A red disc with a soft edge on a graded ground, its alpha, and a trimap."""
    y, x = np.indices((height, width))
    radius = np.hypot(y / height - 0.5, x / width - 0.5)
    alpha = np.clip((0.32 - radius) / 0.08, 0, 1)
    ground = np.stack([0 * x + 0.1, 0.4 + 0.5 * x / width, 0 * x + 0.7], axis=2)
    image = alpha[..., None] * RED + (1 - alpha[..., None]) * ground
    image += np.random.default_rng(seed).normal(0, noise, image.shape)
    trimap = np.select([radius < 0.18, radius > 0.4], [1, 0], 0.5).astype(np.float32)
    return visword.to_uint8(image), alpha, trimap


def direct(image, trimap, epsilon=1e-7):
    L, unknown = graphs.matting_laplacian(image, epsilon), trimap.ravel() == 0.5
    alpha = trimap.ravel().astype(float)
    alpha[unknown] = spsolve(L[unknown][:, unknown].tocsc(), -L[unknown][:, ~unknown] @ alpha[~unknown])
    return alpha.clip(0, 1).reshape(trimap.shape)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(3, 40, 2)
    image = [
        rng.integers(0, 256, (*shape, 3), np.uint8),
        rng.random(shape, np.float32),
        np.full((*shape, 3), 200, np.uint8),
        rng.choice(np.uint8([0, 255]), (*shape, 3), p=[0.1, 0.9]),
    ][seed % 4]
    known = rng.choice([0, 0.01, 0.3])
    trimap = rng.choice(np.float32([0, 0.5, 1]), shape, p=[known, 1 - 2 * known, known])
    trimap[0, 0], trimap[-1, -1], trimap[1, 1] = 0, 1, 0.5
    return image, trimap


@pytest.mark.parametrize("seed", range(16))
def test_the_converged_solve_equals_a_direct_one(seed):
    image, trimap = random_problem(seed)
    found = Matting(tolerance=1e-10)(image, trimap=trimap)
    np.testing.assert_allclose(found.alpha, direct(image, trimap), atol=1e-5)
    np.testing.assert_array_equal(found.alpha[trimap != 0.5], trimap[trimap != 0.5])
    np.testing.assert_array_equal(found.labels, found.alpha > 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_the_cycle_is_symmetric_and_positive(seed):
    image, trimap = random_problem(seed)
    unknown = trimap == 0.5
    system, L = System(image, unknown, 1e-7), graphs.matting_laplacian(image, mask=unknown)
    r = np.random.default_rng(seed).normal(size=(2, L.shape[0]))
    z, product = np.empty((2, *r.shape))
    for k in range(2):
        system.approximate(r[k], z[k], product[k])
        np.testing.assert_allclose(product[k], L @ z[k], atol=1e-6)
    assert r[0] @ z[1] == pytest.approx(r[1] @ z[0], rel=1e-5)
    assert r[0] @ z[0] > 0


@pytest.mark.parametrize("side", [60, 300])
def test_a_few_steps_suffice_at_any_size(side, monkeypatch):
    image, _, trimap = composite(side, side)
    converged = Matting(tolerance=1e-10)(image, trimap=trimap).alpha
    monkeypatch.setattr(solver, "_MOST_STEPS", 15)
    assert np.abs(Matting()(image, trimap=trimap).alpha - converged).mean() < 0.003


def test_the_solve_does_not_stop_early_on_a_drawing():
    image, rng = np.full((100, 120, 3), 255, np.uint8), np.random.default_rng(1)
    for _ in range(10):
        cv2.circle(
            image, rng.integers(0, 120, 2).tolist(), int(rng.integers(3, 25)), rng.integers(0, 256, 3).tolist(), -1
        )
    cv2.circle(image, (60, 50), 30, (200, 30, 20), -1)
    trimap = composite(100, 120)[2]
    np.testing.assert_allclose(Matting()(image, trimap=trimap).alpha, direct(image, trimap), atol=0.003)


def test_a_solver_that_fails_says_so(monkeypatch):
    image, _, trimap = composite()
    broken = visword.to_float(image)
    broken[tuple(np.argwhere(trimap == 0.5)[9])] = np.nan
    with pytest.raises(ViswordError, match="broke down"):
        Matting()(broken, trimap=trimap)
    monkeypatch.setattr(solver, "_MOST_STEPS", 2)
    with pytest.raises(ViswordError, match="not settled"):
        Matting()(image, trimap=trimap)


def test_tiles_agree_with_one_solve_whatever_the_jobs(monkeypatch):
    image, _, trimap = composite(131, 150)
    whole = Matting(tolerance=1e-5)(image, trimap=trimap).alpha
    for name, value in {"MOST_UNKNOWN": 5000, "_TILE": 40, "_MARGIN": 12}.items():
        monkeypatch.setattr(solver, name, value)
    results = []
    for jobs in (1, 2):
        with visword.use_jobs(jobs):
            results.append(Matting(tolerance=1e-5)(image, trimap=trimap).alpha)
    np.testing.assert_array_equal(*results)
    np.testing.assert_array_equal(results[0][trimap != 0.5], trimap[trimap != 0.5])
    assert 0 < np.abs(results[0] - whole).max() < 0.03


def strokes(shape):
    scribbles = np.zeros(shape, np.uint8)
    scribbles[shape[0] // 2, shape[1] * 2 // 5 : shape[1] * 3 // 5] = 1
    scribbles[[2, -3], 2:-2] = 2
    return scribbles


def test_scribbles_that_give_a_clear_matte_are_solved_directly():
    image, truth, _ = composite(noise=0)
    scribbles = strokes(truth.shape)
    alpha = Matting(tolerance=1e-10)(image, scribbles=scribbles).alpha
    np.testing.assert_allclose(alpha, direct(image, np.float32([0.5, 1, 0])[scribbles]), atol=1e-5)
    assert np.abs(alpha - truth).mean() < 0.01


def test_scribbles_that_give_a_haze_go_through_the_cut():
    image, truth, _ = composite(noise=0.08)
    scribbles = strokes(truth.shape)
    alpha, hazy = (matting(image, scribbles=scribbles).alpha for matting in (Matting(band=0.04), Matting(cut=None)))
    far = composite()[2] != 0.5
    assert np.abs(hazy - truth)[far].mean() > 0.01
    assert np.abs(alpha - truth)[far].mean() < 0.001
    np.testing.assert_array_equal(alpha[scribbles > 0], scribbles[scribbles > 0] == 1)


def test_a_box_gives_a_soft_edge_and_nothing_outside():
    image, truth, _ = composite()
    alpha = visword.from_recipe("matting", {"segmenter.band": 0.08}).segment(image, box=(10, 8, 65, 52)).alpha
    assert np.abs(alpha - truth).mean() < 0.01
    assert alpha.sum(dtype=float) == pytest.approx(alpha[8:52, 10:65].sum(dtype=float), abs=1e-9)


def test_a_part_thinner_than_the_band_keeps_its_core():
    class Bars(visword.Segmenter):
        numbered = True

        def segment(self, image):
            return image > 128

    image = np.zeros((60, 60), np.uint8)
    image[5:30, 5:55] = image[50:52, 5:55] = 255
    found = Matting(cut=Bars(), band=0.1)(image, box=(1, 1, 59, 59))
    np.testing.assert_allclose(found.alpha, image / 255, atol=0.03)


@pytest.mark.parametrize("convert", [np.asarray, visword.to_float, visword.to_grey])
def test_the_foreground_has_no_halo(convert):
    image, truth, trimap = composite(noise=0)
    image, red = convert(image), visword.to_float(convert(visword.to_uint8(RED[None, None])))
    assert Matting()(image, trimap=trimap).foreground is None
    found = Matting()(image, trimap=trimap, foreground=True)
    assert (found.foreground.shape, found.foreground.dtype) == (image.shape, image.dtype)
    np.testing.assert_array_equal(found.foreground[trimap == 1], image[trimap == 1])
    edge = (truth > 0.1) & (truth < 0.9)
    before, after = (np.abs(visword.to_float(each) - red)[edge].mean() for each in (image, found.foreground))
    assert after < before / 2


@pytest.mark.parametrize("shape", [(1, 9), (9, 1, 3), (2, 9, 3), (1, 3)])
def test_thin_images_run_from_one_side_to_the_other(shape):
    trimap = np.full(shape[:2], 0.5, np.float32)
    trimap[0, 0], trimap[-1, -1] = 0, 1
    found = Matting()(np.zeros(shape, np.uint8), trimap=trimap, foreground=True)
    assert (np.diff(found.alpha, axis=np.argmax(shape)) > 0).all()
    assert not found.foreground.any()


@pytest.mark.parametrize("trimap", [[[1]], [[0]], [[0, 1], [1, 1]]])
def test_a_trimap_with_nothing_unknown_is_the_matte(trimap):
    trimap = np.float32(trimap)
    found = Matting()(np.zeros(trimap.shape, np.uint8), trimap=trimap, foreground=True)
    np.testing.assert_array_equal(found.alpha, trimap)


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({}, "needs a trimap"),
        ({"trimap": np.float32([[0, 0.5, 0.5]])}, "marked as object"),
        ({"trimap": np.float32([[1, 0.5, 0.5]])}, "marked as background"),
        ({"scribbles": np.uint8([[1, 2, 3]])}, "two labels"),
    ],
)
def test_hints_that_fall_short_are_named(hints, message):
    with pytest.raises(ViswordError, match=message):
        Matting()(np.zeros((1, 3), np.uint8), **hints)
