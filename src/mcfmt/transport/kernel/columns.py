"""Photons as the columns of one buffer, which has a row for each field.

`lane` presents a column as an ordinary record, so the physics reads `photon.x` while LLVM sees
unit-stride loads. Sets of lanes are the bits of a word.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model
from numpy.typing import NDArray

from mcfmt.transport.kernel.maths import inlined
from mcfmt.transport.kernel.records import PHOTON_FIELDS

# A word's worth. Twice as many would crowd the tallies out of the first cache.
LANES = 64
# The padding keeps rows from lying a multiple of 4 kB apart, where they would share cache sets.
_ROW = LANES + 16
_FIELDS = len(PHOTON_FIELDS)
_ZEROS = _FIELDS * _ROW  # a last row, which nothing writes
_CACHE_LINE = 64

START_OF = {name: _ROW * row for row, name in enumerate(PHOTON_FIELDS)}
_PHOTON = numba.types.Record(
    [
        (name, {"type": numba.from_dtype(np.dtype(kind)), "offset": 4 * START_OF[name]})
        for name, kind in PHOTON_FIELDS.items()
    ],
    size=4 * _ROW * _FIELDS,
    aligned=True,
)

Buffer = NDArray[np.uint32]


def new_buffer() -> Buffer:
    memory = np.zeros(_ZEROS + _ROW + _CACHE_LINE, np.uint32)
    return memory[-memory.ctypes.data % _CACHE_LINE // 4 :]


def _address(
    context: Any, builder: Any, signature: Any, arguments: Any, inbounds: bool = True
) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]], inbounds=inbounds)


@intrinsic
def lane(typing_context: Any, buffer: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.bitcast(address, context.get_value_type(_PHOTON))

    return _PHOTON(buffer, numba.intp), generate


@intrinsic
def unequal(typing_context: Any, buffer: Any, first: Any, second: Any) -> Any:
    """The lanes in which the rows at these two starts differ, in a few vector instructions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = ir.VectorType(ir.IntType(32), LANES).as_pointer()
        rows = (_address(context, builder, signature, (arguments[0], at)) for at in arguments[1:])
        values = (builder.load(builder.bitcast(row, pointer), align=4) for row in rows)
        return builder.bitcast(builder.icmp_signed("!=", *values), ir.IntType(LANES))

    return numba.uint64(buffer, numba.intp, numba.intp), generate


@inlined
def nonzero(buffer: Buffer, start: int) -> np.uint64:
    return unequal(buffer, start, _ZEROS)


@intrinsic
def prefetch(typing_context: Any, values: Any, index: Any) -> Any:
    """It is only a hint, so no index is out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        address = builder.bitcast(_address(context, builder, signature, arguments, False), byte)
        builder.call(hint, [address, number(0), number(3), number(1)])
        return context.get_dummy_value()

    return numba.none(values, numba.intp), generate


@intrinsic
def lowest(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return numba.intp(numba.uint64), generate


class _Bits(numba.types.SimpleIteratorType):
    """Its one value is the address of the bits that are left."""


_BITS = _Bits("bits", numba.intp)
register_model(_Bits)(models.OpaqueModel)


@intrinsic
def each(typing_context: Any, bits: Any) -> Any:
    """The places of a word's set bits, for a `for` loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left = cgutils.alloca_once_value(builder, arguments[0])
        return builder.bitcast(left, context.get_value_type(_BITS))

    return _BITS(numba.uint64), generate


@lower_builtin("iternext", _Bits)
@iternext_impl(RefType.UNTRACKED)
def _next_bit(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    left = builder.bitcast(arguments[0], ir.IntType(LANES).as_pointer())
    bits = builder.load(left)
    result.set_valid(any_left := builder.icmp_unsigned("!=", bits, bits.type(0)))
    with builder.if_then(any_left):
        result.yield_(builder.cttz(bits, ir.IntType(1)(1)))
        builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), left)


@intrinsic
def count(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.intp(numba.uint64), generate


@intrinsic
def use_widest_vectors(typing_context: Any) -> Any:
    """In the calling function. On Intel's AVX-512 processors LLVM would use half the width.

    A loop is vectorised before its function is inlined, so each function with one must call this.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # llvmlite's own `add` takes only attributes that have no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return numba.none(), generate


@inlined
def swap(buffer: Buffer, first: int, second: int) -> None:
    for start in range(0, _FIELDS * _ROW, _ROW):
        a, b = np.uint32(start + first), np.uint32(start + second)
        buffer[a], buffer[b] = buffer[b], buffer[a]
