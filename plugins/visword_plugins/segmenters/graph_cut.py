"""Cut-outs from scribbles (Boykov and Jolly 2001) or a box (GrabCut: Rother, Kolmogorov and Blake 2004)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from visword import DataError, Segmenter, param, to_rgb, to_uint8
from visword_plugins.cutouts import band, mixtures
from visword_plugins.cutouts.superpixels import superpixels
from visword_plugins.graphs import expand_labels


@dataclass(kw_only=True)
class GraphCut(Segmenter):
    """Cut an object out, given a box around it, scribbles, or both."""

    numbered: ClassVar[bool] = True

    smoothness: float = param(20.0, "The weight of the boundary against the colours.", ge=0, le=1e6)

    def segment(
        self,
        image: np.ndarray,
        *,
        box: tuple[int, int, int, int] | None = None,
        scribbles: np.ndarray | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        return self.start(image, box, scribbles, seed).labels

    def start(
        self,
        image: np.ndarray,
        box: tuple[int, int, int, int] | None = None,
        scribbles: np.ndarray | None = None,
        seed: int = 0,
    ) -> "Cutout":
        """A cut-out that takes further strokes."""
        if box is None and scribbles is None:
            raise DataError("graph_cut needs a box around the object, or scribbles.")
        return Cutout(self, image, box, scribbles, seed)


class Cutout:
    def __init__(
        self,
        settings: GraphCut,
        image: np.ndarray,
        box: tuple[int, int, int, int] | None,
        scribbles: np.ndarray | None,
        seed: int,
    ) -> None:
        self._settings, self._box, self._seed = settings, box, seed
        image = to_rgb(to_uint8(image))
        self._levels = band.pyramid(image, min(1, (30_000 / image[..., 0].size) ** 0.5))
        self._graph = superpixels(self._levels[0], 4)
        self._seeds = np.zeros(image.shape[:2], np.uint8)
        if box is not None:
            self._seeds[:] = 2
            self._seeds[box[1] : box[3], box[0] : box[2]] = 0
        self.add(self._seeds if scribbles is None else scribbles)

    def add(self, scribbles: np.ndarray) -> np.ndarray:
        self._seeds = np.where(scribbles > 0, scribbles, self._seeds).astype(np.uint8)
        graph, rng, count = self._graph, np.random.default_rng(self._seed), max(int(self._seeds.max()), 2)
        small, fixed = band.shrunk_seeds(self._seeds, graph.nodes.shape), np.full(len(graph.areas), -1)
        fixed[graph.nodes[small > 0]] = small[small > 0] - 1
        labels, moments = np.where((fixed < 0) & (self._box is not None), 0, fixed), graph.moments[0]
        models = [
            mixtures.first_mixture(moments[labels == k] if k in labels else moments, 6, rng) for k in range(count)
        ]
        for _ in range(4):
            costs = np.column_stack([mixtures.costs_of(model, moments) * graph.areas for model in models])
            costs[fixed >= 0, fixed[fixed >= 0]] -= 1e7
            labels = expand_labels(costs, graph.pairs, self._settings.smoothness * graph.weights)
            models = [mixtures.refit(m, moments[labels == k]) if k in labels else m for k, m in enumerate(models)]

        def pixel_costs(colors: np.ndarray) -> np.ndarray:
            own = mixtures.moments_of(colors, np.arange(len(colors)), len(colors))
            return np.column_stack([mixtures.costs_of(model, own) for model in models])

        labels = labels.astype(np.uint8)[graph.nodes]
        for level in self._levels:
            labels = band.recut(
                labels, level, band.shrunk_seeds(self._seeds, level.shape), 2, pixel_costs, self._settings.smoothness
            )
        self.labels = (labels == 0 if count == 2 else labels + 1).astype(np.int32)
        return self.labels
