"""One step down a tree of words: among the children of each row's nodes, those nearest to it.

Children are ranked by ‖b‖² − 2 x·b, in 8 bits where the processor is quick at that. The rows are first sorted by
node, so that a node's children are read once and meet all of its rows in one matrix product.
"""

import numpy as np

from visword import DataError, compiled
from visword_plugins import byte_products, simd
from visword_plugins.byte_products import BytePanels, multiply_bytes, pack_bytes
from visword_plugins.products import PANEL, ROWS, aligned_scratch, aligned_zeros, multiply, pack

_BLOCK = 4 * ROWS
_RUN = 32  # scores that are compared at once; each node's children fill whole runs
_PIECE = 4096  # children that are laid out at once


def as_points(rows: np.ndarray) -> np.ndarray:
    """Packed bits as zeros and ones, whose squared distance is Hamming's. Real rows stay as they are."""
    return np.unpackbits(rows, axis=1).astype(np.float32) if rows.dtype == np.uint8 else rows


def centred(rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The points less `centre`, which shortens the errors of rounding, with zeros added to fill whole vectors."""
    padded = aligned_zeros((len(rows), -(-len(centre) // 16) * 16))
    np.subtract(as_points(rows), centre, out=padded[:, : len(centre)])
    return padded


def require_found(index: np.ndarray) -> None:
    """A child whose distance overflows is never kept."""
    if (index < 0).any():
        raise DataError("The descriptors are too large for their distances to be measured. Scale them down.")


class Level:
    """The children of node p are `children[starts[p] : starts[p + 1]]`, and there is at least one."""

    def __init__(self, children: np.ndarray, starts: np.ndarray, centre: np.ndarray) -> None:
        counts = np.diff(starts)
        rooms = -(-counts // _RUN) * _RUN
        self._count, self._starts, self._slots = len(children), starts, np.append(0, np.cumsum(rooms))
        self._widest = int(rooms.max())
        held = np.full(self._slots[-1], -1)
        held[np.arange(len(children)) + np.repeat(self._slots[:-1] - starts[:-1], counts)] = np.arange(len(children))
        pieces = (_weights(children, held[at : at + _PIECE], centre) for at in range(0, len(held), _PIECE))
        in_bytes = byte_products.AVAILABLE
        self._floats = None if in_bytes else _joined([pack(*piece) for piece in pieces])
        self._bytes = _joined_bytes([pack_bytes(*piece) for piece in pieces]) if in_bytes else None

    def descend(self, points: np.ndarray, nodes: np.ndarray, keep: int) -> np.ndarray:
        """For each of the `centred` points, the `keep` nearest children of its row of `nodes`, nearest first.

        Where the nodes have fewer children than that, the rest is −1.
        """
        kept = np.full((len(points), min(keep, self._count)), -1, np.int32)
        scores = np.full(kept.shape, 3e38, np.float32)
        _descend(points, nodes, self._starts, self._slots, self._widest, self._floats, self._bytes, kept, scores)
        require_found(kept[:, 0])
        return kept


def _weights(children: np.ndarray, held: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """−2b and ‖b‖² for each slot. Spare slots are infinitely far."""
    vectors = centred(children[held], centre)
    squares = np.einsum("ij,ij->i", vectors, vectors)
    squares[held < 0] = np.inf
    return -2 * vectors, squares


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts, out=aligned_zeros((sum(map(len, parts)), *parts[0].shape[1:])))


def _joined_bytes(parts: list[BytePanels]) -> BytePanels:
    values, steps, biases, lengths, errors = map(list, zip(*parts, strict=True))
    return BytePanels(_joined(values), _joined(steps), _joined(biases), max(lengths), max(errors))


@compiled
def _descend(
    points: np.ndarray,
    nodes: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    widest: int,
    floats: np.ndarray | None,
    packed: BytePanels | None,
    kept: np.ndarray,
    kept_scores: np.ndarray,
) -> None:
    visitors, ends = _by_node(nodes, len(starts) - 1)
    block, scores = aligned_scratch(_BLOCK, points.shape[1]), aligned_scratch(_BLOCK, widest)
    errors = np.empty(_BLOCK, np.float32)
    for node in range(len(starts) - 1):
        low, high = slots[node], slots[node + 1]
        for start in range(ends[node], ends[node + 1], _BLOCK):
            rows = visitors[start : min(start + _BLOCK, ends[node + 1])]
            _gather(points, rows, block)
            if packed is not None:
                panels = packed.values[low // PANEL : high // PANEL]
                part = BytePanels(panels, packed.step[low:high], packed.bias[low:high], packed.length, packed.error)
                multiply_bytes(block[: -(-len(rows) // ROWS) * ROWS], part, scores, errors)
            if floats is not None:
                multiply(block, 0, len(rows), floats[low // PANEL : high // PANEL], scores)
            _keep_nearest(scores, high - low, starts[node], rows, kept, kept_scores)


@compiled
def _by_node(nodes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: the rows that visit node p are `visitors[ends[p] : ends[p + 1]]`."""
    visitors, ends = np.empty(nodes.size, np.uint32), np.zeros(count + 2, np.int64)
    for i in range(len(nodes)):
        for j in range(nodes.shape[1]):
            ends[nodes[i, j] + 2] += nodes[i, j] >= 0
    for node in range(count):
        ends[node + 2] += ends[node + 1]
    for i in range(len(nodes)):
        for j in range(nodes.shape[1]):
            if nodes[i, j] >= 0:
                visitors[ends[nodes[i, j] + 1]] = i
                ends[nodes[i, j] + 1] += 1
    return visitors, ends


@compiled(inline="always")
def _gather(points: np.ndarray, rows: np.ndarray, block: np.ndarray) -> None:
    for i in range(len(rows)):
        for d in range(0, points.shape[1], 16):
            simd.store(block, (i, d), simd.load(points, (rows[i], d), 16))


@compiled
def _keep_nearest(
    scores: np.ndarray, count: int, first_child: int, rows: np.ndarray, kept: np.ndarray, kept_scores: np.ndarray
) -> None:
    """Insert the children into each row's sorted list. Few beat its last entry, and whole runs are passed over."""
    last = kept.shape[1] - 1
    for i in range(len(rows)):
        row = rows[i]
        limit = kept_scores[row, last]
        if limit > 1e38:
            limit = min(limit, _bound(scores, i, count, last))
        for at in range(0, count, _RUN):
            bits = simd.lanes_at_most(simd.load(scores, (i, at), _RUN), limit)
            while bits:
                child = at + simd.lowest_bit(bits)
                bits &= bits - 1
                score, place = scores[i, child], last
                if score < kept_scores[row, last]:
                    while place > 0 and score < kept_scores[row, place - 1]:
                        kept[row, place], kept_scores[row, place] = kept[row, place - 1], kept_scores[row, place - 1]
                        place -= 1
                    kept[row, place], kept_scores[row, place] = first_child + child, score
            limit = min(limit, kept_scores[row, last])


@compiled
def _bound(scores: np.ndarray, i: int, count: int, rank: int) -> float:
    """A score that the `rank` + 1 least of row i do not exceed: that of this rank among the lanes' minima."""
    lows = simd.load(scores, (i, 0), _RUN)
    for at in range(_RUN, count, _RUN):
        lows = simd.minimum(lows, simd.load(scores, (i, at), _RUN))
    low = simd.least(lows)
    for _ in range(rank):
        lows = simd.where_less(low, lows, lows, np.inf)
        low = simd.least(lows)
    return low
