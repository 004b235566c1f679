"""Henyey–Greenstein scattering."""

from numpy import float32 as f32

from mcfmt.transport.kernel.maths import (
    HALF,
    ONE,
    TWO,
    ZERO,
    Vec,
    along,
    copysign,
    inlined,
    larger,
    on_circle,
    scaled,
    sqrt,
)


@inlined
def henyey_greenstein(g: f32, uniform: f32) -> f32:
    """The cosine of a deflection: the usual inverse CDF, rearranged so that g = 0 is no pole."""
    s = TWO * uniform - ONE
    t = (s + g) / (ONE + g * s)
    return t + HALF * g * (ONE - t * t)


@inlined
def deflect(direction: Vec, cosine: f32, uniform: f32) -> Vec:
    """Turn a unit vector by a polar angle, towards the azimuth that `uniform` selects.

    The deflection is built about ±z and carried to `direction` by the Householder reflection
    that exchanges the two. Taking the farther pole avoids both a singularity and a branch.
    """
    ux, uy, uz = direction
    sine = sqrt(larger(ONE - cosine * cosine, ZERO))
    cos_azimuth, sin_azimuth = on_circle(uniform)
    px, py = sine * cos_azimuth, sine * sin_azimuth
    overlap = px * ux + py * uy
    mirror = ux, uy, uz + copysign(ONE, uz)
    tx, ty, tz = scaled(overlap / (ONE + abs(uz)), mirror)
    return along((px - tx, py - ty, -tz), cosine, direction)
