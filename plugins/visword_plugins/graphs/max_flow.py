"""The exact maximum flow and minimum cut, by two search trees that are kept between paths (Boykov and Kolmogorov 2004).

A node's two terminal edges are held as one number, its excess: what the source can still send to it or, if negative,
what it can still send to the sink. Adding a constant to both edges changes no cut, so any change of the terminal
weights is a change of the excess, and the flow found so far stays valid (Boykov and Jolly 2001).
"""

import numpy as np

from visword import ViswordError, compiled

_FREE, _ROOT, _ORPHAN = -1, -2, -3  # in place of the arc to a node's parent
_FAR = 1 << 30


class MaxFlow:
    """A graph of (edges, 2) `pairs`. `weights` are the capacities from first to second; `reverse` defaults to them."""

    def __init__(self, nodes: int, pairs: np.ndarray, weights: np.ndarray, reverse: np.ndarray | None = None) -> None:
        pairs = np.ascontiguousarray(pairs, np.int32).reshape(-1, 2)
        if len(pairs) and not 0 <= pairs.min() <= pairs.max() < nodes:
            raise ViswordError(f"The edges must join nodes from 0 to {nodes - 1}.")
        forward = _capacities(weights, len(pairs))
        backward = forward if reverse is None else _capacities(reverse, len(pairs))
        self._starts = np.zeros(nodes + 2, np.uint32)
        self._heads, self._sisters = np.empty((2, 2 * len(pairs)), np.uint32)
        self._room = np.empty(2 * len(pairs))
        _link(pairs, forward, backward, self._starts, self._heads, self._sisters, self._room)
        self._source, self._net, self._excess = np.zeros((3, nodes))

    def cut(self, source: np.ndarray | float, sink: np.ndarray | float = 0.0) -> np.ndarray:
        """True for the nodes on the source's side, given finite terminal weights, which may be negative.

        Of all minimum cuts it is the one with the fewest such nodes. A further call starts from this one's flow.
        """
        net = np.zeros_like(self._net) + source - sink
        if not np.isfinite(net).all():
            raise ViswordError("The terminal weights of a cut must be finite.")
        self._excess += net - self._net
        self._source[:], self._net = source, net
        side = np.sign(self._excess).astype(np.int8)
        _saturate(self._starts, self._heads, self._sisters, self._room, self._excess, side)
        return side > 0

    @property
    def value(self) -> float:
        """The flow that has left the source, which equals the weight of the last cut."""
        return float(self._source.sum() - np.maximum(self._excess, 0).sum())


def _capacities(weights: np.ndarray, edges: int) -> np.ndarray:
    weights = np.ascontiguousarray(weights, np.float64)
    if weights.shape != (edges,) or (edges and not 0 <= weights.min() <= weights.max() < np.inf):
        raise ViswordError(f"Each of the {edges:,} edges needs one finite weight of at least 0.")
    return weights


@compiled
def _link(
    pairs: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    starts: np.ndarray,
    heads: np.ndarray,
    sisters: np.ndarray,
    room: np.ndarray,
) -> None:
    """Sort the arcs by their tails. An arc's sister runs the other way."""
    for e in range(len(pairs)):
        starts[np.uint32(pairs[e, 0] + 2)] += 1
        starts[np.uint32(pairs[e, 1] + 2)] += 1
    for node in range(2, len(starts)):
        starts[node] += starts[node - 1]
    for e in range(len(pairs)):
        i, j = np.uint32(pairs[e, 0]), np.uint32(pairs[e, 1])
        there = starts[i + 1]
        starts[i + 1] += 1
        back = starts[j + 1]
        starts[j + 1] += 1
        heads[there], sisters[there], room[there] = j, back, forward[e]
        heads[back], sisters[back], room[back] = i, there, backward[e]


@compiled
def _saturate(
    starts: np.ndarray, heads: np.ndarray, sisters: np.ndarray, room: np.ndarray, excess: np.ndarray, side: np.ndarray
) -> None:
    """Grow the source's tree (side 1) and the sink's (−1) until they no longer meet.

    The steps are closures, which numba inlines: calls with this many arrays cost more than the steps themselves.
    """
    nodes = len(excess)
    parent, depth = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    checked = np.empty(nodes, np.int64)  # when a node's depth was last known to be right
    # The active nodes and the orphans wait in rings, of a size that a mask wraps.
    mask = 1
    while mask < nodes:
        mask = 2 * mask + 1
    active, orphans, waiting = np.empty(mask + 1, np.uint32), np.empty(mask + 1, np.uint32), np.empty(nodes, np.int8)
    ends = np.empty(2, np.int64)

    def activate(i: int) -> None:
        if not waiting[i]:
            waiting[i], active[np.uint64(ends[0] & mask)] = 1, i
            ends[0] += 1

    def orphan(i: int) -> None:
        parent[i], orphans[np.uint64(ends[1] & mask)] = _ORPHAN, i
        ends[1] += 1

    def grow(i: int) -> int:
        """Take in the free neighbours. Returns an arc from the source's tree to the sink's, or −1."""
        for arc in range(starts[i], starts[i + 1]):
            j = heads[arc]
            if side[j] != side[i]:
                along = np.uint32(arc) if side[i] > 0 else sisters[arc]
                if room[along] > 0:
                    if side[j]:
                        return np.int64(along)  # type: ignore[return-value]
                    side[j], parent[j], depth[j], checked[j] = side[i], sisters[arc], depth[i] + 1, checked[i]
                    activate(j)
        return -1

    def narrowest(i: int, flow: float) -> float:
        while parent[i] >= 0:
            arc = np.uint32(parent[i])
            flow, i = min(flow, room[sisters[arc] if side[i] > 0 else arc]), heads[arc]
        return min(flow, abs(excess[i]))

    def push(i: int, flow: float) -> None:
        """Send flow between a node and its terminal. Nodes below a filled arc lose their parents."""
        while parent[i] >= 0:
            arc = np.uint32(parent[i])
            along = sisters[arc] if side[i] > 0 else arc
            room[along] -= flow
            room[sisters[along]] += flow
            if room[along] <= 0:
                orphan(i)
            i = heads[arc]
        excess[i] -= side[i] * flow
        if excess[i] == 0:
            orphan(i)

    def distance(start: int, now: int) -> int:
        """The steps to the terminal, or _FAR below an orphan. They are noted along the way for the next search."""
        i, steps = start, 0
        while checked[i] != now and parent[i] >= 0:
            i, steps = heads[np.uint32(parent[i])], steps + 1
        if parent[i] == _ORPHAN:
            return _FAR
        steps += 1 if parent[i] == _ROOT else depth[i]
        i, left = start, steps
        while checked[i] != now and parent[i] >= 0:
            checked[i], depth[i] = now, left
            i, left = heads[np.uint32(parent[i])], left - 1
        return steps

    def adopt(i: int, now: int) -> None:
        """Give an orphan the parent nearest to its terminal, or set it free and orphan its children."""
        best, least = _FREE, _FAR
        for arc in range(starts[i], starts[i + 1]):
            if side[heads[arc]] == side[i] and room[sisters[arc] if side[i] > 0 else np.uint32(arc)] > 0:
                steps = distance(heads[arc], now)
                if steps < least:
                    best, least = np.int64(arc), steps  # type: ignore[assignment]
        parent[i], checked[i], depth[i] = best, now, least + 1
        if best == _FREE:
            for arc in range(starts[i], starts[i + 1]):
                j = heads[arc]
                if side[j] == side[i]:
                    if room[sisters[arc] if side[i] > 0 else np.uint32(arc)] > 0:
                        activate(j)
                    if parent[j] == sisters[arc]:
                        orphan(j)
            side[i] = 0

    ends[0] = ends[1] = served = adopted = now = 0
    for node in range(nodes):
        parent[node], depth[node], checked[node], waiting[node] = _ROOT if side[node] else _FREE, 1, 0, 0
        if side[node]:
            activate(node)
    while served < ends[0]:
        current = active[np.uint64(served & mask)]
        bridge = grow(current) if side[current] else -1
        if bridge < 0:
            waiting[current], served = 0, served + 1
            continue
        now += 1
        sides, amount = (heads[sisters[bridge]], heads[bridge]), room[bridge]
        for end in sides:
            amount = narrowest(end, amount)
        room[bridge] -= amount
        room[sisters[bridge]] += amount
        for end in sides:
            push(end, amount)
        while adopted < ends[1]:
            adopt(orphans[np.uint64(adopted & mask)], now)
            adopted += 1
