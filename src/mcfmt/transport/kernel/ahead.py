"""Look-ups in stages, each of which asks for the memory that the next will read.

A mouse's tables do not fit the cache, and one miss takes as long as a step of all lanes. So the CPU
does other work between the stages, and holds a photon at a surface until its next round.
"""

from numpy import int32 as i32
from numpy import uint32 as u32

from mcfmt.transport.kernel.boxes import AT_ONCE, block_and_probe
from mcfmt.transport.kernel.columns import prefetch
from mcfmt.transport.kernel.maths import ZERO, inlined
from mcfmt.transport.kernel.records import Photon, World
from mcfmt.transport.kernel.surfaces import plane_number
from mcfmt.transport.kernel.voxels import padded_index, signed
from mcfmt.transport.kernel.walk import axis_crossed, enter_block


@inlined
def ask_for_cell(photon: Photon, world: World) -> None:
    cell = u32(photon.cell)
    prefetch(world.slots, cell)
    prefetch(world.labels, cell)
    prefetch(world.levels, cell)


@inlined
def locate(photon: Photon, world: World) -> None:
    photon.i, photon.j, photon.k = padded_index(world, u32(photon.cell))


@inlined
def ask_for_block(photon: Photon, world: World) -> None:
    block, probe = block_and_probe(world, (photon.i, photon.j, photon.k))
    photon.block, photon.box = block, probe
    prefetch(world.boxes.blocks, block)


@inlined
def ask_for_boxes(photon: Photon, world: World) -> None:
    photon.block = first = enter_block(photon, world, photon.block)
    prefetch(world.boxes.table, first)
    prefetch(world.boxes.table, first + AT_ONCE - 1)
    prefetch(world.levels, first)
    prefetch(world.levels, first + AT_ONCE - 1)


@inlined
def hold(photon: Photon) -> None:
    """It then stays where it is, and is not scattered."""
    photon.held, photon.held_hop, photon.held_due = 1, photon.hop, photon.due
    photon.longest_step = ZERO


@inlined
def release(photon: Photon, world: World) -> None:
    photon.held, photon.arrived, photon.hop, photon.due = 0, 0, photon.held_hop, photon.held_due
    photon.longest_step = world.media[u32(photon.label)].longest_step


@inlined
def _lower_cell(photon: Photon) -> u32:
    """Of the two at the face that it has crossed."""
    return u32(photon.cell - max(photon.hop, 0))


@inlined
def ask_for_facet(photon: Photon, world: World) -> None:
    """And for the labels along which the ray may pass over a step."""
    prefetch(world.facets, _lower_cell(photon) >> 5)
    cell, hop_y = photon.cell, signed(world.stride_y, photon.uy)
    for line in (cell, i32(cell + signed(world.stride_x, photon.ux))):
        prefetch(world.labels, line)
        prefetch(world.labels, line + hop_y)


@inlined
def ask_for_plane(photon: Photon, world: World) -> None:
    prefetch(world.planes, plane_number(world, _lower_cell(photon), axis_crossed(photon, world)))
