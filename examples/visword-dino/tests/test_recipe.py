import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import visword


def test_listing_plugins_does_not_import_torch():
    code = "import sys, visword; visword.from_recipe('dino').checked(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def stripes(count, seed):
    """Upright and level stripes in turn."""
    rng = np.random.default_rng(seed)
    waves = [np.sin(np.arange(64) / rng.uniform(1.5, 3)) + rng.normal(0, 0.1, (64, 64)) for _ in range(count)]
    return [(0.5 + 0.3 * (wave.T if i % 2 else wave)).clip(0, 1).astype(np.float32) for i, wave in enumerate(waves)]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"descriptor.tokens": "class"},
        {"pooler": {"name": "pyramid", "grids": [1, 2], "reduce": "max"}},
        {"descriptor.tokens": "patches", "vocabulary": {"name": "kmeans", "words": 1}, "coder": "vlad"},
        {"descriptor.tokens": "patches", "vocabulary": {"name": "kmeans", "words": 8}, "coder": "vq"},
    ],
)
def test_train_save_and_predict(tmp_path, changes):
    pipeline = visword.from_recipe("dino", {"descriptor.patches": 16, **changes})
    images, labels, new = stripes(8, 0), ["upright", "level"] * 4, stripes(2, 1)
    pipeline.fit(images, labels).save(tmp_path / "model.vw")
    loaded = visword.load(tmp_path / "model.vw")
    assert list(loaded.predict(images)) == labels
    np.testing.assert_array_equal(loaded.decision_function(new), pipeline.decision_function(new))


def test_the_recipe_tells_flowers_apart_from_two_images_a_class():
    folder = Path(os.environ.get("VISWORD_DATA", "no-data"), "flowers17")
    if not folder.is_dir():
        pytest.skip("VISWORD_DATA does not hold the public data sets")
    files = np.array([sorted(kind.glob("*.jpg"))[:4] for kind in sorted(folder.iterdir())[:5]])
    train, test = files[:, :2].ravel().tolist(), files[:, 2:].ravel().tolist()
    model = visword.from_recipe("dino").fit(train, [file.parent.name for file in train])
    assert np.mean(model.predict(test) == [file.parent.name for file in test]) >= 0.9
