import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import visword
from visword_dino import Dino, network, running
from visword_dino.checkpoints import SMALL, read_config, read_weights
from visword_dino.patches import grid_shape


def cosines(a, b):
    return (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def test_tokens_equal_those_of_transformers(weights, picture):
    from transformers import Dinov2Model

    image, reference = picture(84, 168), Dinov2Model.from_pretrained(weights)
    pixels = torch.tensor((image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    with torch.inference_mode():
        states = reference(pixels.permute(2, 0, 1)[None], output_hidden_states=True).hidden_states
        expected = torch.cat([reference.layernorm(state[0]) for state in states[-2:]], dim=1).numpy()
    for tokens, rows in (("class", expected[:1]), ("patches", expected[1:])):
        found = Dino(tokens=tokens, patches=72, layers=2, precision="float32").describe(image)
        np.testing.assert_allclose(found.descriptors, rows, atol=5e-3)


def test_the_path_for_gpus_agrees_when_run_on_the_processor(monkeypatch, picture):
    """Plain products, and images of one grid in one batch."""
    images = [picture(60, 60, 1), picture(40, 160, 2), picture(90, 90, 3)]
    dino = Dino(tokens="both", patches=16, precision="float32", device="cpu")
    expected, batches_of = [dino.describe(image).descriptors for image in images], running.batches_of
    assert batches_of([(4, 4), (2, 8), (4, 4)], together=True) == [[0, 2], [1]]
    monkeypatch.setattr(network, "has_packed_products", lambda: False)
    plain = network.Network(read_config(SMALL), read_weights(SMALL, "cpu"), torch.float32)
    monkeypatch.setattr(running, "load", lambda *settings: plain)
    monkeypatch.setattr(running, "batches_of", lambda grids, together: batches_of(grids, True))
    for found, rows in zip(dino.describe_batch(images, [None] * 3), expected, strict=True):
        np.testing.assert_allclose(found.descriptors, rows, atol=5e-3)


def test_the_fastest_settings_agree_with_float32_on_the_processor(picture):
    image = picture(200, 300)
    exact = Dino(tokens="both", device="cpu", precision="float32").describe(image).descriptors
    assert cosines(Dino(tokens="both").describe(image).descriptors, exact).mean() > 0.999


def test_both_is_each_patch_then_the_class_token(picture):
    image = picture(50, 70)
    patches, whole, both = (Dino(tokens=t, patches=12).describe(image) for t in ("patches", "class", "both"))
    assert patches.descriptors.shape == (12, 384)
    assert whole.keypoints.xy.tolist() == [[34.5, 24.5]]
    np.testing.assert_array_equal(both.descriptors, np.hstack([patches.descriptors, whole.descriptors.repeat(12, 0)]))


@pytest.mark.parametrize("turn", [False, True])
def test_both_ends_of_a_long_image_are_seen_where_they_are(picture, turn):
    plain = picture(100, 900)
    dino = Dino(patches=36)
    before = dino.describe(plain.swapaxes(0, 1) if turn else plain)
    along = before.keypoints.xy[:, int(turn)]
    assert (along.min(), along.max()) == (24.5, 874.5)
    for start in (0, 850):
        marked = plain.copy()
        marked[:, start : start + 50] = np.indices((100, 50, 3)).sum(axis=0) // 12 % 2 * 255
        after = dino.describe(marked.swapaxes(0, 1) if turn else marked)
        assert along[cosines(before.descriptors, after.descriptors).argmin()] == start + 24.5


def test_grids_keep_the_shape_and_the_budget():
    for height, width, patches in np.random.default_rng(0).integers(1, 3000, (500, 3)).tolist():
        rows, columns = grid_shape(height, width, patches)
        assert patches / 2 < rows * columns <= patches
        assert grid_shape(width, height, patches) == (columns, rows) or height == width
        if min(rows, columns) >= 8:
            assert rows / columns == pytest.approx(height / width, rel=0.25)


def test_keypoints_get_the_patch_under_them(picture):
    image, dino = picture(40, 80), Dino(patches=8)
    keypoints = visword.Keypoints.at([[0, 0], [79, 39], [25, 30], [-5, 99]], (80, 40))
    found = dino.describe(image, keypoints)
    assert found.keypoints is keypoints
    np.testing.assert_array_equal(found.descriptors, dino.describe(image).descriptors[[0, 7, 5, 4]])


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2, 3), (30, 30, 3)])
def test_flat_images_of_any_shape_and_type(shape):
    white = [Dino(patches=9).describe(a).descriptors for a in (np.full(shape, 255, np.uint8), np.ones(shape, "f4"))]
    assert white[0].dtype == np.float32
    assert np.isfinite(white[0]).all()
    np.testing.assert_array_equal(*white)


def test_threads_and_batches_change_nothing(picture):
    images, dino = [picture(50, 30 + 10 * i, i) for i in range(6)], Dino(patches=16, device="cpu")
    threads = torch.get_num_threads()
    alone = [dino.describe(image).descriptors for image in images]
    with ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(pickle.loads(pickle.dumps(dino)).describe, images))
    for others in (threaded, dino.describe_batch(images, [None] * 6)):
        assert all(np.array_equal(rows, other.descriptors) for rows, other in zip(alone, others, strict=True))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == threads


def test_impossible_settings_are_named(monkeypatch, picture):
    with pytest.raises(visword.RecipeError, match="Lower batch_size"):
        Dino(patches=4096, layers=12).validate()
    with pytest.raises(visword.ViswordError, match="has 12 layers"):
        Dino(layers=13).describe(picture(9, 9))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(visword.ViswordError, match="no cuda device"):
        Dino(device="cuda").describe(picture(9, 9))
