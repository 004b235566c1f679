"""Rays in the voxel grid. A place is a voxel and an offset from its centre, from −½ to ½."""

import math
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64

from mcfmt.transport.kernel.fresnel import mirrored
from mcfmt.transport.kernel.maths import (
    HALF,
    ONE,
    TINY,
    ZERO,
    Vec,
    along,
    copysign,
    inlined,
    larger,
    smaller,
)
from mcfmt.transport.kernel.records import Divisor, World

Index = tuple[i32, i32, i32]

ONE_VOXEL = HALF, HALF, HALF
NO_FACE, NOWHERE = 3, 4  # in place of an axis: the ray starts in tissue, or never meets any


@inlined
def _to_plane(offset: f32, u: f32, reach: f32) -> f32:
    """Zero, not negative, where rounding has carried the offset a little past the face."""
    return larger(reach - copysign(ONE, u) * offset, ZERO) / (abs(u) + TINY)


@inlined
def next_face(offset: Vec, direction: Vec, reach: Vec) -> tuple[f32, bool, bool]:
    """The distance to the face ahead, and whether it is normal to x or, failing that, to y.

    `reach` is how far those faces lie from the voxel's centre.
    """
    tx = _to_plane(offset[0], direction[0], reach[0])
    ty = _to_plane(offset[1], direction[1], reach[1])
    tz = _to_plane(offset[2], direction[2], reach[2])
    distance = smaller(tx, smaller(ty, tz))
    return distance, bool(tx == distance), bool(ty == distance)


@inlined
def cell_of(world: World, index: Index) -> i32:
    return i32((index[0] + 1) * world.stride_x + (index[1] + 1) * world.stride_y + index[2] + 1)


@inlined
def _quotient(number: u32, divisor: Divisor) -> u32:
    return u32(u64(number) * u64(divisor.factor) >> divisor.shift)


@inlined
def padded_index(world: World, cell: u32) -> tuple[u32, u32, u32]:
    i = _quotient(cell, world.by_stride_x)
    rest = u32(cell - u32(i * u32(world.stride_x)))
    j = _quotient(rest, world.by_stride_y)
    return i, j, u32(rest - u32(j * u32(world.stride_y)))


@inlined
def index_of(world: World, cell: Any) -> Index:
    i, j, k = padded_index(world, u32(cell))
    return i32(i32(i) - 1), i32(i32(j) - 1), i32(i32(k) - 1)


@inlined
def stride_of(world: World, axis: int) -> i32:
    return world.stride_x if axis == 0 else world.stride_y if axis == 1 else i32(1)


@inlined
def signed(stride: i32, u: f32) -> i32:
    return i32(-stride) if f32(u).view(np.int32) < 0 else stride


@inlined
def position_of(world: World, cell: Any, offset: Vec) -> Vec:
    i, j, k = index_of(world, cell)
    return f32(i) + HALF + offset[0], f32(j) + HALF + offset[1], f32(k) + HALF + offset[2]


@inlined
def _split(coordinate: f32, u: f32) -> tuple[i32, f32]:
    """A point on a face belongs to the voxel that the ray is heading into."""
    corner = f32(math.ceil(coordinate)) - ONE if u < ZERO else f32(math.floor(coordinate))
    return i32(corner), coordinate - corner - HALF


@inlined
def _is_tissue(world: World, index: Index) -> bool:
    i, j, k = index
    nx, ny, nz = world.shape
    within = (i >= 0) & (i < nx) & (j >= 0) & (j < ny) & (k >= 0) & (k < nz)
    return bool(within and world.labels[cell_of(world, index)] != 0)


@inlined
def _has_left(index: i32, size: i32, u: f32) -> bool:
    return bool(((index < 0) & (u <= ZERO)) | ((index >= size) & (u >= ZERO)))


@inlined
def _cross(index: Index, offset: Vec, direction: Vec) -> tuple[Index, Vec, int]:
    """Move into the next voxel, and say through which axis."""
    distance, on_x, on_y = next_face(offset, direction, ONE_VOXEL)
    axis = 0 if on_x else 1 if on_y else 2
    i, j, k = index
    index = (
        i32(i + i32(copysign(ONE, direction[0]))) if axis == 0 else i,
        i32(j + i32(copysign(ONE, direction[1]))) if axis == 1 else j,
        i32(k + i32(copysign(ONE, direction[2]))) if axis == 2 else k,
    )
    return index, mirrored(along(offset, distance, direction), axis), axis


@inlined
def find_entry(world: World, point: Vec, direction: Vec, embedded: bool) -> tuple[i32, Vec, int]:
    """Where the ray through `point` enters the body: cell, offset, and the axis of the face.

    From the outside the ray is followed forward. A flat aperture cuts into a stepped surface, so
    from within tissue it is followed back to the surface, unless it is `embedded`.
    """
    i, x = _split(point[0], direction[0])
    j, y = _split(point[1], direction[1])
    k, z = _split(point[2], direction[2])
    index, offset = (i, j, k), (x, y, z)
    if _is_tissue(world, index):
        # Not by negation: −0 would send a ray that runs along a face through it.
        back = along((ZERO, ZERO, ZERO), -ONE, direction)
        while not embedded:
            behind, beyond, axis = _cross(index, offset, back)
            if not _is_tissue(world, behind):
                return cell_of(world, index), mirrored(beyond, axis), axis
            index, offset = behind, beyond
        return cell_of(world, index), offset, NO_FACE
    while not (
        _has_left(index[0], world.shape[0], direction[0])
        | _has_left(index[1], world.shape[1], direction[1])
        | _has_left(index[2], world.shape[2], direction[2])
    ):
        index, offset, axis = _cross(index, offset, direction)
        if _is_tissue(world, index):
            return cell_of(world, index), offset, axis
    return i32(0), offset, NOWHERE
