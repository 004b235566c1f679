"""From a scan to the amounts of dye in its regions, for the library and for the workflow."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mcfmt.data.emission import Emission
from mcfmt.data.fitted_optics import TracedBody
from mcfmt.data.greens import Factors, Greens
from mcfmt.data.measurements import Measurements
from mcfmt.data.noise import Noise
from mcfmt.data.uncertain import MOST_REGIONS, Uncertain
from mcfmt.data.waves import Waves, amplitudes
from mcfmt.errors import InputError, concerning, number, whole_number
from mcfmt.inference import totals
from mcfmt.inference.dye.cells import mask_of
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.intervals import estimate_regions
from mcfmt.inference.scan import Physics, Scan
from mcfmt.inference.shadow import USUAL_ABSORPTION, Absorption
from mcfmt.inference.strays import of_misplaced_organs
from mcfmt.inference.summary import Amounts, Result, summary
from mcfmt.inference.timing.lifetimes import fit_in_time, with_lifetimes
from mcfmt.inference.timing.modulation import Modulation
from mcfmt.inverse.system import takes_born
from mcfmt.scene.optodes import Detector, Source, names_of
from mcfmt.scene.shapes import Shape
from mcfmt.scene.surface.placement import place
from mcfmt.scene.volume import Volume

Regions = Mapping[str, Shape | ArrayLike]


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
