"""Cut-outs from scribbles (Boykov and Jolly 2001) or a box (GrabCut: Rother, Kolmogorov and Blake 2004).

    E(l) = Σ_p [colour cost_p(l_p) + prior · hint cost_p(l_p)] + smoothness · Σ_pq contrast weight_pq · [l_p ≠ l_q]

Cuts and colour mixtures alternate on the superpixels of a small copy. The edge is then cut anew up to full size.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from visword import DataError, Segmenter, param, to_rgb, to_uint8
from visword_plugins.cutouts.band import enlarge_cut, pyramid
from visword_plugins.cutouts.priors import box_prior, scribble_prior
from visword_plugins.cutouts.seeds import Box, Seeds
from visword_plugins.cutouts.superpixels import superpixels
from visword_plugins.cutouts.voting import Voters

_AREA = 16  # of a superpixel in the small copy
_MAX_NODES = 3_000_000  # each takes about a kilobyte
_MAX_WORK = 30_000_000  # nodes × labels × votes, which is some minutes


@dataclass(kw_only=True)
class GraphCut(Segmenter):
    """Cut an object out, given a box around it, scribbles, or both."""

    numbered: ClassVar[bool] = True

    smoothness: float = param(14.0, "The weight of the boundary against the colours.", ge=0, le=1e6)
    gaussians: int = param(6, "The components of each label's colour mixture.", ge=1, le=32)
    rounds: int = param(4, "The most cuts in a run. The colours are learned anew between them.", ge=1, le=100)
    votes: int = param(12, "The runs that vote on a cut-out from a box. Scribbles alone take half.", ge=1, le=100)
    prior: float = param(1.0, "The weight of the distances from the hints. 0 gives the papers' energy.", ge=0, le=100)
    superpixels: int | None = param(
        2200, "About how many nodes the graph has. None cuts all pixels.", ge=16, le=200_000
    )
    margin: float | None = param(
        None, "For images without a hint: the box leaves this share of the width and height at each side.", ge=0, lt=0.5
    )

    def segment(
        self, image: np.ndarray, *, box: Box | None = None, scribbles: np.ndarray | None = None, seed: int = 0
    ) -> np.ndarray:
        return self.start(image, box, scribbles, seed).labels

    def start(
        self, image: np.ndarray, box: Box | None = None, scribbles: np.ndarray | None = None, seed: int = 0
    ) -> "Cutout":
        """A cut-out that takes further strokes."""
        height, width = image.shape[:2]
        if box is not None and not (0 <= box[0] < box[2] <= width and 0 <= box[1] < box[3] <= height):
            raise DataError(f"The box {tuple(box)} must be x0, y0, x1, y1 within the image of {width}×{height} pixels.")
        if box is None and self.margin is not None and (scribbles is None or not np.any(scribbles)):
            x, y = int(self.margin * width), int(self.margin * height)
            box = x, y, width - x, height - y
        cutout = Cutout(self, image, box, seed)
        cutout.add(np.zeros((height, width), np.uint8) if scribbles is None else scribbles)
        return cutout


class Cutout:
    """It keeps the graph and its flow between strokes. One thread at a time may use it."""

    labels: np.ndarray  #: (H, W) int32

    def __init__(self, settings: GraphCut, image: np.ndarray, box: Box | None, seed: int) -> None:
        self._settings, self._image, self._box, self._seed = settings, to_rgb(to_uint8(image)), box, seed
        self._strokes = np.zeros(image.shape[:2], np.uint8)
        self._window: Box | None = None

    def add(self, scribbles: np.ndarray) -> np.ndarray:
        """Paint strokes over the earlier ones, and return the new labels."""
        scribbles, settings = np.asarray(scribbles), self._settings
        if scribbles.shape != self._strokes.shape or scribbles.dtype.kind not in "biu":
            raise DataError(
                f"The scribbles are {scribbles.dtype} of shape {scribbles.shape}. "
                f"Expected integers of shape {self._strokes.shape}."
            )
        strokes = np.where(scribbles > 0, scribbles, self._strokes)
        seeds = Seeds(strokes, self._box, crop=settings.prior > 0)
        x0, y0, x1, y1 = seeds.window
        runs = settings.votes if seeds.box and seeds.cutout else (settings.votes + 1) // 2
        self._check_size((x1 - x0) * (y1 - y0), len(seeds.names) * runs)
        if seeds.window != self._window:
            self._build(np.ascontiguousarray(self._image[y0:y1, x0:x1]))
        self._strokes, self._window = strokes, seeds.window

        graph, found = self._voters.graph, self._vote(seeds, runs).astype(np.uint8)
        cut = enlarge_cut(found, graph, self._levels, seeds, settings.smoothness, self._seed)
        self.labels = np.full(strokes.shape, seeds.names[0])
        self.labels[y0:y1, x0:x1] = seeds.names.take(cut)
        return self.labels

    def _check_size(self, pixels: int, repeats: int) -> None:
        nodes = min(pixels, self._settings.superpixels or pixels)
        if nodes > _MAX_NODES:
            raise DataError(
                f"graph_cut cuts at most {_MAX_NODES:,} single pixels, not {pixels:,}. Set its superpixels."
            )
        if nodes * repeats > _MAX_WORK:
            raise DataError(f"graph_cut would take too long on {nodes:,} nodes. Lower its votes or its superpixels.")

    def _build(self, image: np.ndarray) -> None:
        settings, pixels = self._settings, image[..., 0].size
        regions = settings.superpixels or pixels
        self._levels = pyramid(image, min(_AREA * regions / pixels, 1) ** 0.5)
        graph = superpixels(self._levels[0], regions)
        self._voters = Voters(graph, settings.smoothness, settings.gaussians, settings.rounds, settings.prior)

    def _vote(self, seeds: Seeds, runs: int) -> np.ndarray:
        graph = self._voters.graph
        seeded, boxed = seeds.of_nodes(graph.nodes, graph.areas), seeds.cutout and seeds.box is not None
        if boxed:
            prior = box_prior(
                graph, seeded, seeds.beyond(graph.nodes, graph.areas), seeds.radii(graph.nodes, graph.areas)
            )
        else:
            prior = scribble_prior(graph, seeded, seeds.cutout)
        return self._voters.vote(seeded, prior, runs, self._seed, cutout=seeds.cutout, boxed=boxed)
