"""From the lumps' draws to each region's amount, its causes of error, and its detection limit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mcfmt.inference import priors, scales, totals
from mcfmt.inference.diagnostics import effective_size, error_of_median, r_hat
from mcfmt.inference.dye.sampler import RUNS
from mcfmt.inference.effects.background import Background
from mcfmt.inference.effects.photons import Photons
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.limits import detection_limit
from mcfmt.inference.lump_errors import Lumps, scaled, with_factors
from mcfmt.inference.posterior import Convergence, Draws
from mcfmt.inference.state import Region
from mcfmt.scene.region import per_tissue
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats, Vector, point

_MOST_R_HAT, _MOST_ERROR = 1.05, 0.02
# Of a region's dye and of its volume, the shares in its border at which the dye is pressed there.
_DYE_IN_BORDER, _VOLUME_IN_BORDER = 0.85, 0.75
_DRAWS = RUNS * 512  # where there is no lump to sample
_NO_NOISE = np.zeros(0)
_DETECTED = 3.6  # standard errors: found 19 times in 20


@dataclass(frozen=True, eq=False, kw_only=True)
class RegionEstimate:
    """`draws` are joint with those of the other regions, and in the order of the sampler's runs.
    They lie above those of the `background` in the region's `volume`, in mm³.

    `photon_noise` is the amount's standard deviation from each Green's function. `sensitivity` is
    relative to a well-seen place, and `outside` is the region's share beyond the grid.
    `at_border` says that its dye is pressed against tissue that no region holds.
    """

    draws: Draws
    background: Draws
    volume: float
    is_broad: bool
    convergence: Convergence
    centroid: Vector
    least: float
    photon_noise: Floats
    sensitivity: float
    outside: float
    at_border: bool
    lifetime: tuple[float, float, float] | None = None

    @property
    def marginal(self) -> Floats:
        return self.draws.values

    @property
    def total(self) -> Draws:
        return self.draws + self.background

    def scaled(self, factors: Floats, shares: Mapping[str, float]) -> "RegionEstimate":
        return replace(self, draws=scaled(self.draws, factors, shares))

    def shifted(self, errors: Floats, cause: str) -> "RegionEstimate":
        return replace(self, draws=Draws(self.draws.centre, {**self.draws.by_cause, cause: errors}))


def estimate_regions(fit: ScanFit, broad: Sequence[Mask] = ()) -> list[RegionEstimate]:
    """Those of the fit's regions, and then those of the `broad` masks, which have no lumps of their
    own. A region counts the dye of every lump that reaches into it."""
    if not (fit.draws or broad):
        return []
    lumps, first = Lumps(fit, fit.draws) if fit.draws else None, len(fit.regions)
    count = len(lumps.tails) if lumps else _DRAWS
    # The amounts are the same whichever broad regions are asked for.
    (random,) = fit.random.spawn(1)
    further = [totals.broad_region(fit, first + k, mask) for k, mask in enumerate(broad)]
    regions, common = [*fit.regions, *further], lumps.common if lumps else scales.of_all(fit, count)
    beneath, main = totals.backgrounds(fit, regions, lumps.fitted if lumps else {}, count, random)
    local = totals.local_factors(fit, further, lumps.local if lumps else {}, count, random)
    sensitivity, estimates = _sensitivity(fit), []
    border = _border(fit) if lumps else None

    def background(values: Floats, logs: Mapping[str, Floats]) -> Draws:
        centre = float(np.median(values))
        errors = (values - centre) * (lumps.tails if lumps else 1)
        return with_factors(Draws(centre, {Background.name: errors}), logs)

    for number, region in enumerate(regions):
        if number < first:
            assert lumps
            assert border is not None
            dye = _of_drawn(fit, lumps, number, border)
            below = background(beneath[:, number], common)
        else:
            logs = common | {k: v[:, number - first] + common.get(k, 0) for k, v in local.items()}
            below = background(_unlabelled(fit, region, main, random), logs)
            dye = _of_broad(
                fit, lumps, region, background(beneath[:, number], logs) - below, random
            )
        cells, volume = region.cells, float(region.cells.volumes.sum())
        estimate = RegionEstimate(
            **dye._asdict(),
            background=below,
            is_broad=number >= first,
            volume=volume,
            convergence=_convergence(
                dye.draws.values, dye.least, lumps.draws.sweeps if lumps else 0
            ),
            sensitivity=float(np.average(sensitivity, weights=cells.in_bins)),
            outside=float(1 - volume / (cells.mask.sum() * cells.fine.voxel**3)),
        )
        estimates.append(estimate)
    return estimates


class _Dye(NamedTuple):
    draws: Draws
    least: float
    centroid: Vector
    photon_noise: Floats = _NO_NOISE
    at_border: bool = False


def _of_drawn(fit: ScanFit, lumps: Lumps, number: int, border: Mask) -> _Dye:
    region, photons = fit.regions[number], fit.model.find(Photons)
    # The model of a region's light errs for its background too, which then passes for dye.
    beneath = float(fit.levels @ fit.tissue_shares @ region.cells.in_bins)
    hidden = {cause: beneath * np.expm1(each[:, number]) for cause, each in lumps.local.items()}
    least = detection_limit(fit, region, float(np.std(sum(hidden.values()))))
    draws = lumps.counted(lumps.draws.inside[..., number])
    return _Dye(
        Draws(draws.centre, {k: v + hidden.get(k, 0) for k, v in draws.by_cause.items()}),
        least,
        _centroid(fit, region),
        photons.errors_of(fit, lumps.weights[:, number], fit.image) if photons else _NO_NOISE,
        draws.centre > least and _is_pressed(region, border),
    )


def _unlabelled(fit: ScanFit, region: Region, main: Floats, random: np.random.Generator) -> Floats:
    """Draws of what a broad region would hold without its dye. No scan shows that: it is taken as
    the `main` level, from which each other tissue's may differ."""
    volumes = fit.tissues_in(region).sum(axis=1)
    others = np.delete(volumes, fit.background.main if fit.background else 0)
    doubt = priors.BETWEEN_TISSUES * np.linalg.norm(others) * np.median(main)
    return main * volumes.sum() + doubt * random.standard_normal(len(main))


def _of_broad(
    fit: ScanFit, lumps: Lumps | None, region: Region, excess: Draws, random: np.random.Generator
) -> _Dye:
    draws, levels = excess, totals.levels_within(fit, fit.labels > 0)
    if lumps:
        draws += lumps.counted(totals.shares_inside(fit, lumps.draws, region, random))
    # The error at a given shape, less what grows with the dye.
    error = np.std(sum(v for k, v in draws.by_cause.items() if k in (Background.name, "noise")))
    centroid = _centroid(fit, region, np.abs(levels @ fit.tissues_in(region)))
    return _Dye(draws, _DETECTED * float(error) + 1e-300, centroid)


def _convergence(values: Floats, least: float, sweeps: int) -> Convergence:
    runs = values.reshape(RUNS, -1)
    spread, error = r_hat(runs), error_of_median(runs) / max(abs(float(np.median(runs))), least)
    converged = spread <= _MOST_R_HAT and error <= _MOST_ERROR
    return Convergence("sampler", converged, sweeps, spread, effective_size(runs), error)


def _border(fit: ScanFit) -> Mask:
    """The voxels within a bin of tissue that lies in no region."""
    volume = fit.scan.volume
    rest = (volume.labels > 0) & ~np.any([region.cells.mask for region in fit.regions], axis=0)
    steps = max(round(fit.forward.grid.voxel / volume.grid.voxel), 1)
    return ndimage.binary_dilation(rest, iterations=steps)


def _is_pressed(region: Region, border: Mask) -> bool:
    shares = region.cells.share_of(border)
    is_roomy = np.average(shares, weights=region.cells.volumes) < _VOLUME_IN_BORDER
    return bool(is_roomy and region.shape @ shares > _DYE_IN_BORDER)


def _sensitivity(fit: ScanFit) -> Floats:
    """To an amount in each bin, over that which a tenth of the body exceeds."""
    tissue = fit.forward.tissue.ravel()
    squares = fit.forward._squared_column_norms(1 / fit.linear.covariance.variance)
    norms = per_tissue(np.sqrt(squares), tissue)
    return norms / (np.quantile(norms[tissue > 0], 0.9) or norms.max())


def _centroid(fit: ScanFit, counting: Region, further: Floats | float = 0.0) -> Vector:
    """Of the lumps within a region, and of `further` dye in its cells."""
    amounts = np.median(fit.draws.amounts, axis=0) if fit.draws else ()
    weights = [
        abs(amount) * region.shape * region.cells.within(counting.cells)
        for amount, region in zip(amounts, fit.regions, strict=True)
    ]
    weights.append(further + 1e-300 * counting.shape)
    places = np.vstack([region.cells.centres for region in (*fit.regions, counting)])
    return point("centroid", np.average(places, axis=0, weights=np.concatenate(weights)))
