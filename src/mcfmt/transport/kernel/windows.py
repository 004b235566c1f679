"""Weight windows. A photon below its voxel's window plays roulette, and one above it splits.

Both keep the expected weight, so no choice of windows can bias a mean. A plain run has one window
everywhere, with no upper edge.
"""

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32

from mcfmt.transport.kernel import rng
from mcfmt.transport.kernel.atomics import add
from mcfmt.transport.kernel.layout import ROULETTE
from mcfmt.transport.kernel.maths import HALF, ONE, inlined, smaller
from mcfmt.transport.kernel.records import (
    LEVELS_AN_OCTAVE,
    MOST_FORKS,
    Photon,
    Scores,
    World,
)

MOST_COPIES = f32(16)
_ONE_BITS, _BITS_A_LEVEL = ONE.view(i32), i32(2**23 // LEVELS_AN_OCTAVE)


@inlined
def _weight_at_level_zero(photon: Photon) -> f32:
    """Times 2^(level / 8), near enough, by adding to a float's exponent."""
    return photon.weight * i32(_ONE_BITS + i32(photon.level * _BITS_A_LEVEL)).view(np.float32)


@inlined
def is_light(photon: Photon, world: World) -> bool:
    return bool(_weight_at_level_zero(photon) < world.roulette_below)


@inlined
def is_heavy(photon: Photon, world: World) -> bool:
    return bool(_weight_at_level_zero(photon) > world.split_above)


@inlined
def play_roulette(photon: Photon, world: World, scores: Scores) -> bool:
    """Returns whether a light photon survives."""
    weight = _weight_at_level_zero(photon)
    # A replay must lose no photon. Its threshold only guards against denormals, at 10⁻²⁵.
    survives = len(world.numbers) != 0 or rng.side_uniform(photon) * world.survivor < weight
    gain = world.survivor / (weight if survives else world.survivor)
    raised = photon.weight * gain
    add(scores, ROULETTE, photon.weight - raised)
    photon.weight = raised
    return bool(survives)


@inlined
def split(photon: Photon, world: World) -> None:
    """A heavy photon goes on as one copy, and the others wait at a fork."""
    if photon.depth >= MOST_FORKS:
        return
    copies = i32(smaller(_weight_at_level_zero(photon) / world.survivor + HALF, MOST_COPIES))
    photon.weight /= f32(copies)
    fork = world.branches[u32(photon.row), u32(photon.pending)]
    fork.x, fork.y, fork.z = photon.x, photon.y, photon.z
    fork.ux, fork.uy, fork.uz = photon.ux, photon.uy, photon.uz
    fork.weight, fork.flight, fork.life = photon.weight, photon.flight, photon.life
    fork.exact_for = photon.exact_for
    fork.cell, fork.gate, fork.key = photon.cell, photon.gate, rng.side_bits(photon)
    fork.copies, fork.depth, fork.history = copies - 1, photon.depth, photon.history
    photon.pending += 1
    photon.depth += 1


@inlined
def claim_copy(holder: Photon, world: World) -> tuple[i32, i32]:
    """The place of the holder's latest fork in its row, and the number of a copy there."""
    place = i32(holder.pending - 1)
    fork = world.branches[u32(holder.row), u32(place)]
    fork.copies -= 1
    holder.pending -= i32(fork.copies == 0)
    return place, i32(fork.copies)
