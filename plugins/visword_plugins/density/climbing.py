"""Mean shift (Fukunaga and Hostetler 1975; Comaniciu and Meer 2002): x ← Σ w(x − xᵢ) xᵢ / Σ w(x − xᵢ).

A point that has stopped is nudged and run again, which takes it off a saddle or a plateau. Of modes within a
bandwidth of each other, the one with the most weight in its window is kept.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from visword import ViswordError, compiled
from visword_plugins.density.balls import RIM
from visword_plugins.density.windows import WINDOWS

_NUDGES = 5
_ESCAPED = 0.1  # bandwidths from its stop, beyond which a nudged point has not come back
_MAX_WORK = 1e13  # multiplications in one step of all starts: minutes, and a climb has dozens of steps
_MAX_EXTENT = 1e100  # in bandwidths; squares must not overflow


class Stops(NamedTuple):
    places: np.ndarray
    weights: np.ndarray  #: in the window at each place
    steps: int  #: of the longest climb
    unfinished: int  #: how many climbs were cut short


class Climber:
    """Climbs the density of (n, d) float64 points. Inside, lengths are in bandwidths from the points' middle."""

    def __init__(
        self,
        points: np.ndarray,
        bandwidth: float,
        window: str = "flat",
        *,
        tolerance: float | None = None,
        max_steps: int = 300,
        escape: bool = True,
    ) -> None:
        self._bandwidth, self._max_steps = bandwidth, max_steps
        self._origin = np.median(points[:: 1 + len(points) // 256], axis=0)
        self._window = WINDOWS[window](self._scaled(points))
        self._tolerance = self._window.tolerance if tolerance is None else tolerance
        directions = np.random.default_rng(0).normal(size=(_NUDGES if escape else 0, points.shape[1]))
        self._nudges = self._window.nudge * directions / np.linalg.norm(directions, axis=1, keepdims=True)

    def bin_seeds(self, points: np.ndarray) -> np.ndarray:
        """The nodes of a grid a bandwidth wide that are the nearest to some point, if they are fewer than those."""
        members = points[_distinct(points, self._bandwidth)[0]]
        if len(members) == len(points):
            return points
        nodes = np.round(members / self._bandwidth) * self._bandwidth
        # In many dimensions a node can be too far from all its points to find them. One of them stands in.
        astray = np.flatnonzero(np.linalg.norm(nodes - members, axis=1) > self._bandwidth)
        if len(astray):
            astray = astray[self._means(self._scaled(nodes[astray]))[1] == 0]
            nodes[astray] = members[astray]
        return nodes

    def climb(self, starts: np.ndarray) -> Stops:
        """Where each start ends."""
        stops = self._climb(self._scaled(starts), None)
        return stops._replace(places=self._unscaled(stops.places))

    def trajectories(self, starts: np.ndarray) -> list[np.ndarray]:
        """For each start, the places that it visits."""
        trail = [self._scaled(starts)]
        self._climb(trail[0], trail)
        moved = np.array([np.abs(after - before).max(axis=1) > 1e-12 for before, after in pairwise(trail)])
        later = self._unscaled(np.array(trail[1:]))
        return [np.vstack([start, later[moved[:, i], i]]) for i, start in enumerate(starts)]

    def modes(self, stops: Stops) -> tuple[np.ndarray, np.ndarray]:
        """The stops that no heavier one is within a bandwidth of, heaviest first, and their weights."""
        places, weights = stops.places[stops.weights > 0], stops.weights[stops.weights > 0]
        scaled = self._scaled(places)
        # In the order of one coordinate, only a band of the other stops can be near.
        distinct = _distinct(scaled, self._window.grain)[0]
        distinct = distinct[np.argsort(scaled[distinct, 0], kind="stable")]
        scaled, places, weights = scaled[distinct], places[distinct], weights[distinct]
        first, last = (np.searchsorted(scaled[:, 0], scaled[:, 0] + reach) for reach in (-1.001, 1.001))
        ranking = np.argsort(weights, kind="stable")[::-1].copy()
        kept = ranking[_unrivalled(scaled, ranking, first, last)[ranking]]
        return places[kept], weights[kept]

    def _scaled(self, points: np.ndarray) -> np.ndarray:
        centred = points - self._origin
        if np.abs(centred).max(initial=0) > _MAX_EXTENT * self._bandwidth:
            raise ViswordError(f"The bandwidth {self._bandwidth:g} is far too small for the spread of the points.")
        return np.ascontiguousarray(centred / self._bandwidth)

    def _unscaled(self, places: np.ndarray) -> np.ndarray:
        return places * self._bandwidth + self._origin

    def _means(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(places) * self._window.cost > _MAX_WORK:
            raise ViswordError(
                f"Mean shift from {len(places):,} places would take hours. Fit a sample, or try bin_seeding."
            )
        return self._window.means(places)

    def _climb(self, starts: np.ndarray, trail: list[np.ndarray] | None) -> Stops:
        stops = self._ascend(starts, trail)
        # A point that was cut short has not stopped, and nudging it would only give it more steps.
        doubtful = np.flatnonzero(stops.weights > 0) if not stops.unfinished else np.arange(0)
        for nudge in self._nudges:
            if not len(doubtful):
                break
            detour: list[np.ndarray] = []
            again = self._ascend(stops.places[doubtful] + nudge, None if trail is None else detour)
            escaped = np.linalg.norm(again.places - stops.places[doubtful], axis=1) > _ESCAPED
            doubtful = doubtful[escaped]
            if trail is not None:
                for places in detour:
                    trail.append(trail[-1].copy())
                    trail[-1][doubtful] = places[escaped]
            stops.places[doubtful], stops.weights[doubtful] = again.places[escaped], again.weights[escaped]
        return stops

    def _ascend(self, starts: np.ndarray, trail: list[np.ndarray] | None) -> Stops:
        """Step until the steps are short. Climbs meet soon, and from then on one leads the others."""
        places, weights = starts.copy(), np.zeros(len(starts))
        moving, leader, steps = np.arange(len(starts)), np.arange(len(starts)), 0
        while len(moving) and steps < self._max_steps:
            first, same = _distinct(places[moving], self._window.grain)
            leader[moving] = moving[first][same]
            moving, leader, steps = moving[first], leader[leader], steps + 1
            means, weights[moving] = self._means(places[moving])
            lengths = np.linalg.norm(means - places[moving], axis=1)
            places[moving] = means
            moving = moving[lengths > max(self._tolerance, 1e-12)]
            if trail is not None:
                trail.append(places[leader])
        return Stops(places[leader], weights[leader], steps, int(np.isin(leader, moving).sum()))


def _distinct(rows: np.ndarray, grain: float) -> tuple[np.ndarray, np.ndarray]:
    """Of the rows that round to the same multiples of `grain`: the first of each set, and each row's set."""
    rounded = np.ascontiguousarray(np.round(rows / grain) + 0.0)  # adding zero turns −0 into 0
    return _sets(rounded.view(np.uint64), np.full(1 << (2 * len(rows)).bit_length(), -1))


@compiled
def _sets(rows: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash table, because `np.unique` on rows takes longer than the step that it saves."""
    first, same, count = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64), 0
    for i in range(len(rows)):
        key = np.uint64(0)
        for d in range(rows.shape[1]):
            key ^= rows[i, d]
            key = (key ^ (key >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        slot, equal = np.int64(key >> np.uint64(32)), False
        while not equal:
            slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                table[slot], first[count] = count, i
                count += 1
            equal = True
            for d in range(rows.shape[1]):
                equal &= rows[i, d] == rows[first[table[slot]], d]
        same[i] = table[slot]
    return first[:count], same


@compiled
def _unrivalled(places: np.ndarray, ranking: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Going down the ranking, keep each place that is still open, and close those within a bandwidth of it."""
    kept, closed = np.zeros(len(places), np.bool_), np.zeros(len(places), np.bool_)
    for i in ranking:
        if closed[i]:
            continue
        kept[i] = closed[i] = True
        for j in range(first[i], last[i]):
            if not closed[j]:
                squares = 0.0
                for d in range(places.shape[1]):
                    squares += (places[i, d] - places[j, d]) ** 2
                closed[j] = squares <= RIM
    return kept
