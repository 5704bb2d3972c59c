"""Label the superpixels by a vote of several runs of GrabCut.

One run settles in the nearest local minimum, and which that is depends on chance. So the runs differ in their colour
space, their first mixtures and, from a box, their leaning towards the object; their errors then mostly differ too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from visword_plugins.cutouts.mixtures import CLIP, costs_of, first_mixture, refit
from visword_plugins.cutouts.priors import Prior
from visword_plugins.cutouts.superpixels import Superpixels
from visword_plugins.graphs import MaxFlow, expand_labels
from visword_plugins.union_find import components

_NODES = 6  # for each further Gaussian; more Gaussians would learn a short stroke by heart
_LEANING = 0.7  # from a box, the runs add from minus to plus this to the background's cost
_SMALL = 0.2  # from a box, pieces under this share of the largest go, unless they hold a seed


@dataclass
class Voters:
    graph: Superpixels
    smoothness: float
    gaussians: int
    rounds: int
    strength: float  #: of the prior; at 0, the energy and the start are the papers'

    @cached_property
    def _flow(self) -> MaxFlow:
        """All cuts between two labels share it, through rounds, runs and strokes."""
        return MaxFlow(len(self.graph.areas), self.graph.pairs, self.smoothness * self.graph.weights)

    @cached_property
    def _degrees(self) -> np.ndarray:
        weights = np.repeat(self.smoothness * self.graph.weights, 2)
        return np.bincount(self.graph.pairs.ravel(), weights, len(self.graph.areas))

    def vote(self, seeded: np.ndarray, prior: Prior, runs: int, seed: int, *, cutout: bool, boxed: bool) -> np.ndarray:
        """A label for each node. `seeded` is (labels, nodes), true at most once for a node."""
        rng, tally = np.random.default_rng(seed), np.zeros(seeded.shape)
        for run in range(runs):
            moments, costs = self.graph.moments[run % len(self.graph.moments)], prior.costs.copy()
            samples = prior.samples
            if boxed and self.strength:
                costs[0] += _LEANING * (2 * run + 1 - runs) / max(runs - 1, 1)
                samples = self._least_like_outside(moments, samples, seeded[1], rng)
            mixtures = [self._first(moments, sample, rng) for sample in samples]
            labels = np.empty(0)
            for left in reversed(range(self.rounds)):
                before, labels = labels, self._cut(mixtures, moments, self.strength * costs, seeded)
                if cutout and self.strength:
                    labels = self._main_pieces(labels, seeded[1], boxed)
                if not left or np.array_equal(before, labels):
                    break
                mixtures = [refit(each, moments, np.flatnonzero(labels == k)) for k, each in enumerate(mixtures)]
            tally += labels == np.arange(len(tally))[:, None]
        # A faint object, which most runs miss, is decided among the others.
        return tally[1] > tally[1].max() / 2 if cutout else tally.argmax(axis=0)

    def _first(self, moments: np.ndarray, sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        chosen = np.flatnonzero(sample if sample.any() else ~sample)
        return first_mixture(moments, chosen, min(self.gaussians, 1 + len(chosen) // _NODES), rng)

    def _least_like_outside(
        self, moments: np.ndarray, samples: list[np.ndarray], seeds: np.ndarray, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """The object starts as the half of the box least like the outside, and the background gains the fifth that
        is most like it (after Lempitsky, Kohli, Rother and Sharp 2009)."""
        outside, inside = samples
        if not inside.any():
            return samples
        costs = costs_of(self._first(moments, outside, rng), moments) / self.graph.areas
        ranked = np.sort(costs[inside])
        low, high = ranked[len(ranked) // 5], ranked[len(ranked) // 2]
        return [(outside | (costs < low)) & ~seeds, (inside & (costs >= high)) | seeds]

    def _cut(
        self, mixtures: list[np.ndarray], moments: np.ndarray, prior: np.ndarray, seeded: np.ndarray
    ) -> np.ndarray:
        costs = np.array([costs_of(mixture, moments) for mixture in mixtures])
        costs -= costs.min(axis=0)
        if self.strength:
            costs = np.minimum(costs, CLIP * self.graph.areas) + prior * self.graph.areas
        # No saving on its edges makes up for a seed's other labels.
        costs = np.where(seeded.any(axis=0), ~seeded * (self._degrees + 1), costs)
        if len(costs) == 2:
            return self._flow.cut(costs[0], costs[1])
        return expand_labels(costs.T, self.graph.pairs, self.smoothness * self.graph.weights)

    def _main_pieces(self, chosen: np.ndarray, seeds: np.ndarray, boxed: bool) -> np.ndarray:
        ends = chosen.take(self.graph.pairs)
        pieces = components(len(chosen), self.graph.pairs.compress(ends[:, 0] & ends[:, 1], axis=0))
        areas = np.bincount(pieces, self.graph.areas * chosen)
        kept = (areas >= _SMALL * areas.max()) & boxed
        kept[pieces[seeds]] = True
        return chosen & kept[pieces]
