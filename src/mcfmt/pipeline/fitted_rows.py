"""A fit's result, as rows and checks."""

from collections.abc import Iterable, Iterator
from itertools import permutations

import numpy as np

from mcfmt.analysis.checks import Check, fits
from mcfmt.analysis.checks.depth import check_depth
from mcfmt.data.measurand import Measurand, measurand
from mcfmt.data.scale import Scale
from mcfmt.data.uncertain import EXACT
from mcfmt.inference.limits import limits_by_depth
from mcfmt.inference.posterior import QUANTILES, Posterior
from mcfmt.inference.summary import Result
from mcfmt.pipeline.findings import LIFETIME, Findings, Rows, wild_rows, with_interval
from mcfmt.pipeline.method import Method, judged
from mcfmt.pipeline.rehearsing import Glow
from mcfmt.scene.anatomy import Anatomy, Optodes
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats, transverse_axes

_MOST_PAIRS = 3000


def truth_in(region: Mask, anatomy: Anatomy, glow: Glow | None) -> dict[str, float]:
    if glow is None:
        return {}
    voxels = np.bincount(anatomy.labels[region], minlength=len(glow.yields))
    amounts = voxels * anatomy.grid.voxel**3 * glow.yields
    return {"true_amount": float(amounts.sum())} | (
        {"true_lifetime_ns": float(amounts @ glow.lifetimes / amounts.sum())}
        if amounts @ glow.lifetimes
        else {}
    )


def findings_of(
    result: Result,
    anatomy: Anatomy,
    optodes: Optodes,
    method: Method,
    scale: Scale | None,
) -> Findings:
    amounts, fit, what = result.amounts, result.fit, _measurand_of(result)
    tissues = {label: anatomy.tissues[label - 1] for label in amounts.optics}
    optics = [
        {"tissue": tissues[label].name}
        | {
            column: value
            for name, fitted in values.items()
            for column, value in zip(
                (name, f"{name}_stderr", f"stated_{name}"),
                (*fitted, getattr(tissues[label].excitation, name)),
                strict=True,
            )
        }
        for label, values in amounts.optics.items()
    ]
    levels = [(f"{what.image} in {tissues[k].name}", v) for k, v in amounts.background.items()]
    levels += [("leakage", amounts.leakage)] if amounts.leakage else []
    levels += [(f"noise: {name}", (size, np.nan)) for name, size in vars(amounts.noise).items()]
    unit = fits.Unit("pmol", scale.factor) if scale else fits.Unit(what.unit, stuff=what.stuff)
    checks = [*checks_of_fit(result, anatomy, method), *_checks_of_regions(result, unit)]
    if amounts.regions and (absorption := fit.scan.absorption):
        solved = fit.optical.perturbation.absorption is not None
        checks.append(fits.check_shadow(fit.shadow, solved=solved, dye_known=absorption.is_known))
    if method.luciferase:
        checks.append(check_depth(result))
    return Findings(
        checks=checks,
        wild=wild_rows(result.misfit),
        pairs=_pairs(result),
        amounts=_amount_rows(result, scale, method.seed),
        ratios=_ratio_rows(amounts.posterior),
        optics=optics if method.uncertain.optics else [],
        optodes=list(_optode_rows(result, optodes)),
        background=[{"what": name, "value": v, "stderr": error} for name, (v, error) in levels],
        limits=_limit_rows(result, scale) if method.rehearsed and amounts.regions else [],
    )


def _measurand_of(result: Result) -> Measurand:
    data = result.amounts.measurements
    return measurand(calibrated=data.calibrated, luminescent=data.luminescent)


def _amount_rows(result: Result, scale: Scale | None, seed: int) -> Rows:
    rows: Rows = []
    for name, amount in result.amounts.regions.items():
        row = {"region": name, "amount": amount.amount, "low": amount.low, "high": amount.high}
        row |= dict(zip(("x_mm", "y_mm", "z_mm"), amount.centroid, strict=True), least=amount.least)
        estimate = result.estimates[name]
        row["sampler_error"] = estimate.convergence.error
        row["data"] = "simulated" if result.amounts.measurements.simulated else "measured"
        if result.amounts.measurements.luminescent:
            row["unit"] = _measurand_of(result).unit
        if result.moments is not None:
            row |= dict(zip(LIFETIME, amount.lifetime or (None,) * 3, strict=True))
        row |= with_interval("total", amount.total)
        row |= {"volume_mm3": amount.volume, "broad": str(estimate.is_broad).lower()}
        row |= with_interval("total_per_mm3", np.divide(amount.total, amount.volume))
        if scale:
            picomoles = _in_picomoles(estimate.total.values, scale, seed).clip(0)
            row |= with_interval("pmol", _in_picomoles(estimate.marginal, scale, seed))
            row |= {"pmol_least": amount.least / scale.factor}
            row |= with_interval("total_pmol", picomoles)
            row |= with_interval("concentration", picomoles / amount.volume)
        rows.append(row)
    return rows


def _in_picomoles(draws: Floats, scale: Scale, seed: int) -> Floats:
    """The median, and an interval that holds the scale's error too."""
    random, error = np.random.default_rng([seed, 1]), (scale.stderr or 0) / scale.factor
    low, _, high = np.quantile(draws / random.lognormal(0, error, len(draws)), QUANTILES)
    return np.array([np.median(draws), low, high]) / scale.factor


def _ratio_rows(posterior: Posterior) -> Rows:
    """An error of the scale is the same in both regions, so it has no part here."""
    rows: Rows = []
    for region, over in permutations(posterior.totals, 2):
        ratio, low, high = ends = posterior.ratio(region, over)
        sizes = posterior.volumes[region] / posterior.volumes[over]
        rows.append({"region": region, "over": over, "ratio": ratio, "low": low, "high": high})
        rows[-1] |= with_interval("total_ratio", np.multiply(ends, sizes))
    return rows


def _pairs(result: Result) -> dict[str, list[float]]:
    """Enough of those that were fitted for a figure. Residuals are in standard deviations."""
    last, data = result.fit.linear, result.fit.scan.data
    kept = np.random.default_rng(0).permutation(np.flatnonzero(~last.noise.wild))[:_MOST_PAIRS]
    columns = {
        "measured": data.values,
        "predicted": last.part(*last.terms),
        "residual": last.noise.studentised,
    }
    return {name: [float(f"{x:.4g}") for x in values[kept]] for name, values in columns.items()}


def _limit_rows(result: Result, scale: Scale | None) -> Rows:
    rows: Rows = []
    for depth, *amounts in limits_by_depth(result.fit):
        rows.append(dict(zip(("amount", "low", "high"), amounts, strict=True), depth_mm=depth))
        if scale:
            picomoles = np.divide(amounts, scale.factor).tolist()
            rows[-1].update(zip(("pmol", "pmol_low", "pmol_high"), picomoles, strict=True))
    return rows


def _optode_rows(result: Result, optodes: Optodes) -> Iterator[dict[str, object]]:
    optical = result.fit.optical
    for role, gains, moves, errors in zip(
        optodes, optical.gains, optical.perturbation.shifts, optical.shift_errors, strict=False
    ):
        for optode, (log, spread), move, error in zip(
            optodes[role], gains.T, moves, errors, strict=True
        ):
            step = move @ transverse_axes(optode.axis) if optode.axis else np.zeros(3)
            yield {
                "role": role,
                "name": optode.name,
                "gain": np.exp(log),
                "gain_stderr": np.exp(log) * spread,
                **dict(zip(("dx_mm", "dy_mm", "dz_mm"), step + 0.0, strict=True)),
                "shift_stderr_mm": np.sqrt(np.mean(error**2)),
            }


def checks_of_fit(result: Result, anatomy: Anatomy, method: Method) -> Iterator[Check]:
    tissues = [anatomy.tissues[label - 1].name for label in result.fit.scan.labels]
    yield from fits.check_body(result.fit, tissues)
    misfit = judged(result.misfit, method.noise, method.pooled)
    yield fits.check_misfit(misfit, uncertain=method.uncertain != EXACT)
    yield fits.check_wild(result.misfit)
    yield fits.check_convergence(result.amounts.posterior.convergence)


def noise_shares(results: Iterable[Result]) -> Floats:
    """Return the noise that each function gives to each amount, over its interval's width."""
    shares = [
        noise / (amount.high - amount.low)
        for result in results
        for name, amount in result.amounts.regions.items()
        if (noise := result.estimates[name].photon_noise).any()
    ]
    return np.array(shares, ndmin=2)


def _checks_of_regions(result: Result, unit: fits.Unit) -> Iterator[Check]:
    if regions := result.estimates.items():
        sizes = {k: max(abs(a.amount), 3 * a.least) for k, a in result.amounts.regions.items()}
        shares = {k: float(np.linalg.norm(x.photon_noise)) / sizes[k] for k, x in regions}
        if any(shares.values()):  # diffusion has no such noise, and MCX's files do not tell theirs
            yield fits.check_photons(shares, np.linalg.norm(noise_shares([result]), axis=1).max())
        luminescent = result.fit.scan.data.luminescent
        yield from (fits.check_region(k, x, unit, luminescent=luminescent) for k, x in regions)
        yield fits.check_strays(result.amounts.strays, result.amounts.regions.values(), unit)
