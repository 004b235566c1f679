"""The L-curve, log ‖Γx‖ against log ‖Jx − y‖, and the choice of λ at its corner.

As λ falls the curve first runs flat, while the image explains more of the data, and then climbs,
while it only fits noise. Gaps in J's spectrum bend it too, often more sharply, but it flattens
again after those. So the corner is the point of greatest curvature on the first bend after which
the curve stays steeper than 45° for two decades of λ.
"""

import logging
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mcfmt.errors import InputError
from mcfmt.inverse.krylov import Spectrum, spectra
from mcfmt.inverse.tikhonov import OnProgress, Problem, Scales, Subspace
from mcfmt.scene.vectors import Floats

logger = logging.getLogger(__name__)

# Damps what J passes at under 1% of its best, about the accuracy of a good measurement.
FALLBACK_LAMBDA = 1e-4

_PER_DECADE = 20
_WEIGHTS = np.logspace(0, -12, 12 * _PER_DECADE + 1)
_STEEP_POINTS = 2 * _PER_DECADE
# A corner needs the curve for two decades beyond itself, where only its slope counts.
_SETTLED, _SETTLED_FOR_A_CORNER = 1e-3, 1e-2
MOST_STEPS = 1500
MOST_BASIS_BYTES, MOST_KEPT_BYTES = 2**30, 2**28

Rule = Literal["given", "discrepancy", "corner", "fallback"]


@dataclass(frozen=True, eq=False)
class LCurve:
    """The curve at falling λ, as far as it converged.

    `corner` is a λ or None, and so is `discrepancy`, where the misfit has fallen to the noise.
    With `scales` and `subspace`, later stages pose the same problem at once and solve it in a few
    iterations.
    """

    lambdas: Floats
    residuals: Floats  # ‖Jx − y‖ / ‖y‖
    penalties: Floats  # ‖Γx‖
    curvatures: Floats
    corner: float | None
    discrepancy: float | None
    subspace: Subspace | None = None
    scales: Scales | None = None


def l_curve(
    problem: Problem, discrepancy: bool = False, progress: OnProgress | None = None
) -> LCurve:
    """Extend the Krylov space until the converged part of the curve holds what is sought."""
    if discrepancy and problem.system.measurements.sigma is None:
        raise InputError("the discrepancy rule needs the noise; give the measurements a sigma")
    most_steps = min(MOST_STEPS, MOST_BASIS_BYTES // problem.stretch.nbytes)
    before = np.zeros((2, len(_WEIGHTS)))
    tolerance = _SETTLED if discrepancy else _SETTLED_FOR_A_CORNER
    for spectrum in spectra(problem, most_steps):
        norms = np.array(spectrum.norms(_WEIGHTS)[:2])
        settled = spectrum.exact | np.all(np.abs(norms - before) <= tolerance * norms, axis=0)
        # Once λ is too small to change the image, the curve ends in a point that mimics a corner.
        moving = norms[1] <= (1 - _SETTLED) * norms[1, -1]
        curve = _curve(problem, spectrum, _WEIGHTS[np.logical_and.accumulate(settled & moving)])
        if (curve.discrepancy if discrepancy else curve.corner) or settled.all():
            break
        before = norms
        if progress:
            progress(len(spectrum.energies), min(most_steps, *problem.operator.shape))
    if problem.penalty == "identity" and 0 < spectrum.subspace.vectors.nbytes <= MOST_KEPT_BYTES:
        return replace(curve, subspace=spectrum.subspace)
    return curve


def choose(curve: LCurve | None, wanted: float | str, *, warn: bool = True) -> tuple[float, Rule]:
    """λ and the rule that gave it. `wanted` is a number, "lcurve" or "discrepancy"."""
    if not isinstance(wanted, str):
        return wanted, "given"
    assert curve is not None
    if wanted == "discrepancy":
        if curve.discrepancy:
            return curve.discrepancy, "discrepancy"
        logger.warning(
            "no λ brings the misfit down to the noise, so the L-curve chooses instead; "
            "the noise must include the model's own error, so raise it"
        )
    if curve.corner:
        return curve.corner, "corner"
    if warn:
        logger.warning(
            "the L-curve has no corner, so λ falls back to %g. This is usual with few pairs or "
            "few photons; check how the image changes with λ",
            FALLBACK_LAMBDA,
        )
    return FALLBACK_LAMBDA, "fallback"


def _curve(problem: Problem, spectrum: Spectrum, weights: Floats) -> LCurve:
    residual, penalty, derivative = spectrum.norms(weights)
    # Data that is explained exactly has norms of zero, and no curve.
    with np.errstate(divide="ignore", invalid="ignore"):
        steepness = residual / (weights * penalty)
        # The curvature of a plane curve, using d‖r‖²/dλ = −λ d‖Γx‖²/dλ.
        turning = -penalty / (weights * derivative) - 1 - 1 / steepness
        curvature = 2 * steepness**2 * turning / (1 + steepness**2) ** 1.5
    corner = find_corner(steepness, curvature)
    explained = weights[residual <= problem.system.equations]
    weighted = problem.system.measurements.sigma is not None
    return LCurve(
        lambdas=weights,
        residuals=np.sqrt(residual) / np.linalg.norm(problem.data),
        penalties=np.sqrt(penalty) / problem.norm,
        curvatures=curvature,
        corner=None if corner is None else float(weights[corner]),
        discrepancy=float(explained[0]) if weighted and len(explained) else None,
        scales=Scales(problem.norm, problem.stretch),
    )


def find_corner(steepness: Floats, curvature: Floats) -> int | None:
    steep = steepness > 1
    for start in np.flatnonzero(~steep[:-1] & steep[1:]) + 1:
        if steep[start : start + _STEEP_POINTS].sum() == _STEEP_POINTS:
            # The bend is the run of positive curvature through the point of slope 1.
            bend = np.cumsum(curvature <= 0)
            peak = int(np.where(bend == bend[start], curvature, -np.inf).argmax())
            return peak if peak < len(curvature) - 1 else None
    return None
