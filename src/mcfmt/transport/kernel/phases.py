"""Modulated light: what is scored at the time t also counts as exp(−iωt), at each frequency.

A photon has no clock of its own. What is left of its gate tells the time, so steady light pays
nothing for this.
"""

import math
from typing import Any

from numpy import float32 as f32
from numpy import uint32 as u32

from mcfmt.transport.kernel.atomics import add
from mcfmt.transport.kernel.maths import ONE, ZERO, inlined, on_circle
from mcfmt.transport.kernel.records import Photon, Scores, World


@inlined
def now(photon: Photon, world: World) -> f32:
    """As an optical path."""
    closing = world.first_close + f32(photon.gate) * world.gate_width
    return closing - photon.life * world.media[u32(photon.label)].n


@inlined
def _lagging(turns: f32) -> tuple[f32, f32]:
    """exp(−2πi·turns), as its real and its imaginary part."""
    imaginary, real = on_circle(turns - f32(math.floor(turns)))
    return real, imaginary


@inlined
def add_waves(world: World, scores: Scores, slot: Any, value: f32, time: f32) -> None:
    """`slot` is that of steady light. Harmonics share one step, and so one sine."""
    real, imaginary, last, cosine, sine = value, ZERO, ZERO, ONE, ZERO
    gates = world.layout.gates
    for k in range(len(world.steps)):
        if world.steps[k] != last:
            last = world.steps[k]
            cosine, sine = _lagging(last * time)
        real, imaginary = real * cosine - imaginary * sine, real * sine + imaginary * cosine
        add(scores, slot + (2 * k + 1) * gates, real)
        add(scores, slot + (2 * k + 2) * gates, imaginary)
