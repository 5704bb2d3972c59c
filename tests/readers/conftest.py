import numpy as np
import pytest


@pytest.fixture
def rgb() -> np.ndarray:
    """A colour picture, 24 wide and 16 high, that has no symmetry and reaches black and white."""
    pixels = np.random.default_rng(0).integers(0, 256, (16, 24, 3), dtype=np.uint8)
    pixels[0, 0], pixels[0, 1] = 0, 255
    return pixels


@pytest.fixture
def grey(rgb: np.ndarray) -> np.ndarray:
    return rgb[..., 0].copy()
