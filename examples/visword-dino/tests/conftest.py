import numpy as np
import pytest
from PIL import Image

from visword_dino.checkpoints import SMALL, locate


@pytest.fixture(scope="session")
def weights():
    """The folder of the real model, downloaded if need be."""
    locate(SMALL, "config.json")
    return locate(SMALL, "model.safetensors").parent


@pytest.fixture(scope="session")
def picture():
    """picture(height, width, seed): smooth blobs of colour."""

    def draw(height: int, width: int, seed: int = 0) -> np.ndarray:
        coarse = np.random.default_rng(seed).integers(0, 256, (9, 9, 3), np.uint8)
        return np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))

    return draw
