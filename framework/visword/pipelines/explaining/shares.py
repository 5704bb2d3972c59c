"""Each column's term, shared among the keypoints that fed the column.

Under a maximum it goes to the keypoints that reached it. Under a sum S of codes v_i, keypoint i's share is v_i / S.
Where signed codes cancel, that grows without bound, so with A = Σ |v_i| and p = S² / (S² + (0.1 A)²) the share is

    p · v_i / S + (1 − p) · |v_i| / A

The shares sum to 1, their sizes to at most 6, and codes of one sign get exactly v_i / S.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from visword.codes import Cells, Codes, Reduction
from visword.matrices import Matrix, as_matrix
from visword.pipelines.explaining.terms import NotAdditive, Terms, nonzeros, require_columnwise, score_terms
from visword.pipelines.lines import normalized
from visword.pipelines.traces import Trace

_CANCELLING = 0.1


class _Pooling(NamedTuple):
    cells: Cells
    reduction: Reduction
    absolute: bool


class _Watched(Codes):
    """Codes that note how a pooler accumulates them."""

    def __init__(self, codes: Codes, notes: list[_Pooling], absolute: bool = False) -> None:
        self.width, self._codes, self._notes, self._absolute = codes.width, codes, notes, absolute

    def __len__(self) -> int:
        return len(self._codes)

    def __abs__(self) -> Codes:
        return _Watched(abs(self._codes), self._notes, True)

    def to_dense(self) -> np.ndarray:
        return self._codes.to_dense()

    def accumulate(self, cells: Cells, reduction: Reduction) -> Matrix:
        self._notes.append(_Pooling(cells, reduction, self._absolute))
        return self._codes.accumulate(cells, reduction)


def exact_evidence(
    fitted: Any, channels: Sequence[Sequence[Trace]], vector: Matrix, number: int
) -> tuple[float, list[list[np.ndarray]]]:
    """The bias, and each trace's evidence by keypoint. A channel has one trace, or two with its mirror image."""
    bias, terms = score_terms(fitted, vector, number)
    watched = [[_watch(trace) for trace in traces] for traces in channels]
    rows, lines = [sides[0][1] for sides in watched], fitted.lines()
    for line, row in zip(lines, rows, strict=True):
        require_columnwise(line.chain.normalize, row)
    if fitted.channels:
        parts = [normalized(line.chain.normalize, row) for line, row in zip(lines, rows, strict=True)]
        require_columnwise(fitted.normalize, fitted._joined(parts))
    evidence, start = [], 0
    for traces, sides, row in zip(channels, watched, rows, strict=True):
        own = (terms.columns >= start) & (terms.columns < start + row.shape[1])
        poolings = [pooling for pooling, _ in sides]
        evidence.append(_share(Terms(terms.columns[own] - start, terms.amounts[own]), traces, poolings))
        start += row.shape[1]
    # Columns that no keypoint fed have terms too once they are centred. Those belong to no place.
    return bias + terms.amounts.sum() - sum(part.sum() for parts in evidence for part in parts), evidence


def _watch(trace: Trace) -> tuple[_Pooling, Matrix]:
    """How the pooler works, and its result as one row."""
    notes: list[_Pooling] = []
    codes = trace.codes
    row = as_matrix(trace.pool(_Watched(codes, notes)).reshape(1, -1))
    columns, values = nonzeros(row)
    # A pooler that does its own arithmetic is recognised if it gives a multiple of a plain sum or maximum.
    everything = Cells(np.zeros((len(codes), 1), np.int32), 1)
    reductions: tuple[Reduction, ...] = ("sum", "max")
    for pooling in notes if len(notes) == 1 else [_Pooling(everything, each, False) for each in reductions]:
        if row.shape[1] != pooling.cells.total * codes.width:
            continue
        plain = (abs(codes) if pooling.absolute else codes).accumulate(pooling.cells, pooling.reduction)
        fed, sums = nonzeros(as_matrix(plain.reshape(1, -1)))
        if not np.isin(columns, fed).all():
            continue
        sums = sums[np.searchsorted(fed, columns)]
        if len(notes) == 1 or abs(sums @ values) >= (1 - 1e-5) * np.linalg.norm(sums) * np.linalg.norm(values):
            return pooling, row
    raise NotAdditive(f"the pooler {type(trace.line.chain.pooler).__name__} is neither a sum nor a maximum in cells")


def _share(terms: Terms, traces: Sequence[Trace], poolings: Sequence[_Pooling]) -> list[np.ndarray]:
    count = len(terms.columns)
    feeds = [list(_feeds(terms.columns, *pair)) if count else [] for pair in zip(traces, poolings, strict=True)]
    if poolings[0].reduction == "max":
        feeds = _winners(feeds, count)
    sums, sizes = np.zeros(count), np.zeros(count)
    for _, places, values in (feed for side in feeds for feed in side):
        sums += np.bincount(places, values, count)
        sizes += np.bincount(places, np.abs(values), count)
    sizes[sizes == 0] = 1
    damped = np.square(sums) + np.square(_CANCELLING * sizes)
    by_value, by_size = terms.amounts * sums / damped, terms.amounts * (1 - np.square(sums) / damped) / sizes
    evidence = [np.zeros(len(trace.codes)) for trace in traces]
    for total, side in zip(evidence, feeds, strict=True):
        for keypoints, places, values in side:
            total += np.bincount(keypoints, by_value[places] * values + by_size[places] * np.abs(values), len(total))
    return evidence


#: Keypoints, the places among the terms that they feed, and the codes that they feed them with.
_Feed = tuple[np.ndarray, np.ndarray, np.ndarray]


def _feeds(columns: np.ndarray, trace: Trace, pooling: _Pooling) -> Iterator[_Feed]:
    for keypoints, within, values in trace.entries():
        for cells in pooling.cells.members.T:
            fed = cells[keypoints] * np.int64(trace.codes.width) + within  # negative outside all cells
            places = np.searchsorted(columns, fed)
            used = columns.take(places, mode="clip") == fed
            chosen = np.abs(values[used]) if pooling.absolute else values[used]
            yield keypoints[used].astype(np.int32), places[used].astype(np.int32), chosen


def _winners(feeds: list[list[_Feed]], count: int) -> list[list[_Feed]]:
    best = np.full(count, -np.inf, np.float32)
    for _, places, values in (feed for side in feeds for feed in side):
        np.maximum.at(best, places, values)
    return [[(k[won], p[won], v[won]) for k, p, v in side for won in [v == best[p]]] for side in feeds]
