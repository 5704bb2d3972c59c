"""The scoring loop of `asmk`: Hamming distances along inverted lists, of which few are small enough to count."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from visword import Postings, Signature, ViswordError, compiled
from visword_plugins import simd
from visword_plugins.hamming import count_ones

_BLOCK = 32  # postings whose distances are found at once
_INT64 = ir.IntType(64)


def add_similarities(
    query: Signature, weights: np.ndarray, postings: Postings, table: np.ndarray, scores: np.ndarray
) -> None:
    """For each posting of the query's word i, add weights[i] · table[distance]. Beyond the table, add nothing."""
    own, others = (np.ascontiguousarray(side.payload).view(np.int64) for side in (query, postings))
    spans = postings.spans(query.words)
    if own.shape[1] != others.shape[1] or not 0 <= spans.min(initial=0) <= spans.max(initial=0) <= len(others):
        raise ViswordError("The inverted lists are damaged, or were made with other settings than the query.")
    # A tuple's length is part of its type, so the loop is compiled for this width of signature.
    _add(own, weights, spans, postings.documents, others, (0,) * own.shape[1], table, scores)


@intrinsic
def _near(typing: Any, others: Any, first: Any, own: Any, i: Any, width: Any, limit: Any) -> Any:
    """An integer whose bit j is set if row `first + j` of `others` is less than `limit` bits from row i of `own`."""
    count = len(width)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def load(at: int, rows: int) -> Any:
            array = context.make_array(signature.args[at])(context, builder, args[at])
            pointer = builder.gep(array.data, [builder.mul(args[at + 1], _INT64(count))])
            return builder.load(builder.bitcast(pointer, ir.VectorType(_INT64, rows * count).as_pointer()), align=1)

        block, row = load(0, _BLOCK), load(2, 1)
        differing = builder.xor(block, simd.shuffle(builder, row, row, list(range(count)) * _BLOCK))
        ones = simd.call_llvm(builder, f"ctpop.v{_BLOCK * count}i64", differing.type, differing)
        distances = ir.Constant(ir.VectorType(_INT64, _BLOCK), None)
        for column in range(count):
            distances = builder.add(distances, simd.shuffle(builder, ones, ones, range(column, _BLOCK * count, count)))
        near = builder.icmp_signed("<", distances, simd.spread(builder, args[5], _BLOCK))
        return builder.zext(builder.bitcast(near, ir.IntType(_BLOCK)), _INT64)

    return types.int64(others, types.int64, own, types.int64, width, types.int64), generate


@compiled
def _add(
    own: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    documents: np.ndarray,
    others: np.ndarray,
    width: tuple[int, ...],
    table: np.ndarray,
    scores: np.ndarray,
) -> None:
    for i in range(len(own)):
        for first in range(spans[i, 0], spans[i, 1], _BLOCK):
            near = (1 << min(_BLOCK, spans[i, 1] - first)) - 1
            if first + _BLOCK <= len(others):  # a block may run into the next list, but not off the end
                near &= _near(others, first, own, i, width, len(table))
            while near:
                j = np.uint64(first + simd.lowest_bit(near))
                near &= near - 1
                distance = 0
                for column in range(len(width)):
                    distance += count_ones(own[i, column] ^ others[j, column])
                document = np.uint32(documents[j])
                if distance < len(table) and document < len(scores):
                    scores[document] += weights[i] * table[distance]
