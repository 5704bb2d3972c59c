"""Approximate dot products on 8-bit values, with a bound on their error.

Processors with VNNI instructions multiply and add four bytes in the time of one float. Rows and vectors are
rounded to 255 levels each; with x = x̂ + δx and b = b̂ + δb,

    |x·b − x̂·b̂| ≤ ‖δx‖·‖b‖ + ‖x̂‖·‖δb‖
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from visword import compiled
from visword_plugins import simd
from visword_plugins.products import PANEL, ROWS, aligned_zeros
from visword_plugins.simd import LANES

AVAILABLE = ("avx512vnni" if LANES == 16 else "avxvnni") in simd.FEATURES

_INT = ir.IntType(32)


class BytePanels(NamedTuple):
    """`values[p, g, j]` packs dimensions 4g to 4g + 3 of vector j in panel p. The last g holds the start sum."""

    values: np.ndarray
    step: np.ndarray  #: what one level is worth, for each vector
    bias: np.ndarray
    length: float  #: the largest ‖b‖
    error: float  #: the largest ‖δb‖


def pack_bytes(vectors: np.ndarray, bias: np.ndarray) -> BytePanels:
    """Round vectors, whose number is a multiple of PANEL and whose width is one of 16."""
    step = np.maximum(np.abs(vectors).max(axis=1), 1e-30) / 127
    levels = np.rint(vectors / step[:, None]).astype(np.int8)
    # Rows are stored with 128 added, to be unsigned. The start sum takes that off again.
    table = np.column_stack([levels.view(np.int32), -128 * levels.sum(axis=1)])
    values = aligned_zeros((len(table) // PANEL, table.shape[1], PANEL), np.int32)
    values[:] = table.reshape(-1, PANEL, table.shape[1]).transpose(0, 2, 1)
    length, error = (float(np.linalg.norm(v, axis=1).max()) for v in (vectors, vectors - step[:, None] * levels))
    # The integers travel in float vectors, bit for bit.
    return BytePanels(values.view(np.float32), step, bias, length, error)


@compiled
def multiply_bytes(X: np.ndarray, packed: BytePanels, out: np.ndarray, errors: np.ndarray) -> None:
    """out[i, j] = X[i] · vector j + bias j, to within errors[i]. The rows of X fill whole tiles."""
    levels, steps = np.empty(X.shape, np.uint8), np.empty(len(X), np.float32)
    for i in range(len(X)):
        steps[i], length, error = _round_row(X, i, levels)
        errors[i] = error * packed.length + (length + error) * packed.error
    fours, values, groups = levels.view(np.int32), packed.values, X.shape[1] // 4
    for p in range(len(values)):
        at = p * PANEL
        for i in range(0, len(X), ROWS):
            s0 = s1 = s2 = s3 = s4 = s5 = simd.load(values, (p, groups, 0), PANEL)
            for g in range(groups):
                column = simd.load(values, (p, g, 0), PANEL)
                s0 = _add_products(s0, fours[i, g], column)
                s1 = _add_products(s1, fours[i + 1, g], column)
                s2 = _add_products(s2, fours[i + 2, g], column)
                s3 = _add_products(s3, fours[i + 3, g], column)
                s4 = _add_products(s4, fours[i + 4, g], column)
                s5 = _add_products(s5, fours[i + 5, g], column)
            step, bias = simd.load(packed.step, at, PANEL), simd.load(packed.bias, at, PANEL)
            simd.store(out, (i, at), _as_numbers(s0) * step * steps[i] + bias)
            simd.store(out, (i + 1, at), _as_numbers(s1) * step * steps[i + 1] + bias)
            simd.store(out, (i + 2, at), _as_numbers(s2) * step * steps[i + 2] + bias)
            simd.store(out, (i + 3, at), _as_numbers(s3) * step * steps[i + 3] + bias)
            simd.store(out, (i + 4, at), _as_numbers(s4) * step * steps[i + 4] + bias)
            simd.store(out, (i + 5, at), _as_numbers(s5) * step * steps[i + 5] + bias)


@compiled(inline="always")
def _round_row(X: np.ndarray, i: int, levels: np.ndarray) -> tuple[float, float, float]:
    """Fill a row of `levels`. Returns the worth of a level, ‖x‖ and ‖δx‖."""
    peak, squares, slips = simd.full(1e-30, 16), simd.full(0, 16), simd.full(0, 16)
    for d in range(0, X.shape[1], 16):
        x = simd.load(X, (i, d), 16)
        peak, squares = simd.maximum(peak, simd.absolute(x)), squares + x * x
    step = simd.greatest(peak) / np.float32(127)
    scale = np.float32(1) / step
    for d in range(0, X.shape[1], 16):
        exact = simd.load(X, (i, d), 16) * scale + 128
        rounded = simd.floor(exact + 0.5)
        _store_bytes(levels, (i, d), rounded)
        slips += (exact - rounded) * (exact - rounded)
    return step, np.sqrt(simd.total(squares)), step * np.sqrt(simd.total(slips))


@intrinsic
def _store_bytes(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        whole = builder.fptosi(args[2], ir.VectorType(_INT, vector.lanes))
        narrow = builder.trunc(whole, ir.VectorType(ir.IntType(8), vector.lanes))
        builder.store(narrow, simd.address(context, builder, signature, args, narrow.type), align=1)

    return types.none(array, index, vector), generate


@intrinsic
def _add_products(typing: Any, sums: Any, four: Any, column: Any) -> Any:
    """To each integer sum, add four unsigned bytes times the four signed ones in its lane of `column`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not AVAILABLE:
            return args[0]  # never reached, but it has to compile
        spread = simd.spread(builder, args[1], LANES)
        totals, columns = (builder.bitcast(args[i], ir.VectorType(_INT, PANEL)) for i in (0, 2))
        halves = []
        for lanes in (range(LANES), range(LANES, PANEL)):
            total, part = (simd.shuffle(builder, v, v, lanes) for v in (totals, columns))
            halves.append(simd.call_llvm(builder, f"x86.avx512.vpdpbusd.{32 * LANES}", total.type, total, spread, part))
        return builder.bitcast(simd.shuffle(builder, halves[0], halves[1], range(PANEL)), args[0].type)

    return sums(sums, types.int32, column), generate


@intrinsic
def _as_numbers(typing: Any, sums: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(builder.bitcast(args[0], ir.VectorType(_INT, sums.lanes)), args[0].type)

    return sums(sums), generate
