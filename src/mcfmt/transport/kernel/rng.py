"""Random numbers. A photon's streams depend only on the run's stream key and its own number.

Scattering reads sfc32, whose 32-bit steps vectorise. Launch, Fresnel and roulette draws read a
SplitMix64 side stream, so the n-th scattering gets the same numbers whatever else happened.
"""

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32
from numpy import uint64 as u64

from mcfmt.transport.kernel.maths import inlined
from mcfmt.transport.kernel.records import Photon

State = tuple[u32, u32, u32, u32]

ALL_BITS = u32(2**32 - 1)
_GOLDEN = u64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = u64(0xBF58476D1CE4E5B9), u64(0x94D049BB133111EB)
_STEP_23, _HALF_STEP_23 = f32(2.0**-23), f32(2.0**-24)
_STEP_18, _HALF_STEP_18 = f32(2.0**-18), f32(2.0**-19)


@inlined
def mix(z: u64) -> u64:
    """SplitMix64's output function, a bijection that hides any pattern in its input."""
    z = (z ^ (z >> u64(30))) * _MIX_1
    z = (z ^ (z >> u64(27))) * _MIX_2
    return z ^ (z >> u64(31))


@inlined
def sfc32(state: State) -> tuple[u32, State]:
    a, b, c, counter = state
    bits = u32(a + b + counter)
    rotated = u32(u32(c << u32(21)) | u32(c >> u32(11)))
    return bits, (
        u32(b ^ u32(b >> u32(9))),
        u32(c + u32(c << u32(3))),
        u32(rotated + bits),
        u32(counter + u32(1)),
    )


@inlined
def to_uniform(bits: u32) -> f32:
    """The top 23 bits plus a half: exact in float32, and never 0 or 1."""
    return f32(i32(bits >> u32(9))) * _STEP_23 + _HALF_STEP_23


@inlined
def _blend(mask: u32, new: u32, old: u32) -> u32:
    """A conditional here would compile to a masked store, which is slow on AMD's processors."""
    return u32(old ^ u32(u32(old ^ new) & mask))


@inlined
def scattering_draws(photon: Photon, advance: u32) -> tuple[f32, f32, f32]:
    """Uniforms for a free path, a polar angle and, from the 18 bits left over, an azimuth.

    `advance` is ALL_BITS, or 0 to leave the stream where it is.
    """
    first, state = sfc32((photon.a, photon.b, photon.c, photon.counter))
    second, (a, b, c, _) = sfc32(state)
    photon.a, photon.b = _blend(advance, a, photon.a), _blend(advance, b, photon.b)
    photon.c, photon.counter = _blend(advance, c, photon.c), u32(photon.counter + (advance & 2))
    rest = u32(u32(u32(first & u32(511)) << u32(9)) | u32(second & u32(511)))
    return to_uniform(first), to_uniform(second), f32(i32(rest)) * _STEP_18 + _HALF_STEP_18


@inlined
def _keep_side(photon: Photon, state: u64) -> None:
    photon.side_low, photon.side_high = u32(state), u32(state >> u64(32))


@inlined
def side_bits(photon: Photon) -> u64:
    state = (u64(photon.side_high) << u64(32) | u64(photon.side_low)) + _GOLDEN
    _keep_side(photon, state)
    return mix(state)


@inlined
def side_uniform(photon: Photon) -> f32:
    return to_uniform(u32(side_bits(photon) >> u64(32)))


@inlined
def seed(photon: Photon, stream: u64, number: u64) -> None:
    _keep_side(photon, mix(stream ^ mix(number + _GOLDEN)))
    first, second = side_bits(photon), side_bits(photon)
    photon.a, photon.b = u32(first), u32(first >> u64(32))
    photon.c, photon.counter = u32(second), u32(second >> u64(32))
