"""Vectors for rows whose length is no multiple of the lanes: the last vector of a row is masked."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from visword_plugins import simd
from visword_plugins.simd import LANES

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _place(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any, Any]:
    """The address of `rows[i, d]`, whether a whole vector fits from there on, and the lanes that do."""
    rows = context.make_array(signature.args[0])(context, builder, args[0])
    d = context.cast(builder, builder.extract_value(args[1], 1), signature.args[1][1], types.intp)
    left = builder.sub(builder.extract_value(rows.shape, 1), d)
    lanes = ir.Constant(ir.VectorType(_INT, LANES), list(range(LANES)))
    mask = builder.icmp_signed("<", lanes, simd.spread(builder, builder.trunc(left, _INT), LANES))
    whole = builder.icmp_signed(">=", left, left.type(LANES))
    return simd.address(context, builder, signature, args, _VECTOR), whole, mask


@intrinsic
def load(typing: Any, rows: Any, index: Any) -> Any:
    """LANES values from `rows[i, d]` on, with zeros for those past the end of the row."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        at, whole, mask = _place(context, builder, signature, args)
        # Masks are slow on some processors, so only the last vector takes one.
        with builder.if_else(whole) as (plain, masked):
            with plain:
                first = builder.load(at, align=1), builder.block
            with masked:
                name = f"masked.load.v{LANES}f32.p0"
                second = simd.call_llvm(builder, name, _VECTOR, at, _INT(1), mask, _VECTOR(None)), builder.block
        values = builder.phi(_VECTOR)
        values.add_incoming(*first)
        values.add_incoming(*second)
        return values

    return (simd.Vector(LANES)(rows, index), generate) if rows.dtype == types.float32 and rows.ndim == 2 else None


@intrinsic
def store(typing: Any, rows: Any, index: Any, vector: Any) -> Any:
    """Write LANES values from `rows[i, d]` on, but none past the end of the row."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        at, whole, mask = _place(context, builder, signature, args)
        with builder.if_else(whole) as (plain, masked):
            with plain:
                builder.store(args[2], at, align=1)
            with masked:
                simd.call_llvm(builder, f"masked.store.v{LANES}f32.p0", ir.VoidType(), args[2], at, _INT(1), mask)

    return (types.none(rows, index, vector), generate) if rows.dtype == types.float32 and rows.ndim == 2 else None
