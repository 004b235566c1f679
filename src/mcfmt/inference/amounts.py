"""From a scan to the amounts of dye in its regions, for the library and for the workflow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from mcfmt.data.emission import Emission
from mcfmt.data.fitted_optics import TracedBody
from mcfmt.data.greens import Factors, Greens
from mcfmt.data.measurements import ErrorDraws, Measurements, without
from mcfmt.data.noise import Noise
from mcfmt.data.uncertain import MOST_REGIONS, Uncertain
from mcfmt.data.waves import Waves, amplitudes
from mcfmt.errors import InputError, concerning, number, whole_number
from mcfmt.inference import priors, totals
from mcfmt.inference.dye.cells import mask_of
from mcfmt.inference.effects.background import FIELDS, Background
from mcfmt.inference.effects.leakage import LEAKAGE, Leakage
from mcfmt.inference.effects.optics import Optics
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.intervals import RegionEstimate, estimate_regions
from mcfmt.inference.noise import Misfit, misfit_of
from mcfmt.inference.posterior import QUANTILES, Posterior
from mcfmt.inference.scan import Physics, Scan
from mcfmt.inference.shadow import USUAL_ABSORPTION, Absorption
from mcfmt.inference.signal import Signal
from mcfmt.inference.strays import of_misplaced_organs
from mcfmt.inference.timing.lifetimes import fit_in_time, with_lifetimes
from mcfmt.inference.timing.modulation import Modulation
from mcfmt.inverse.system import takes_born
from mcfmt.scene.optodes import Detector, Source, names_of
from mcfmt.scene.shapes import Mask, Shape
from mcfmt.scene.surface.placement import place
from mcfmt.scene.vectors import Floats, Vector
from mcfmt.scene.volume import Volume

Value = tuple[float, float]  # with its standard error
Regions = Mapping[str, Shape | ArrayLike]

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


def quantify(
    excitation: Greens,
    emission: Greens,
    measurements: Measurements,
    regions: Mapping[str, Shape | ArrayLike],
    *,
    volume: Volume,
    sources: Sequence[Source],
    detectors: Sequence[Detector],
    emission_volume: Volume | None = None,
    born: bool | None = None,
    uncertain: Uncertain | None = None,
    noise: Noise | None = None,
    dye_absorption: tuple[float, float] | None = None,
    fixed: Sequence[int] = (),
    organs: Sequence[int] = (),
    seed: int = 0,
) -> Amounts:
    """How much dye each region holds: a shape, or a mask on the volume's voxels.

    The Green's functions are those of `sources` in `volume`, and of `detectors` in
    `emission_volume` (default: the same). If the measurements have the excitation, and the
    sources' functions were made with `detectors=`, what is `uncertain` is fitted to that, and
    `born` is the default. `uncertain` defaults to `Uncertain()`, which suits a real scan.
    Where its `organs` may move, the tissues whose labels are `fixed` do not. A region that is
    all of some tissues whose labels are `organs` is taken to have its dye throughout.

    The noise is estimated; `noise` and the measurements' sigma are the least that is assumed.
    `dye_absorption` is the dye's μa at both wavelengths for a unit of yield, which for calibrated
    data is about 1 / quantum yield. With it, dye that shadows itself is solved for.

    Measurements from `read_timed` give lifetimes too. The functions then need their frequencies.
    """
    if measurements.band is not None and len(set(measurements.band)) > 1:
        raise InputError("these measurements have several bands; give those of one, or use unmix")
    scan = posed(
        Factors(excitation, emission),
        measurements,
        volume=volume,
        sources=sources,
        detectors=detectors,
        emission_volume=emission_volume,
        born=born,
        uncertain=uncertain,
        noise=noise,
        fixed=fixed,
        seed=seed,
    )
    absorption = USUAL_ABSORPTION if measurements.calibrated else None
    if dye_absorption:
        first, second = (number("dye_absorption", each, least=0) for each in dye_absorption)
        absorption = Absorption(first, second)
    scan = replace(scan, absorption=absorption)
    return amounts_in(scan, measurements, regions, seed, organs).amounts


def posed(
    factors: Factors,
    measurements: Measurements,
    *,
    volume: Volume,
    sources: Sequence[Source],
    detectors: Sequence[Detector],
    emission_volume: Volume | None = None,
    born: bool | None = None,
    uncertain: Uncertain | None = None,
    noise: Noise | None = None,
    fixed: Sequence[int] = (),
    seed: int = 0,
    luciferase: Emission | None = None,
    traced: TracedBody | None = None,
) -> Scan:
    """The steady scan of these measurements, as yet without regions."""
    emission = emission_volume or volume
    if emission.grid != volume.grid or not np.array_equal(emission.labels, volume.labels):
        raise InputError("emission_volume has other labels than volume; change only the media")
    for role, greens, optodes in (
        ("sources", factors.excitation, sources),
        ("detectors", factors.emission, detectors),
    ):
        if names_of(optodes) != tuple(greens.names):
            raise InputError(f"{role} are not those of the Green's functions; give them in order")
    data = amplitudes(measurements)
    placed = [place(volume, s) for s in sources], [place(emission, d) for d in detectors]
    if luciferase:
        from mcfmt.inference.luminescence import Luminescence

        physics: Physics = Luminescence(factors, data, emission, placed[1], luciferase)
    else:
        physics = Physics(factors, data, (volume, emission), placed)
    return Scan(
        forward=physics.jacobian,
        data=data,
        volume=volume,
        roles=physics.roles,
        light=physics,
        born=takes_born(physics.jacobian, measurements, born),
        uncertain=uncertain or Uncertain(),
        noise=noise,
        fixed=fixed,
        seed=seed,
        traced=traced,
    )


def with_regions(scan: Scan, regions: Regions) -> Scan:
    if len(regions) > MOST_REGIONS:
        raise InputError(f"there are {len(regions)} regions; give at most {MOST_REGIONS}")
    masks = []
    for name, region in regions.items():
        with concerning(f"region {name}"):
            masks.append(mask_of(region, scan.volume, scan.forward.grid))
    return replace(scan, masks=masks)


def amounts_in(
    scan: Scan, measurements: Measurements, regions: Regions, seed: int, organs: Sequence[int] = ()
) -> Result:
    """`measurements` are those that the scan was posed with, at all their frequencies."""
    scan = with_regions(scan, regions)
    random = np.random.default_rng(whole_number("seed", seed, least=0))
    if measurements.frequency is None or not measurements.frequency.any():
        return _steady(scan, list(regions), organs, random)
    modulation = Modulation(scan, Waves.of(measurements), {})
    fit, lifetimes = fit_in_time(modulation, random)
    estimates = with_lifetimes(estimate_regions(fit), fit, modulation, lifetimes)
    result = summary(fit, list(regions), estimates)
    excess = (lifetimes.excess / fit.gains)[~fit.linear.noise.wild]
    return replace(result, moments=lifetimes.pooled * result.amounts.measurements.values + excess)


def _steady(
    scan: Scan, names: Sequence[str], organs: Sequence[int], random: np.random.Generator
) -> Result:
    each = list(zip(names, scan.masks, totals.broad_ones(scan, organs), strict=True))
    drawn, broad = ({k: mask for k, mask, own in each if own == kind} for kind in (False, True))
    masks = [*drawn.values()]
    if not scan.uncertain.background:
        masks += totals.remainders(masks, [*broad.values()])
    fit = ScanFit(replace(scan, masks=masks), random)
    estimates = estimate_regions(fit, [*broad.values()])
    named = dict(zip(drawn, estimates, strict=False))
    named |= zip(broad, estimates[len(fit.regions) :], strict=True)
    covered = np.any([*map(fit.with_its_organs, broad.values())], axis=0)
    strays = (
        estimate
        for estimate, region in list(zip(estimates, fit.regions, strict=False))[len(masks) :]
        if region.shape @ region.cells.share_of(covered) < 0.5
        and region.amount > of_misplaced_organs(fit, region)
    )
    return summary(fit, names, [*(named[name] for name in names), *strays], covered)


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
