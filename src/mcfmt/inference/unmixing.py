"""Split each pair's light among several dyes, and then measure each as if it were alone.

A dye's signature in a pair depends a little on where the dye lies, through the light's delay and
the bands' optics. So the split is made twice: for dye everywhere, and for each dye's own image.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mcfmt.data.greens import Factors, Greens
from mcfmt.data.measurements import Measurements
from mcfmt.data.noise import Noise
from mcfmt.data.signature import Signature, require_distinct, require_factors
from mcfmt.data.uncertain import Uncertain
from mcfmt.data.waves import Waves
from mcfmt.errors import InputError, concerning, whole_number
from mcfmt.inference import priors
from mcfmt.inference.amounts import Regions, posed, with_regions
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.intervals import RegionEstimate, estimate_regions
from mcfmt.inference.scan import Scan
from mcfmt.inference.shadow import USUAL_ABSORPTION
from mcfmt.inference.summary import Amounts, Result, summary
from mcfmt.inference.timing.modulation import Modulation, gathered
from mcfmt.scene.optodes import Detector, Source
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume


class Unmixing:
    """`patterns[dye]` is like the light's `values`, for a unit of that dye's steady light."""

    def __init__(
        self, light: Modulation, dyes: Sequence[Signature], transfers: Sequence[np.ndarray]
    ) -> None:
        self._light, self._dyes, self.transfers = light, dyes, transfers
        self.patterns = np.array(
            [self._pattern(*each) for each in zip(dyes, transfers, strict=True)]
        )
        # By shot noise, but alike in all pairs: a pair's own noise must not set its weights.
        trust = (np.abs(light.values[:, 0]).mean(axis=1) + 1e-300)[:, None, None] ** -1
        weighted = self.patterns * trust
        normal = np.einsum("dbfp,ebfp->pde", weighted.conj(), self.patterns).real
        self.weights = np.einsum("pde,ebfp->dbfp", np.linalg.pinv(normal, hermitian=True), weighted)

    def _pattern(self, dye: Signature, transfer: np.ndarray) -> np.ndarray:
        return dye.at(self._light.waves.bands, self._light.waves.frequencies)[..., None] * transfer

    def scan_of(self, number: int, whole: Scan) -> Scan:
        """That of one dye alone."""
        light, weights = self._light, self.weights[number]
        background = whole.uncertain.background or self._dyes[number].background
        return replace(
            whole,
            data=light.combined(weights),
            delays=light.delays,
            uncertain=replace(whole.uncertain, background=background),
            mixed=gathered(light.values, weights),
        )

    def crosstalk(self) -> Floats:
        """[cause, into this dye, from that]: the share that an error of one deviation moves."""
        light, count, bands = self._light, len(self._dyes), self._light.waves.bands
        changes = [-1j * light.rates * priors.UNMIXING_DELAY * self.patterns]
        for unit, dye, transfer in zip(np.eye(count), self._dyes, self.transfers, strict=True):
            pattern, moved = self._pattern(dye, transfer), unit[:, None, None, None]
            longer = replace(dye, lifetime=dye.lifetime * (1 + priors.STATED_LIFETIME))
            changes.append(moved * (self._pattern(longer, transfer) - pattern))
            if bands[1:]:
                logs = np.log(np.abs(transfer[:, 0]) + 1e-30)
                others = np.abs(logs - logs.mean(axis=0)).mean(axis=1)
                sizes = np.diag(np.hypot(priors.STATED_SPECTRUM, priors.RATIO_ERROR * others))
                changes += [moved * pattern * size[:, None, None] for size in sizes]
        shares = np.einsum("dbfp,cebfp->cde", self.weights.conj(), np.array(changes)).real
        return shares / self.weights.shape[-1]


def unmix(
    excitation: Greens,
    emission: Greens,
    measurements: Measurements,
    regions: Regions,
    dyes: Mapping[str, Signature],
    *,
    volume: Volume,
    sources: Sequence[Source],
    detectors: Sequence[Detector],
    emission_volume: Volume | None = None,
    bands: Mapping[str, tuple[Volume, Volume]] | None = None,
    born: bool | None = None,
    uncertain: Uncertain | None = None,
    noise: Noise | None = None,
    fixed: Sequence[int] = (),
    seed: int = 0,
) -> dict[str, Amounts]:
    """What `quantify` gives, for each of several `dyes` that differ in lifetime or spectrum.

    The measurements have a `band` for each row, or come from `read_timed`. `bands` has the volumes,
    at excitation and at emission, of those bands whose optics are not the Green's functions'. A
    dye's `measurements` are its share of the light, from which `reconstruct` makes its image.
    """
    waves, bands = Waves.of(measurements), {str(k): own for k, own in (bands or {}).items()}
    require_distinct(dyes, waves.bands, waves.frequencies)
    if not set(bands) < set(waves.bands):
        raise InputError(
            f"bands: the scan has {', '.join(waves.bands) or 'none'}; give only those of them "
            "whose optics differ from the volume's, and not all"
        )
    for name, volumes in bands.items():
        with concerning(f"bands: {name}"):
            for own, usual in zip(volumes, (volume, emission_volume or volume), strict=True):
                if own.grid != usual.grid or not np.array_equal(own.labels, usual.labels):
                    raise InputError("it has other labels than volume; change only the media")
                for label, medium in usual.media.items():
                    require_factors(f"label {label}", own.media[label], medium)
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
    results = quantify_each(Modulation(scan, waves, bands), regions, dyes, seed)
    return {name: result.amounts for name, result in results.items()}


def quantify_each(
    light: Modulation, regions: Regions, dyes: Mapping[str, Signature], seed: int
) -> dict[str, Result]:
    """For each dye. Their absorption is not solved for, and widens the intervals."""
    absorption = USUAL_ABSORPTION if light.scan.data.calibrated else None
    scan = replace(with_regions(light.scan, regions), absorption=absorption)
    random = np.random.default_rng(whole_number("seed", seed, least=0))
    signatures, optical = list(dyes.values()), None

    def fit_each(unmixing: Unmixing) -> Iterator[ScanFit]:
        nonlocal optical  # all dyes have the same excitation
        for number in range(len(dyes)):
            fit = ScanFit(unmixing.scan_of(number, scan), random, optical)
            optical = fit.first_optical
            yield fit

    even = light.in_bands(scan.physics.response.stated, light.even)
    unmixing = Unmixing(light, signatures, [even] * len(dyes))
    fits = list(fit_each(unmixing))
    if not np.all(even == 1):
        each = [light.in_bands(f.optical.fields, light.or_even(f.image)) for f in fits]
        unmixing = Unmixing(light, signatures, each)
        fits = list(fit_each(unmixing))
    estimates, count = [estimate_regions(fit) for fit in fits], len(regions)
    widened = _with_crosstalk([each[:count] for each in estimates], unmixing.crosstalk(), random)
    return {
        name: summary(fit, list(regions), named + each[count:])
        for name, fit, named, each in zip(dyes, fits, widened, estimates, strict=True)
    }


def _with_crosstalk(
    estimates: Sequence[Sequence[RegionEstimate]], crosstalk: Floats, random: np.random.Generator
) -> list[list[RegionEstimate]]:
    """`estimates[dye][region]`, widened by what an error in the signatures would move."""
    medians = np.array([[np.median(each.marginal) for each in dye] for dye in estimates])
    spreads = np.linalg.norm(crosstalk @ medians, axis=0)
    return [
        [
            replace(
                each.shifted(spread * random.standard_normal(len(each.marginal)), "crosstalk"),
                least=float(np.hypot(each.least, 3.6 * spread)),
            )
            for each, spread in zip(*dye, strict=True)
        ]
        for dye in zip(estimates, spreads, strict=True)
    ]
