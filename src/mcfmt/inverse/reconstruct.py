"""The image."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mcfmt.data.measurand import Measurand, measurand
from mcfmt.data.measurements import Measurements
from mcfmt.errors import InputError, number
from mcfmt.inverse.lcurve import LCurve, Rule, choose, l_curve
from mcfmt.inverse.system import System
from mcfmt.inverse.tikhonov import OnProgress, Penalty, Problem
from mcfmt.operators.model import ForwardModel
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats

Lambda = float | Literal["lcurve", "discrepancy"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Reconstruction:
    """`image[x, y, z]` is the yield η·μaf, as a mean over the `tissue` (mm³) in each voxel.

    `lam` is the λ that was used, and `rule` how it was chosen: "given", "discrepancy", "corner",
    or "fallback" where the L-curve had no corner. `observed` and `predicted` hold each pair's
    value, or its Born ratio, and `residual` is their relative misfit, weighted as in the fit.
    `sensitivity` is the data's response to dye in each voxel, relative to the largest.
    Of `luminescent` light, the image is the emission in photons/s/mm³.
    """

    image: Floats
    sensitivity: Floats
    grid: Grid
    tissue: Floats
    observed: Floats
    predicted: Floats
    lam: float
    rule: str
    penalty: str
    born: bool
    residual: float
    iterations: int
    calibrated: bool
    simulated: bool
    luminescent: bool = False

    @property
    def _measurand(self) -> Measurand:
        return measurand(calibrated=self.calibrated, luminescent=self.luminescent)


def reconstruct(
    jacobian: ForwardModel,
    measurements: Measurements,
    *,
    lam: Lambda = "lcurve",
    penalty: Penalty = "identity",
    born: bool | None = None,
    nonnegative: bool = False,
    sparsity: float = 0.0,
    depth_weighting: float = 0.0,
    progress: OnProgress | None = None,
) -> Reconstruction:
    """Minimise ‖Jx − y‖² + λ σ₁² ‖Γx‖² over the measured pairs, which are matched by name.

    σ₁ is J's largest singular value. Γ is the identity or, with penalty="gradient", takes the
    differences between neighbouring voxels. With the measurements' `sigma` each pair is weighted
    by it, and lam="discrepancy" takes the λ at which the misfit is as large as the noise.

    `born` fits fluorescence over excitation; by default, wherever the measurements and the sources'
    functions have the excitation. `sparsity`, below 1, adds an L1 penalty, relative to the least
    that would leave no image. `depth_weighting`, up to 1, is the power of the sensitivity by which
    each voxel's penalty is scaled, which eases it at depth.
    """
    if isinstance(lam, str) and lam not in ("lcurve", "discrepancy"):
        raise InputError(f"lam is {lam!r}; give a positive number, 'lcurve' or 'discrepancy'")
    lam = lam if isinstance(lam, str) else number("lam", lam, above=0)
    sparsity = number("sparsity", sparsity, least=0, most=0.99)
    problem = Problem(System(jacobian, measurements, born), penalty, depth_weighting)
    curve = l_curve(problem, lam == "discrepancy", progress) if isinstance(lam, str) else None
    choice = choose(curve, lam)
    return solve(problem, choice, curve, nonnegative, sparsity, progress)


def solve(
    problem: Problem,
    choice: tuple[float, Rule],
    curve: LCurve | None = None,
    nonnegative: bool = False,
    sparsity: float = 0.0,
    progress: OnProgress | None = None,
) -> Reconstruction:
    """The problem's `curve`, if at hand, only makes it faster."""
    (lam, rule), system = choice, problem.system
    if nonnegative or sparsity:
        from mcfmt.inverse.constrained import Constrained

        unknowns, iterations = Constrained(problem, lam, nonnegative, sparsity).solve(progress)
    else:
        unknowns, iterations = problem.solve(lam, curve.subspace if curve else None, progress)
    misfit = problem.operator.matvec(unknowns) - problem.data
    return Reconstruction(
        image=(image := problem.image(unknowns)),
        sensitivity=system.sensitivity(),
        grid=system.model.grid,
        tissue=system.model.tissue,
        observed=system.observed,
        predicted=system.predict(image),
        lam=lam,
        rule=rule,
        penalty=problem.penalty,
        born=system.born,
        residual=float(np.linalg.norm(misfit) / np.linalg.norm(problem.data)),
        iterations=iterations,
        calibrated=system.measurements.calibrated,
        simulated=system.measurements.simulated,
        luminescent=system.measurements.luminescent,
    )
