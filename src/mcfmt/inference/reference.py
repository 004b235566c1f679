"""Fit a reference scan of known dye, for the image's value at 1 µmol/L."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcfmt.data.scale import Scale
from mcfmt.errors import InputError
from mcfmt.inference.excitation import fit_excitation
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.intervals import estimate_regions
from mcfmt.inference.model import Model
from mcfmt.inference.posterior import QUANTILES, Convergence
from mcfmt.inference.priors import USUAL_DYE
from mcfmt.inference.scan import Scan
from mcfmt.inference.shadow import Absorption, shadow_of_both
from mcfmt.inference.state import OpticalFit
from mcfmt.inference.summary import Result, summary
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats

_MOST_STEPS, _STEP, _SETTLED = 6, 0.05, 0.03  # the last two in units of the usual dye's absorption


class Known(NamedTuple):
    """The fit of so many `pmol`. `absorption` is the μa of 1 µmol/L at both wavelengths. Where that
    was fitted, `error` is its own, over the usual dye's, and gives the amounts `relative_error`."""

    result: Result
    pmol: float
    absorption: tuple[float, float]
    error: float
    relative_error: float


def scale_of(known: Known) -> Scale:
    draws = np.sum([each.marginal for each in known.result.estimates.values()], axis=0) / known.pmol
    low, factor, high = np.quantile(draws, QUANTILES).tolist()
    if low <= 0:
        raise InputError("calibration: the reference scan does not show its dye; check its data")
    error = np.hypot((high - low) / 3.92, factor * known.relative_error)
    return Scale(factor, float(error), known.absorption)


def fit_known(
    scan: Scan,
    inserts: Mapping[str, tuple[Mask, float]],
    modelled: Floats,
    absorption: tuple[float, float] | None,
    seed: int,
) -> Known:
    """`inserts` has each one's voxels and µmol/L, and `modelled` the µmol/L in each voxel whose
    absorption the body's media hold already. An unknown `absorption` is fitted."""
    fine, grid, tissue = scan.volume.grid, scan.forward.grid, scan.forward.tissue
    known = np.sum([mask * level for mask, level in inserts.values()], axis=0)
    added = per_tissue(integrate(known - modelled, fine, grid), tissue)
    mua = np.multiply.outer(absorption or USUAL_DYE, added)
    # The known dye's absorption goes into the body at once, so the fitted dye adds none.
    scan = replace(scan, masks=[mask for mask, _ in inserts.values()], absorption=Absorption(0, 0))
    model, strength, error = Model(scan), 1.0, 0.0
    optical = fit_excitation(model, scan.physics.response.stated.perturbed(absorption=mua))
    if not absorption:
        strength, error, optical = _fit_absorption(model, mua, optical)
        absorption = strength * USUAL_DYE[0], strength * USUAL_DYE[1]
    fit = ScanFit(scan, np.random.default_rng(seed), optical)
    fit.shadow, deeper = (
        shadow_of_both(each * mua, tissue, grid, scan.physics.volumes)
        for each in (strength, strength + error)
    )
    result = summary(fit, list(inserts), estimate_regions(fit))
    relative = float(np.log((1 - fit.shadow) / (1 - deeper)))
    return Known(result, float(integrate(known, fine, grid).sum()), absorption, error, relative)


def _fit_absorption(
    model: Model, usual: Floats, optical: OpticalFit
) -> tuple[float, float, OpticalFit]:
    """The dye's absorption over the `usual`, its error, and the body with it.

    The prior is 1 ± 1. Gauss–Newton steps fit the shadow that the dye casts in the excitation.
    """
    strength = precision = 1.0
    for steps in range(1, _MOST_STEPS + 1):
        if optical.fit is None or optical.residual is None:
            return strength, 1.0, optical
        darker = optical.fields.perturbed(absorption=(strength + _STEP) * usual)
        ratios = darker.excitation_ratio() / optical.fields.excitation_ratio()
        slope, errors = np.log(ratios[model.scan.physics.pairs]) / _STEP, optical.fit.covariance
        solved, data = errors.solve(slope), optical.residual + optical.fit.part(*optical.fit.terms)
        precision = 1 + float(solved @ slope)
        step = (float(solved @ data) - (strength - 1)) / precision
        step = max(step, -strength)
        record = Convergence("dye's absorption", abs(step) < _SETTLED, steps)
        if record.converged:
            break
        strength += step
        fields = optical.fields.perturbed(absorption=strength * usual)
        optical = fit_excitation(model, fields, optical)
    return strength, precision**-0.5, replace(optical, convergence=(*optical.convergence, record))
