"""Models that a released version wrote must open for ever, with the same results. Never make them anew."""

import json
from pathlib import Path

import numpy as np
import pytest

import visword
from samples import stripes

STORED = Path(__file__).parents[1] / "stored"
EXPECTED = json.loads((STORED / "scores.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_gives_its_scores(name):
    images = [stripes(c * np.pi / 3, [9, c]) for c in range(3)]
    # Another processor may round a descriptor to the neighbouring word.
    np.testing.assert_allclose(visword.load(STORED / name).decision_function(images), EXPECTED[name], atol=0.02)
