"""Find a voxel's box. `records.Boxes` describes the tables."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64

from mcfmt.transport.kernel.atomics import ON_CPU
from mcfmt.transport.kernel.columns import lowest
from mcfmt.transport.kernel.maths import HALF, Vec, copysign, inlined
from mcfmt.transport.kernel.records import World

DIGIT_BITS, LAST_PLACE = 4, 7
BEHIND_SHIFT, LABEL_SHIFT = 3 * DIGIT_BITS, 6 * DIGIT_BITS
EIGHTS = 0x888888
AT_ONCE = 16  # the CPU tries so many boxes, and so reads past the last
_JUST_WITHIN = f32(1 - 2e-5)


@inlined
def block_and_probe(world: World, index: tuple[u32, u32, u32]) -> tuple[u32, u32]:
    i, j, k = index
    both = world.boxes.x[i] + world.boxes.y[j] + world.boxes.z[k]
    return u32(both >> u64(32)), u32(both)


def find_box(table: Any, first: u32, probe: u32) -> u32:
    """The number of the box that holds a voxel."""
    while u32(probe - table[first]) & u32(EIGHTS) != u32(EIGHTS):
        first = u32(first + u32(1))
    return first


@overload(find_box, **ON_CPU)
def _find_box(table: Any, first: Any, probe: Any) -> Any:
    def on_cpu(table: Any, first: u32, probe: u32) -> u32:
        holding = _holding(table, first, probe)
        while not holding:
            first = u32(first + u32(AT_ONCE))
            holding = _holding(table, first, probe)
        return u32(first + lowest(holding))

    return on_cpu


@intrinsic
def _holding(typing_context: Any, table: Any, first: Any, probe: Any) -> Any:
    """A bit for each of the boxes from `first` on that holds the voxel."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), AT_ONCE)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        probes = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        probes = builder.shuffle_vector(probes, probes, vector(None))
        seen, eights = builder.sub(probes, builder.load(address, align=4)), vector(EIGHTS)
        holds = builder.icmp_unsigned("==", builder.and_(seen, eights), eights)
        return builder.zext(builder.bitcast(holds, ir.IntType(AT_ONCE)), ir.IntType(64))

    return numba.uint64(table, numba.intp, numba.uint32), generate


@inlined
def label_of(box: u32) -> i32:
    return i32(box >> u32(LABEL_SHIFT))


@inlined
def _reach(box: u32, axis: int, u: f32) -> f32:
    ahead = u32(box >> u32(BEHIND_SHIFT)) if f32(u).view(np.int32) < 0 else box
    return f32(i32(u32(ahead >> u32(DIGIT_BITS * axis)) & u32(LAST_PLACE))) + HALF


@inlined
def reach_of(box: u32, direction: Vec) -> Vec:
    """How far the faces ahead lie from the voxel's centre."""
    return _reach(box, 0, direction[0]), _reach(box, 1, direction[1]), _reach(box, 2, direction[2])


@inlined
def voxels_along(offset: f32) -> i32:
    """To the voxel that holds this offset. A point on a box's face counts as within."""
    return i32(offset * _JUST_WITHIN + copysign(HALF, offset))
