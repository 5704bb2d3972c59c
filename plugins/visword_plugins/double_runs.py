"""Operations on fixed runs of float64 values, for the rows of small matrices in compiled loops.

A loop over a handful of values spends its time on mispredicted ends. A whole run takes a few instructions and no
branch. Rows must be padded to whole runs: nothing here checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from visword_plugins import simd

RUN = 16

_DOUBLES = ir.VectorType(ir.DoubleType(), RUN)


@intrinsic
def set_zero(typing: Any, target: Any, to: Any) -> Any:
    """Clear the run from `target[to]` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(ir.Constant(_DOUBLES, None), simd.address(context, builder, signature, args, _DOUBLES), align=1)

    return types.none(target, to), generate


@intrinsic
def add_scaled(typing: Any, target: Any, to: Any, factor: Any, source: Any, at: Any) -> Any:
    """Add `factor` times the run from `source[at]` on to the one from `target[to]` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        into = simd.address(context, builder, signature, args, _DOUBLES)
        out_of = simd.address(context, builder, types.none(source, at), args[3:], _DOUBLES)
        terms = simd.spread(builder, args[2], RUN), builder.load(out_of, align=1), builder.load(into, align=1)
        builder.store(simd.call_llvm(builder, f"fmuladd.v{RUN}f64", _DOUBLES, *terms), into, align=1)

    return types.none(target, to, types.float64, source, at), generate
