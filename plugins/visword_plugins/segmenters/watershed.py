"""The largest basins of the colour gradient (Beucher and Lantuéjoul 1979; Vachier and Meyer 1995)."""

from dataclasses import dataclass

import numpy as np

from visword import Segmenter, param
from visword_plugins.contours.gradient import color_gradient, weighted_lab
from visword_plugins.flooding import flood


@dataclass(kw_only=True)
class Watershed(Segmenter):
    """Small regions that end at colour edges, as a quick start for methods that join them."""

    regions: int = param(700, "The number of basins; fewer if the image has no more.", ge=1)
    sigma: float = param(1.0, "The blur before the gradient, in pixels.", ge=0, le=100)

    def segment(self, image: np.ndarray) -> np.ndarray:
        return flood(color_gradient(weighted_lab(image), self.sigma), self.regions)
