"""Smooth surfaces on the voxel walk.

A staircase has up to √3 times the area of the surface that it stands for, because a line can cross
it three or more times where it crosses the surface once. So a ray passes over the steps that it
only clips, and meets the surface at its last crossing. Passing takes no path: the voxels already
hold the body's true volume, and so light stays in it as long as it should.
"""

from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32

from mcfmt.transport.kernel.fresnel import component
from mcfmt.transport.kernel.maths import (
    HALF,
    ONE,
    TINY,
    ZERO,
    Vec,
    bit_count,
    copysign,
    dot,
    inlined,
    larger,
    scaled,
    smaller,
)
from mcfmt.transport.kernel.records import World
from mcfmt.transport.kernel.voxels import index_of, signed, stride_of

FLAT = ZERO, ZERO, ZERO  # in place of the normal of a face that is itself the surface
# In voxels. Longer skims belong to rays within two degrees of the surface: 0.1% of the flux.
_FARTHEST = f32(32)


@inlined
def plane_number(world: World, lower: u32, axis: int) -> u32:
    """Of the face above the cell `lower`."""
    facets, place = world.facets[u32(lower >> u32(5))], u32(lower & u32(31))
    up_to = u32(facets.bits << u32(u32(31) - place))
    facet = u32(u32(facets.before + bit_count(up_to)) * u32(up_to >> u32(31)))
    return u32(u32(facet * u32(3)) + u32(axis))


@inlined
def _plane_at(world: World, cell: Any, axis: int, heading: f32) -> Any:
    lower = cell - stride_of(world, axis) if heading > ZERO else cell
    return world.planes[plane_number(world, u32(lower), axis)]


@inlined
def normal_at(world: World, cell: Any, axis: int, heading: f32) -> Vec:
    """At the face through which a ray with this `heading` along `axis` has entered `cell`.

    It points to the side of that cell.
    """
    if not world.has.facets:
        return FLAT
    plane = _plane_at(world, cell, axis, heading)
    return scaled(copysign(ONE, heading), (plane.x, plane.y, plane.z))


@inlined
def depth_at(world: World, cell: Any, axis: int, heading: f32, offset: Vec, normal: Vec) -> f32:
    """How far behind the true surface a point of that face lies, if it is curved."""
    height = copysign(ONE, heading) * _plane_at(world, cell, axis, heading).height
    return dot(offset, normal) - component(offset, axis) * component(normal, axis) - height


@inlined
def is_curved(normal: Vec) -> bool:
    return bool(dot(normal, normal) > HALF)


@inlined
def thickness(normal: Vec) -> f32:
    """Of the layer that holds the steps."""
    return abs(normal[0]) + abs(normal[1]) + abs(normal[2])


@inlined
def pass_step(
    world: World, cell: Any, offset: Vec, direction: Vec, normal: Vec, n: f32
) -> tuple[i32, Vec]:
    """For a ray that has just left tissue of index `n` and entered `cell`: where it comes back
    without having crossed the true surface. The cell is 0 if it does not."""
    ux, uy, uz = direction
    gap_x, gap_y, gap_z = _gap(offset[0], ux), _gap(offset[1], uy), _gap(offset[2], uz)
    rise, top = dot(direction, normal), HALF * thickness(normal)
    headroom = (top if rise > ZERO else -top - ONE) - dot(offset, normal)
    # It can come back only through a face that leads down, and before it has left the layer.
    descends = (ux * normal[0] < ZERO) & (gap_x * rise <= headroom * abs(ux))
    descends |= (uy * normal[1] < ZERO) & (gap_y * rise <= headroom * abs(uy))
    descends |= (uz * normal[2] < ZERO) & (gap_z * rise <= headroom * abs(uz))
    if (rise > ZERO) & (not descends):
        return i32(0), offset
    per_x, per_y, per_z = ONE / (abs(ux) + TINY), ONE / (abs(uy) + TINY), ONE / (abs(uz) + TINY)
    tx, ty, tz = gap_x * per_x, gap_y * per_y, gap_z * per_z
    end = smaller(abs(headroom) / (abs(rise) + TINY), _FARTHEST)
    i, j, k = index_of(world, cell)
    end = smaller(end, tx + per_x * _room(i, world.shape[0], ux))
    end = smaller(end, ty + per_y * _room(j, world.shape[1], uy))
    end = smaller(end, tz + per_z * _room(k, world.shape[2], uz))
    hop_x, hop_y = signed(world.stride_x, ux), signed(world.stride_y, uy)
    distance = smaller(tx, smaller(ty, tz))
    while distance < end:
        on_x = tx == distance
        on_y = (ty == distance) & (not on_x)
        cell = i32(cell + (hop_x if on_x else hop_y if on_y else signed(i32(1), uz)))
        tx += per_x if on_x else ZERO
        ty += per_y if on_y else ZERO
        tz += ZERO if on_x | on_y else per_z
        label = world.labels[u32(cell)]
        if (label != 0) & (world.media[label].n == n):
            axis = 0 if on_x else 1 if on_y else 2
            # A ray that climbs here and sinks there has truly left, and meets another wall.
            there = normal_at(world, cell, axis, component(direction, axis))
            if (rise > ZERO) & (dot(direction, there) >= ZERO):
                break
            x = _offset(tx - distance, per_x, ux)
            y = _offset(ty - distance, per_y, uy)
            return cell, (x, y, _offset(tz - distance, per_z, uz))
        distance = smaller(tx, smaller(ty, tz))
    return i32(0), offset


@inlined
def _gap(offset: f32, u: f32) -> f32:
    """To the face ahead, along its axis."""
    return larger(HALF - copysign(ONE, u) * offset, ZERO)


@inlined
def _offset(distance: f32, per_voxel: f32, u: f32) -> f32:
    """Of a ray that is so far from the face ahead."""
    return copysign(ONE, u) * (HALF - distance / per_voxel)


@inlined
def _room(index: i32, size: i32, u: f32) -> f32:
    """The voxels ahead, less half of the last, which lies in the rim."""
    return f32(index + 1 if f32(u).view(np.int32) < 0 else size - index) - HALF
