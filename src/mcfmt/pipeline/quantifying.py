"""The stages that fit a scan's body and its amounts, or only screen it."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mcfmt.analysis.checks import Check, fits
from mcfmt.data.fitted_optics import FittedOptics
from mcfmt.data.greens import Factors
from mcfmt.data.measurements import ErrorDraws, Measurements, without
from mcfmt.data.noise import Noise
from mcfmt.data.scale import Scale
from mcfmt.data.uncertain import FEWEST_TO_SCREEN
from mcfmt.inference import reference, screening
from mcfmt.inference.amounts import amounts_in, posed, with_regions
from mcfmt.inference.effects.blood import fitted_optics
from mcfmt.inference.effects.optics import Optics
from mcfmt.inference.noise import misfit_of
from mcfmt.inference.posterior import Posterior
from mcfmt.inference.priors import USUAL_DYE
from mcfmt.inference.scan import Scan
from mcfmt.inference.shadow import USUAL_ABSORPTION, Absorption
from mcfmt.inference.summary import Result
from mcfmt.io.formats.calibration import calibration_text
from mcfmt.operators.jacobian import Jacobian
from mcfmt.pipeline import imaging
from mcfmt.pipeline.findings import Findings, wild_rows
from mcfmt.pipeline.fitted_rows import checks_of_fit, findings_of, noise_shares, truth_in
from mcfmt.pipeline.method import Method, assumed, judged, organs_in
from mcfmt.pipeline.rehearsing import Glow
from mcfmt.scene.anatomy import Anatomy, Optodes
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats
from mcfmt.study.schema.amounts import Places
from mcfmt.study.schema.body import Dye
from mcfmt.study.schema.inversion import Noise as NoiseKeys


class Fitted(NamedTuple):
    """`parts` holds each cleaned value times its lifetime, or each dye's light as a band.

    `noise[amount, function]` is Monte Carlo's, over the width of the amount's interval.
    """

    noise: Floats
    factors: Factors
    data: Measurements
    errors: ErrorDraws
    parts: Measurements | None
    findings: str
    posterior: Posterior
    optics: FittedOptics | None
    mua: Floats | None


class Dilution(NamedTuple):
    """One scan of a series. `absorption` is the μa of 1 µmol/L, where the study gives it."""

    region: str
    concentration: float
    microlitres: float | None
    absorption: tuple[float, float] | None


def screen_scan(
    factors: Factors,
    data: Measurements,
    *,
    born: bool,
    stated: NoiseKeys | None,
    least_noise: Noise | None,
    pooled: bool,
    estimate_noise: bool,
) -> tuple[Measurements, str]:
    """Leave the wild pairs out. The rest are weighted by the `stated` noise, or the estimated."""
    if len(data.pairs) < FEWEST_TO_SCREEN:
        check = Check("misfit", "untested", "there are too few pairs")
        return imaging.with_noise(data, stated), Findings(checks=[check], wild=[]).text()
    least = assumed(least_noise, pooled)
    noise, predicted = screening.examine(Jacobian(*factors), data, born, least)
    weighted = data._with(sigma=np.sqrt(noise.variance))
    kept = without(weighted if estimate_noise else imaging.with_noise(data, stated), noise.wild)
    misfit = judged(misfit_of(noise, predicted), least_noise, pooled)
    checks = [fits.check_misfit(misfit, uncertain=False), fits.check_wild(misfit)]
    return kept, Findings(checks=checks, wild=wild_rows(misfit)).text()


def fit_reference(
    anatomy: Anatomy,
    optodes: Optodes,
    factors: Factors,
    data: Measurements,
    concentrations: Mapping[str, float],
    method: Method,
    dye: Dye | None,
    settings: Mapping[str, str],
) -> str:
    """The calibration's file, with the fit's checks."""
    known = reference.fit_known(
        posed(factors, data, **method.keywords(anatomy, optodes)),
        {name: (anatomy.mask([name]), level) for name, level in concentrations.items()},
        anatomy.without(method.ignored).concentration(),
        absorption_per_micromolar(dye),
        method.seed,
    )
    checks = list(checks_of_fit(known.result, anatomy, method))
    return calibration_text(reference.scale_of(known), settings, checks=checks)


def read_reference_checks(path: str) -> list[Check]:
    return [Check(*each) for each in json.loads(Path(path).read_bytes())["checks"]]


def absorption_per_micromolar(dye: Dye | None) -> tuple[float, float] | None:
    return (dye.stated().absorption, dye.stated().at_emission) if dye else None


def absorption_of(scale: Scale | None, calibrated: bool) -> Absorption | None:
    if not scale:
        return USUAL_ABSORPTION if calibrated else None
    first, second = np.divide(scale.absorption or USUAL_DYE, scale.factor).tolist()
    return Absorption(first, second, is_known=bool(scale.absorption))


def fit_scan(
    anatomy: Anatomy,
    optodes: Optodes,
    factors: Factors,
    data: Measurements,
    regions: Places,
    method: Method,
    scale: Scale | None,
    truth: Glow | None,
    dilution: Dilution | None = None,
) -> Fitted:
    # The tissues that hold known dye have its absorption already.
    is_modelled = anatomy.without(method.ignored).dye_bounds()
    absorption = None if is_modelled or data.luminescent else absorption_of(scale, data.calibrated)
    scan = replace(posed(factors, data, **method.keywords(anatomy, optodes)), absorption=absorption)
    masks = {name: place.mask(anatomy) for name, place in regions.items()}
    if dilution:
        result, known = _fit_dilution(scan, masks, anatomy.without(method.ignored), dilution)
    else:
        result, known = amounts_in(scan, data, masks, method.seed, organs_in(anatomy)), {}
    findings = replace(findings_of(result, anatomy, optodes, method, scale), known=known)
    for row, mask in zip(findings.amounts, masks.values(), strict=True):
        row |= truth_in(mask, anatomy, truth)
    amounts, cleaned = result.amounts, result.amounts.measurements
    moments = None if result.moments is None else cleaned._with(values=result.moments)
    greens = Factors(*amounts.greens)
    of_the_body = optics_of(result, method), amounts.mua
    return Fitted(
        noise_shares([result]),
        greens,
        cleaned,
        result.errors,
        moments,
        findings.text(),
        amounts.posterior,
        *of_the_body,
    )


def _fit_dilution(
    scan: Scan, regions: Mapping[str, Mask], anatomy: Anatomy, own: Dilution
) -> tuple[Result, dict[str, Any]]:
    masks = dict(zip(regions, with_regions(scan, regions).masks, strict=True))
    volume = masks[own.region].sum() * anatomy.grid.voxel**3
    level = own.concentration * (own.microlitres or volume) / volume
    inserts = {name: (mask, level * (name == own.region)) for name, mask in masks.items()}
    found = reference.fit_known(scan, inserts, anatomy.concentration(), own.absorption, scan.seed)
    known = {key: value for key, value in found._asdict().items() if key != "result"}
    return found.result, known | {"region": own.region, "concentration": own.concentration}


def optics_of(result: Result, method: Method) -> FittedOptics | None:
    effect = result.fit.model.find(Optics)
    wavelength = method.excitation if result.fit.scan.has_excitation else None
    return fitted_optics(result.fit, effect, wavelength) if effect else None
