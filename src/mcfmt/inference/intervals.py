"""From the lumps' draws to each region's amount, its causes of error, and its detection limit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse
from scipy.optimize import brentq
from scipy.special import ndtr

from mcfmt.inference import priors, scales, totals
from mcfmt.inference.diagnostics import effective_size, error_of_median, r_hat
from mcfmt.inference.dye.sampler import RUNS, LumpDraws, from_prior
from mcfmt.inference.effects.background import Background
from mcfmt.inference.effects.photons import Photons
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.linear import Covariance
from mcfmt.inference.posterior import Convergence, Draws
from mcfmt.inference.signal import Signal
from mcfmt.inference.state import Region
from mcfmt.scene.region import per_tissue
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats, Vector, point

_MOST_R_HAT, _MOST_ERROR = 1.05, 0.02
# Of a region's dye and of its volume, the shares in its border at which the dye is pressed there.
_DYE_IN_BORDER, _VOLUME_IN_BORDER = 0.85, 0.75
_SHAPES = 1000  # drawn from the prior, for a detection limit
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
        return replace(self, draws=_scaled(self.draws, factors, shares))

    def shifted(self, errors: Floats, cause: str) -> "RegionEstimate":
        return replace(self, draws=Draws(self.draws.centre, {**self.draws.by_cause, cause: errors}))


def _scaled(draws: Draws, factors: Floats, shares: Mapping[str, float]) -> Draws:
    """Times a factor for each draw, whose causes have these shares in it."""
    errors = {cause: each * factors for cause, each in draws.by_cause.items()}
    for cause, share in shares.items():
        errors[cause] = errors.get(cause, 0) + share * draws.centre * (factors - 1)
    return Draws(draws.centre, errors)


def _with_factors(draws: Draws, logs: Mapping[str, Floats]) -> Draws:
    """Times the exponential of each cause's `logs`."""
    total = np.sum(list(logs.values()), axis=0)
    middle, variance = np.median(total), sum(each.var() for each in logs.values())
    errors = {cause: each * np.exp(middle) for cause, each in draws.by_cause.items()}
    shares = {cause: each.var() / variance for cause, each in logs.items()}
    return _scaled(Draws(draws.centre * np.exp(middle), errors), np.exp(total - middle), shares)


def student_tails(freedom: float, count: int, random: np.random.Generator) -> Floats:
    """Factors on Gaussian errors whose variance is estimated with so many degrees of `freedom`."""
    freedom = float(np.clip(freedom, 2, 1e6))
    return np.sqrt(freedom / random.chisquare(freedom, count))


class _Lumps:
    """The lumps' draws, with the errors and the factors that go with each."""

    def __init__(self, fit: ScanFit, draws: LumpDraws) -> None:
        self.draws, count = draws, len(draws.amounts)
        signals = np.transpose([fit.columns(region) @ region.shape for region in fit.regions])
        solved = fit.errors.solve(signals)
        self.weights = _weights(signals, solved)
        self.tails = student_tails(_freedom(fit, self.weights), count, fit.random)
        self.local, self.common = scales.of_regions(fit, count), scales.of_all(fit, count)
        self.fitted = scales.of_terms(fit, count)
        self._logs = scales.log_factors(fit, self.local, self.common, self.fitted)
        self._errors, self.border = _errors_by_cause(fit, draws, solved), _border(fit)

    def counted(self, inside: Floats) -> Draws:
        """The dye of the shares `inside`, [draw, lump]."""
        dye = np.sum(self.draws.amounts * inside, axis=1)
        centre = float(np.median(dye))
        by_cause = {cause: np.sum(each * inside, axis=1) for cause, each in self._errors.items()}
        # What is not an error at a given shape comes from the shapes.
        by_cause[Signal.name] = by_cause.get(Signal.name, 0) + dye - centre - sum(by_cause.values())
        sizes = np.abs(np.median(self.draws.amounts, axis=0)) * inside.mean(axis=0) + 1e-300
        logs = {cause: each @ (sizes / sizes.sum()) for cause, each in self._logs.items()}
        return _with_factors(Draws(centre, {k: v * self.tails for k, v in by_cause.items()}), logs)


def estimate_regions(fit: ScanFit, broad: Sequence[Mask] = ()) -> list[RegionEstimate]:
    """Those of the fit's regions, and then those of the `broad` masks, which have no lumps of their
    own. A region counts the dye of every lump that reaches into it."""
    if not (fit.draws or broad):
        return []
    lumps, first = _Lumps(fit, fit.draws) if fit.draws else None, len(fit.regions)
    count = len(lumps.tails) if lumps else _DRAWS
    # The amounts are the same whichever broad regions are asked for.
    (random,) = fit.random.spawn(1)
    further = [totals.broad_region(fit, first + k, mask) for k, mask in enumerate(broad)]
    regions, common = [*fit.regions, *further], lumps.common if lumps else scales.of_all(fit, count)
    beneath, main = totals.backgrounds(fit, regions, lumps.fitted if lumps else {}, count, random)
    local = totals.local_factors(fit, further, lumps.local if lumps else {}, count, random)
    sensitivity, estimates = _sensitivity(fit), []

    def background(values: Floats, logs: Mapping[str, Floats]) -> Draws:
        centre = float(np.median(values))
        errors = (values - centre) * (lumps.tails if lumps else 1)
        return _with_factors(Draws(centre, {Background.name: errors}), logs)

    for number, region in enumerate(regions):
        if number < first:
            assert lumps
            dye, below = _of_drawn(fit, lumps, number), background(beneath[:, number], common)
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


def _of_drawn(fit: ScanFit, lumps: _Lumps, number: int) -> _Dye:
    region, photons = fit.regions[number], fit.model.find(Photons)
    # The model of a region's light errs for its background too, which then passes for dye.
    beneath = float(fit.levels @ fit.tissue_shares @ region.cells.in_bins)
    hidden = {cause: beneath * np.expm1(each[:, number]) for cause, each in lumps.local.items()}
    least = _least(fit, region, float(np.std(sum(hidden.values()))))
    draws = lumps.counted(lumps.draws.inside[..., number])
    return _Dye(
        Draws(draws.centre, {k: v + hidden.get(k, 0) for k, v in draws.by_cause.items()}),
        least,
        _centroid(fit, region),
        photons.errors_of(fit, lumps.weights[:, number], fit.image) if photons else _NO_NOISE,
        draws.centre > least and _is_pressed(region, lumps.border),
    )


def _unlabelled(fit: ScanFit, region: Region, main: Floats, random: np.random.Generator) -> Floats:
    """Draws of what a broad region would hold without its dye. No scan shows that: it is taken as
    the `main` level, from which each other tissue's may differ."""
    volumes = fit.tissues_in(region).sum(axis=1)
    others = np.delete(volumes, fit.background.main if fit.background else 0)
    doubt = priors.BETWEEN_TISSUES * np.linalg.norm(others) * np.median(main)
    return main * volumes.sum() + doubt * random.standard_normal(len(main))


def _of_broad(
    fit: ScanFit, lumps: _Lumps | None, region: Region, excess: Draws, random: np.random.Generator
) -> _Dye:
    draws, levels = excess, totals.levels_within(fit, fit.labels > 0)
    if lumps:
        draws += lumps.counted(totals.shares_inside(fit, lumps.draws, region, random))
    # The error at a given shape, less what grows with the dye.
    error = np.std(sum(v for k, v in draws.by_cause.items() if k in (Background.name, "noise")))
    centroid = _centroid(fit, region, np.abs(levels @ fit.tissues_in(region)))
    return _Dye(draws, _DETECTED * float(error) + 1e-300, centroid)


def _weights(signals: Floats, solved: Floats) -> Floats:
    """[row, region]: those by which the rows sum to each amount, at the mean shapes."""
    norms = np.sqrt(np.sum(signals * solved, axis=0)) + 1e-150
    inverse = np.linalg.pinv(signals.T @ solved / np.outer(norms, norms), hermitian=True)
    return solved / norms @ inverse / norms


def _freedom(fit: ScanFit, weights: Floats) -> float:
    """The fewest degrees of freedom that an amount's variance has, by Welch and Satterthwaite.

    That variance is a sum over the parts of C. The noise is estimated from the residuals, and a
    width from the coefficients that the data determine and one pseudo-observation.
    """
    weights = weights / (np.abs(weights).max(axis=0) + 1e-300)
    total = fit.errors.variance @ weights**2 + 1e-150
    doubt = total**2 / max(fit.linear.noise.freedom, 1)
    for name, term in fit.errors.terms.items():
        part = np.sum((term.sd * (weights.T @ term.columns)) ** 2, axis=1)
        total = total + part
        if term.least is not None:
            doubt += part**2 / (max(fit.linear.covariance.determined(name), 0) + 1)
    return float(np.min(total**2 / doubt))


def _errors_by_cause(fit: ScanFit, lumps: LumpDraws, solved: Floats) -> dict[str, Floats]:
    """Each draw's error at its own shapes, [draw, region], split among the causes.

    The amounts' precision SᵀC⁻¹S is a sum over the parts Cᵢ of C: Σ SᵀC⁻¹CᵢC⁻¹S. Whitened at the
    mean shapes, those matrices sum to one, and so split each draw's standard normals.
    `solved` is C⁻¹S.
    """
    parts = {"noise": (solved.T * fit.errors.variance) @ solved}
    for name, term in fit.errors.terms.items():
        cause, response = fit.model.effect_of[name].name, term.sd * (solved.T @ term.columns)
        parts[cause] = parts.get(cause, 0) + response @ response.T
    whole = np.sum(list(parts.values()), axis=0)
    whiten = np.linalg.inv(np.linalg.cholesky(whole + np.diag(1e-7 * whole.diagonal() + 1e-200)))
    parts = {cause: whiten @ part @ whiten.T for cause, part in parts.items()}
    return {k: np.einsum("dij,dj->di", lumps.roots, lumps.normals @ p) for k, p in parts.items()}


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


def blank_errors(fit: ScanFit, regions: Sequence[Region]) -> Covariance:
    """The errors that there would be without these regions' light."""
    light = fit.linear.part(*(region.lump for region in regions))
    rest = np.clip(1 - light / fit.linear.noise.sizes, 0.01, 1)
    dimmed = sparse.diags_array(rest)
    terms = {
        name: term
        if fit.model.effect_of[name].adds_light
        else replace(term, columns=dimmed @ term.columns)
        for name, term in fit.linear.terms.items()
        if not any(name in (region.lump, region.texture) for region in regions)
    }
    noise = replace(fit.linear.noise, sizes=fit.linear.noise.sizes * rest)
    return Covariance(terms, noise.inflated)


def _least(fit: ScanFit, region: Region, further: float) -> float:
    """The detection limit, with a `further` error of the amount."""
    columns, shapes = fit.columns(region), from_prior(region.cells.lump, fit.random, _SHAPES)
    normal = columns.T @ blank_errors(fit, [region]).solve(columns)
    errors = np.hypot(np.sum(shapes @ normal * shapes, axis=1).clip(1e-200) ** -0.5, further)

    def passing(share: float, offset: float) -> float:
        return brentq(
            lambda x: ndtr((x - offset) / errors).mean() - share, 0, offset + 9 * errors.max()
        )

    return passing(0.95, passing(0.995, 0))  # an interval leaves zero at about 2.6 deviations
