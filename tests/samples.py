"""Generated images for the tests."""

import numpy as np
from PIL import Image

SMALL = ("--set", "vocabulary.words=12")


def stripes(angle, seed, shape=None):
    """Noisy stripes. Sizes vary, so that images have unequal numbers of descriptors."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape or rng.integers(56, 90, 2))
    wave = np.sin((x * np.cos(angle) + y * np.sin(angle)) * rng.uniform(0.5, 0.8) + rng.uniform(0, 6))
    return (128 + 60 * wave + rng.normal(0, 20, wave.shape)).clip(0, 255).astype(np.uint8)


def write_dataset(
    root, classes=("across", "down", "slanted"), count=8, seed=0, name=lambda c, i: chr(97 + c) + chr(97 + i)
):
    for c, label in enumerate(classes):
        for i in range(count):
            path = root / label / f"{name(c, i)}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(stripes(c * np.pi / len(classes), [seed, c, i])).save(path)
    return root


def histograms(seed, rows, width, density=0.4):
    rng = np.random.default_rng(seed)
    return (rng.random((rows, width)) * (rng.random((rows, width)) < density)).astype(np.float32)


def mosaic(seed, size=(200, 160)):
    """A smooth random picture with many keypoints, unlike that of any other seed."""
    cells = np.random.default_rng(seed).integers(0, 256, (size[1] // 7, size[0] // 7), np.uint8)
    return Image.fromarray(cells).resize(size, Image.Resampling.BICUBIC)
