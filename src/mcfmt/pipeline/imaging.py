"""The stages from a Jacobian and its data to an image."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mcfmt.data.greens import Factors
from mcfmt.data.measurements import Measurements, without
from mcfmt.inverse.lcurve import LCurve, choose, l_curve
from mcfmt.inverse.reconstruct import Lambda, Reconstruction, solve
from mcfmt.inverse.system import System
from mcfmt.inverse.tikhonov import Penalty, Problem
from mcfmt.io.formats.volumes import World
from mcfmt.jobs.products import Map
from mcfmt.operators.jacobian import Jacobian
from mcfmt.progress import Progress

if TYPE_CHECKING:
    from mcfmt.study.schema.inversion import Noise


@dataclass(frozen=True)
class Constraints:
    nonnegative: bool
    sparsity: float


def with_noise(data: Measurements, noise: "Noise | None") -> Measurements:
    if not noise:
        return data
    variance = noise.stated()._variance(data.values, data.baseline)
    variance += 0 if data.sigma is None else data.sigma**2
    return data._with(sigma=np.sqrt(variance))


def equations(
    factors: Factors, data: Measurements, born: bool, noise: "Noise | None" = None
) -> System:
    return System(Jacobian(*factors, data.pairs), with_noise(data, noise), born)


def without_wild(data: Measurements, screened: Measurements) -> Measurements:
    kept = set(screened.pairs)
    return without(data, np.array([pair not in kept for pair in data.pairs]))


@dataclass(frozen=True)
class Posing:
    """How a Jacobian and its data make a regularised problem."""

    born: bool
    penalty: Penalty
    depth_weighting: float

    def problem(self, factors: Factors, data: Measurements, curve: LCurve | None = None) -> Problem:
        """The problem's own `curve` saves finding its scales again."""
        system, scales = equations(factors, data, self.born), curve.scales if curve else None
        return Problem(system, self.penalty, self.depth_weighting, scales)


def trace_lcurve(problem: Problem, down_to_noise: bool) -> LCurve:
    return l_curve(problem, down_to_noise, Progress("L-curve steps at most", interval=15))


def find_image(
    problem: Problem, curve: LCurve, lam: Lambda, constraints: Constraints, world: World | None
) -> tuple[Reconstruction, Map, Map]:
    progress = Progress("iterations", interval=15)
    result = solve(
        problem, choose(curve, lam), curve, constraints.nonnegative, constraints.sparsity, progress
    )
    origin = "simulated" if result.simulated else "measured"
    what = result._measurand
    return (
        result,
        Map(result.image, result.grid, f"{what.image} in {what.image_unit}, {origin} data", world),
        Map(result.sensitivity, result.grid, "relative sensitivity", world),
    )
