"""Fewer scatterings with the same effect.

Once light is diffuse, it is moved only by the rates μs·(1 − gˡ) at which the first few Legendre
moments of its direction decay. Two fixed angles, by Gauss's rule for the weight (1 − μ)·p(μ), keep
four of them. For g = 0.9 that takes a quarter as many events.

The first light to arrive is not diffuse, so runs that resolve time are exact.
"""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.medium import SPEED_OF_LIGHT, Medium
from mcfmt.scene.sensors import Gates

Scattering = Literal["exact", "condensed"]

# In transport lengths: how far light from an emitter, or from a clear tissue, is scattered exactly.
EXACT_FOR = 2.0
_CROSSINGS = 4  # of the volume, in vacuum: light that takes so long is no longer early
_LEAST_MUSP = 0.1  # 1/mm; a clearer tissue can carry a beam
_LEAST_G, _MOST_G = 0.65, 0.995  # below, too little is saved; above, the moments cancel


class TwoAngles(NamedTuple):
    events: float  # for each exact one
    wide_share: float
    wide_cosine: float
    narrow_cosine: float


def is_condensed(scattering: str) -> bool:
    if scattering not in get_args(Scattering):
        raise InputError(f"scattering is {scattering!r}; give exact or condensed")
    return scattering == "condensed"


def resolves_time(gates: Gates | None, grid: Grid) -> bool:
    """Whether a gate may hold only early or late light. One that is a mere time limit does not."""
    if gates is None:
        return False
    across = math.hypot(*grid.shape) * grid.voxel / SPEED_OF_LIGHT
    return gates.count > 1 or gates.start > 0 or gates.end < _CROSSINGS * across


def two_angles(medium: Medium) -> TwoAngles | None:
    """None for a medium that stays exact. In a dark one, the light that goes far is a beam."""
    if not (medium.musp >= max(_LEAST_MUSP, medium.mua) and _LEAST_G <= medium.g <= _MOST_G):
        return None
    g = medium.g
    means = 1, g, (1 + 2 * g**2) / 3, (3 * g + 2 * g**3) / 5, (7 + 20 * g**2 + 8 * g**4) / 35
    m = -np.diff(means)  # of (1 − μ)·μᵏ
    constant, linear = np.linalg.solve([m[:2], m[1:3]], -m[2:])
    cosines = np.sort(np.roots([1, linear, constant]))
    rates = np.linalg.solve(np.array([[1, 1], cosines]), m[:2]) / (1 - cosines)
    return TwoAngles(rates.sum(), rates[0] / rates.sum(), *cosines)
