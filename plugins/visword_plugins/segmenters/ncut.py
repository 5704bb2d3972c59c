"""Normalized cuts of an image's pixels or regions (Shi and Malik 2000).

    Ncut(A, B) = cut(A, B) / assoc(A) + cut(A, B) / assoc(B)

Both kinds of graph are scaled so that, in a flat image, a cut weighs its length and assoc is an area. A threshold
then means the same for both, at every image size.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from visword import RecipeError, Segmenter, ViswordError, param, renumber
from visword_plugins import graphs
from visword_plugins.graphs.pruning import rejoin
from visword_plugins.region_graph import region_graph

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_NODES = 1_000_000


@dataclass(kw_only=True)
class NCut(Segmenter):
    """Divides the image where its parts are least alike in proportion to their size."""

    over: Segmenter | None = param(None, "Cut the regions of this segmenter, which is far faster; without, the pixels.")
    affinity: Literal["gaussian", "contour", "matting", "appearance"] | None = param(
        None, "What makes two nodes alike. By default gaussian on pixels, and appearance on regions."
    )
    regions: int | None = param(None, "Make this many at once (k-way); without, split recursively.", ge=1, le=256)
    threshold: float | None = param(
        None,
        "The most Ncut, as a share of a flat image's. The default suits the affinity.",
        ge=0,
        le=1,
    )
    stability: float = param(0.5, "Pass over a vector whose histogram is more even than this.", ge=0, le=1)
    prune: float = param(0.25, "Rejoin parts whose tie exceeds this many thresholds; 0 rejoins none.", ge=0)
    sigma: float | None = param(None, "The difference at which the affinity falls to 1/e.", ge=1e-6, le=1e6)
    epsilon: float = param(0.005, "The matting affinity's ε; more ignores fainter edges.", ge=1e-12, le=1e6)
    radius: float = param(2.0, "Pixels up to this far apart are linked, by gaussian and contour.", ge=1, le=50)
    spatial: float = param(4.0, "The distance in pixels at which those links fall to 1/e.", ge=0.5, le=1e6)

    def validate(self) -> None:
        if self.affinity == "appearance" and self.over is None:
            raise RecipeError("The appearance affinity compares regions. Set over, to watershed for example.")
        if self.affinity == "matting" and self.sigma is not None:
            raise RecipeError("The matting affinity has no sigma. Its setting is epsilon.")

    def segment(self, image: np.ndarray, seed: int = 0) -> np.ndarray:
        self.validate()
        height, width = image.shape[:2]
        if (image[0] == image[0, 0]).all() and (image == image[0]).all():
            return np.zeros((height, width), np.int32)
        if self.over is None:
            _refuse_many(height * width, "pixels. Resize the image, or set over to cut regions")
            nodes = np.arange(height * width, dtype=np.int32).reshape(height, width)
            W, masses = self._pixel_graph(image)
        else:
            nodes = self.over(image, seed=seed).labels
            _refuse_many(nodes.max() + 1, "regions. Let over make fewer")
            W, masses = self._region_affinity(image, nodes), np.bincount(nodes.ravel())
        if self.regions is not None:
            return graphs.kway_cut(W, self.regions, masses=masses).take(nodes)
        halving = 4 / max(height, width)
        threshold = self.threshold
        if threshold is None:  # the appearance affinity is far under 1 even within an object
            threshold = 0.05 if self._affinity == "appearance" else 0.3 if self.over else 0.5
        parts = graphs.recursive_cut(W, threshold * halving, stability=self.stability, masses=masses)
        if self.prune:
            touching = region_graph(parts.take(nodes))
            cuts = graphs.between_parts(W, parts, touching.nodes, touching.pairs)
            limit = self.prune * threshold * halving**0.5
            parts = renumber(rejoin(touching, cuts, np.bincount(parts, masses), limit)[parts])
        return parts.take(nodes)

    @property
    def _affinity(self) -> str:
        return self.affinity or ("gaussian" if self.over is None else "appearance")

    def _region_affinity(self, image: np.ndarray, labels: np.ndarray) -> "csr_array":
        if self.affinity == "matting":
            return graphs.region_matting(image, labels, self.epsilon)
        build = getattr(graphs, f"region_{self._affinity}")
        return build(image, labels) if self.sigma is None else build(image, labels, self.sigma)

    def _pixel_affinity(self, image: np.ndarray) -> "csr_array":
        if self.affinity == "matting":
            return graphs.mahalanobis_affinity(image, self.epsilon)
        build = getattr(graphs, f"{self._affinity}_affinity")
        given = () if self.sigma is None else (self.sigma,)
        return build(image, *given, radius=self.radius, spatial=self.spatial)

    def _pixel_graph(self, image: np.ndarray) -> tuple["csr_array", np.ndarray]:
        """The affinities and degrees, in units that the middle pixel of a flat patch gives."""
        W = self._pixel_affinity(image)
        side = 5 if self.affinity == "matting" else 2 * int(self.radius) + 1
        flat = self._pixel_affinity(np.zeros((side, side), np.uint8))[[side * side // 2]].toarray().reshape(side, side)
        # A link of dx columns crosses an upright boundary from dx places.
        crossing = flat.sum(axis=0) @ np.maximum(np.arange(side) - side // 2, 0)
        masses = W.sum(axis=1) / flat.sum()
        W.data /= crossing
        return W, masses


def _refuse_many(nodes: int, advice: str) -> None:
    if nodes > _MOST_NODES:
        raise ViswordError(f"ncut takes at most {_MOST_NODES:,} nodes, not {nodes:,} {advice}.")
