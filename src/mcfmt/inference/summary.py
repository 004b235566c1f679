"""What a finished fit says: the amounts, the optics, and the data that are left for an image."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mcfmt.data.greens import Greens
from mcfmt.data.measurements import ErrorDraws, Measurements, without
from mcfmt.data.noise import Noise
from mcfmt.inference import priors, totals
from mcfmt.inference.effects.background import FIELDS, Background
from mcfmt.inference.effects.leakage import LEAKAGE, Leakage
from mcfmt.inference.effects.optics import Optics
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.intervals import RegionEstimate
from mcfmt.inference.noise import Misfit, misfit_of
from mcfmt.inference.posterior import QUANTILES, Posterior
from mcfmt.inference.signal import Signal
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats, Vector

Value = tuple[float, float]  # with its standard error

_DRAWS = 16  # of the cleaned data's errors


@dataclass(frozen=True, eq=False, kw_only=True)
class Amount:
    """∫ yield dV above the background, with its 95% interval from `low` to `high`.

    It is in mm² for calibrated data, and below zero where a region is dimmer than its background.
    `centroid` is in mm, and means nothing if the interval includes zero. `least` is the amount
    that this scan would tell from zero 19 times in 20. From timed light, and where the interval
    lies above zero, `lifetime` is (value, low, high) in ns.

    `total` is (value, low, high) of the dye with its background, and is never below zero.
    `volume` is the region's within the body, in mm³.
    """

    amount: float
    low: float
    high: float
    centroid: Vector
    least: float
    lifetime: tuple[float, float, float] | None = None
    total: tuple[float, float, float] = (np.nan, np.nan, np.nan)
    volume: float = np.nan


@dataclass(frozen=True, eq=False, kw_only=True)
class Amounts:
    """`regions` holds each region's `Amount`, and `strays` any dye that was found outside them.
    `posterior` has the regions' joint draws, by cause, and says whether the fits converged.

    `optics[label]` holds the fitted "mua" and "musp" at excitation, `background[label]` the yield
    throughout that tissue, and `leakage` the share of the excitation in the fluorescence: each as
    (value, standard error). `mua` is the fitted map of that, in 1/mm on the grid of the `greens`.
    `noise` is what the residuals show.

    For an image, give `greens`, those of the fitted body, to `Jacobian`, and `measurements` to
    `reconstruct`. They lack background, leakage and wild pairs, and have a sigma.
    """

    regions: dict[str, Amount]
    strays: tuple[Amount, ...]
    optics: dict[int, dict[str, Value]]
    background: dict[int, Value]
    leakage: Value | None
    noise: Noise
    greens: tuple[Greens, ...]
    measurements: Measurements
    mua: Floats | None = field(default=None, repr=False)
    posterior: Posterior = field(default=Posterior({}, (), ""), repr=False)


@dataclass(frozen=True, eq=False)
class Result:
    """The `amounts`, with what the workflow's checks and images need. `errors` are those of the
    cleaned measurements, and `moments` their values times their lifetimes in ns."""

    amounts: Amounts
    fit: ScanFit
    estimates: dict[str, RegionEstimate]
    misfit: Misfit
    errors: ErrorDraws
    moments: Floats | None = None


def summary(
    fit: ScanFit,
    names: Sequence[str],
    estimates: Sequence[RegionEstimate],
    broad: Mask | None = None,
) -> Result:
    """`estimates` has those of the named regions, and then those of the strays. `broad` has the
    voxels of the broad ones."""
    last, named = fit.linear, dict(zip(names, estimates, strict=False))
    levels = (
        zip(fit.scan.labels, *fit.background.levels(last), strict=True) if fit.background else ()
    )
    leakage = None
    if fit.model.find(Leakage):
        leakage = float(last.coefficients[LEAKAGE][0]), float(last.errors(LEAKAGE)[0])
    misfit, (data, errors) = misfit_of(last.noise, last.part(*last.terms)), _cleaned(fit, broad)
    samplers = (each.convergence._replace(fit=f"sampler of {k}") for k, each in named.items())
    seen = priors.SEEN_STRAY * max((each.sensitivity for each in named.values()), default=0)
    strays = (_amount(each) for each in estimates[len(names) :] if each.sensitivity > seen)
    amounts = Amounts(
        regions={name: _amount(each) for name, each in named.items()},
        strays=tuple(stray for stray in strays if stray.low > 0 and stray.amount > stray.least),
        optics=_optics(fit) if fit.scan.light else {},
        background={label: (float(level), float(error)) for label, level, error in levels},
        leakage=leakage,
        noise=misfit.noise,
        greens=fit.greens,
        measurements=data,
        mua=optics.absorption_map(fit) if (optics := fit.model.find(Optics)) else None,
        posterior=Posterior(
            {name: each.draws for name, each in named.items()},
            (*fit.convergence.values(), *samplers),
            str(fit.model),
            {name: each.total for name, each in named.items()},
            {name: each.volume for name, each in named.items()},
        ),
    )
    return Result(amounts, fit, named, misfit, errors)


def _amount(estimate: RegionEstimate) -> Amount:
    low, median, high = np.quantile(estimate.marginal, QUANTILES).tolist()
    total, total_low, total_high = np.maximum(estimate.total.interval(), 0).tolist()
    return Amount(
        amount=median,
        low=low,
        high=high,
        centroid=estimate.centroid,
        least=estimate.least,
        lifetime=estimate.lifetime,
        total=(total, total_low, total_high),
        volume=estimate.volume,
    )


def _optics(fit: ScanFit) -> dict[int, dict[str, Value]]:
    media, effect = fit.scan.volume.media, fit.model.find(Optics)
    stated = [(media[label].mua, media[label].musp) for label in fit.scan.labels]
    logs = (effect.corrected(fit), effect.errors(fit)) if effect else np.zeros((2, 2 * len(stated)))
    change, spread = (each[: 2 * len(stated)].reshape(-1, 2) for each in logs)
    values = np.exp(change) * stated
    errors = values * spread
    return {
        label: {"mua": (mua, mua_error), "musp": (musp, musp_error)}
        for label, (mua, musp), (mua_error, musp_error) in zip(
            fit.scan.labels, values.tolist(), errors.tolist(), strict=True
        )
    }


def _cleaned(fit: ScanFit, broad: Mask | None) -> tuple[Measurements, ErrorDraws]:
    """The light of the dye above its tissues' levels, in the fitted body, and its errors."""
    last, data, random = fit.linear, fit.scan.data, fit.random
    kept = fit.model.terms_of(Signal)
    kept += FIELDS if fit.scan.uncertain.background else fit.model.terms_of(Background)
    removed = [name for name in last.terms if name not in kept]
    values, sigma = data.values - last.part(*removed), np.sqrt(last.noise.variance)
    if broad is not None and broad.any():  # an organ that was asked for belongs in the image
        values = values + fit.tissue_lights @ totals.levels_within(fit, broad)
    drawn = last.covariance.draw_coefficients(random, _DRAWS)
    lights = np.reshape([fit.light_of(region) for region in fit.regions], (-1, len(values)))
    errors = sigma * random.standard_normal((_DRAWS, len(sigma)))
    for name in removed:
        term = last.terms[name]
        errors += (term.columns @ drawn[name]).T
        if term.scales is not None:
            values = values + np.expm1(-term.scales @ last.coefficients[name]) @ lights
            errors += (term.scales @ drawn[name]).T @ lights
    for error in fit.model.scale_errors(fit).values():
        errors += random.standard_normal((_DRAWS, 1)) * error * values
    for by_region in fit.model.region_errors(fit).values():
        errors += random.standard_normal((_DRAWS, by_region.shape[1])) @ by_region.T @ lights
    gains, wild = fit.gains, last.noise.wild
    cleaned = without(data._with(values=values / gains, sigma=sigma / gains), wild)
    return cleaned, ErrorDraws((errors / gains)[:, ~wild])
