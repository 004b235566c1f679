"""Each lump's lifetime, once the steady fit has told how much of each pair's light is its own.

A pair's harmonics make one row: how much later its light comes than the model has it, in ns of
lifetime. That row is blind to the pair's brightness, and so to its gains.
"""

from dataclasses import dataclass, replace

import numpy as np

from mcfmt.data.signature import decay
from mcfmt.inference import linear, priors
from mcfmt.inference.data_slopes import between_bands
from mcfmt.inference.delays import optode_delays
from mcfmt.inference.effects.background import BROAD_FIELD, FIELDS, OTHER_LEVELS
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.intervals import RegionEstimate
from mcfmt.inference.linear import Fit, Term
from mcfmt.inference.lump_errors import student_tails
from mcfmt.inference.noise import NoiseEstimate
from mcfmt.inference.posterior import QUANTILES, Convergence
from mcfmt.inference.timing.modulation import Modulation
from mcfmt.inference.timing.parts import Parts, inner
from mcfmt.scene.vectors import Floats

SHORTEST, LONGEST = 0.0, 100.0  # ns
_MOST_STEPS, _SETTLED = 8, 0.002


def pooled_lifetime(light: Modulation) -> float:
    """Of all the fluorescence, at the lowest frequency, as if the dye lay everywhere."""
    lowest = int(np.argmax(light.rates > 0))
    lag = -np.angle(np.vdot(light.transfer(light.even)[lowest], light.values[0, lowest]))
    return float(np.clip(np.tan(np.clip(lag, 0, 1.5)) / light.rates[lowest, 0], 0.02, LONGEST))


@dataclass(frozen=True, eq=False)
class Lifetimes:
    """`values` and their `covariance` are those of each lump of the fit `of`, and last of the
    background. `scales` are the factors on that fit's amounts that these lifetimes call for.

    `pattern[frequency, pair]` is the fitted light over the steady one. `excess` is each pair's
    steady light times the ns by which it comes later than with the lifetime `pooled`.
    """

    of: ScanFit
    values: Floats
    covariance: Floats
    scales: Floats
    pattern: np.ndarray
    pooled: float
    excess: Floats
    freedom: float


def fit_in_time(light: Modulation, random: np.random.Generator) -> tuple[ScanFit, Lifetimes]:
    """The amounts come from the steady light. A scan without it is scaled up to that: with one
    lifetime for all, from which each lump's own is fitted, and then with those for the amounts."""

    def steady(pattern: np.ndarray, earlier: ScanFit | None = None) -> ScanFit:
        weights = pattern / (np.sum(np.abs(pattern) ** 2, axis=0) + 1e-300)
        scan = replace(light.scan, data=light.combined(weights[None]), delays=light.delays)
        return ScanFit(scan, random, earlier.first_optical if earlier else None)

    if not light.rates[0]:
        assumed = 1.0 * (light.rates == 0)
        fit = steady(np.ones(light.values.shape[1:]) * assumed)
        return fit, _fit_lifetimes(fit, light, assumed)
    assumed = decay(pooled_lifetime(light), light.waves.frequencies)[:, None]
    first = steady(light.transfer(light.even) * assumed)
    lifetimes = _fit_lifetimes(first, light, assumed)
    # These amounts rest on the lifetimes, so they cannot serve to fit those again.
    fit = steady(lifetimes.pattern, first)
    fit.convergence["lifetimes"] = first.convergence["lifetimes"]
    return fit, lifetimes


def with_lifetimes(
    estimates: list[RegionEstimate], fit: ScanFit, light: Modulation, fitted: Lifetimes
) -> list[RegionEstimate]:
    """Where regions overlap, each has the mean of its lumps' lifetimes, by their amounts in it."""
    if not (lumps := fitted.of.draws):
        return estimates
    count, rate, timed = len(lumps.amounts), light.rates[0, 0], []
    amounts = np.median(lumps.amounts, axis=0).clip(0) * fitted.scales[:-1] + 1e-300
    errors = linear.normal_draws(fitted.covariance, count, fit.random)[:, :-1]
    errors *= student_tails(fitted.freedom, count, fit.random)[:, None]
    for estimate, region in zip(estimates, fit.regions, strict=True):
        inside = [other.shape @ other.cells.within(region.cells) for other in fitted.of.regions]
        weights = amounts * inside
        if weights.any() and np.quantile(estimate.marginal, QUANTILES[0]) > 0:
            middle, moves = (x @ weights / weights.sum() for x in (fitted.values[:-1], errors))
            low, _, high = np.quantile(middle + moves, QUANTILES).clip(0).tolist()
            estimate = replace(estimate, lifetime=(float(middle), low, high))
            if rate:  # the longer the lifetime, the less of its light the modulation shows
                more = np.hypot(1, rate * (middle + moves)) / np.hypot(1, rate * middle)
                estimate = estimate.scaled(more, {"lifetime": 1})
        timed.append(estimate)
    return timed


def _decays(
    lifetimes: Floats, light: Modulation, assumed: np.ndarray
) -> tuple[Floats, np.ndarray, np.ndarray]:
    """Each part's scale, and its scaled decay with its slope by the lifetime, [part, frequency, 1].

    The steady fit saw only the light in phase with the `assumed` decay. That is what stays fixed
    as a lifetime moves, so a slower part holds more dye. With steady light, each scale is 1.
    """
    decays = decay(lifetimes, light.waves.frequencies)[..., None]
    slopes = -1j * light.rates * decays**2
    seen, by_lifetime = (
        inner(assumed, each)[:, None] / inner(assumed, assumed) for each in (decays, slopes)
    )
    return 1 / seen[:, 0], decays / seen, (slopes - decays * by_lifetime / seen) / seen


def _fit_lifetimes(fit: ScanFit, light: Modulation, assumed: np.ndarray) -> Lifetimes:
    """By Gauss–Newton steps. It records its convergence in `fit`, whose data were scaled up to
    steady light with the decay `assumed[frequency, 1]`."""
    parts, pooled, sizes = Parts(fit, light), pooled_lifetime(light), fit.linear.noise.sizes
    values = first = np.full(len(parts.waves), pooled)
    solved = None
    noise = _first_noise(fit, parts)
    # Where next to no dye is seen, the row is that of dye everywhere.
    bright = np.where((parts.steady > 0)[:, None], parts.waves, 0)
    steady = parts.steady.clip(0)
    steady[-1] += (floor := (0.05 * sizes - steady.sum(axis=0)).clip(0))
    bright[-1] += floor * parts.of_background
    shared = _shared_delays(fit, light, parts.image)
    seed = int(fit.random.integers(2**32))
    for steps in range(1, _MOST_STEPS + 1):
        scales, decays, slopes = _decays(values, light, assumed)
        total = np.sum(scales * steady, axis=0)
        pattern, later = (np.sum(bright * each, axis=0) / total for each in (decays, slopes))
        later -= pattern * inner(pattern, later) / (inner(pattern, pattern) + 1e-300)
        row = later / (inner(later, later) * sizes + 1e-300)
        model = np.sum(parts.waves * decays, axis=0)
        columns, delayed = (
            inner(row, parts.waves * slopes).T,
            inner(row, -1j * light.rates * model),
        )
        terms = {
            "lifetimes": Term(columns, 1 + priors.LIFETIME * pooled, mean=first),
            "shares": Term(parts.errors(row, decays, columns, seed), 1.0),
            "shared": Term(shared * delayed[:, None], 1.0),
            **_local_delays(fit, delayed, inner(row, parts.of_background * slopes[-1]), pooled),
        }
        data = inner(row, light.values[0] - model - parts.leakage) + columns @ values
        solved = linear.fit(data, terms, noise, 2 if solved else 5, solved.terms if solved else {})
        step = (solved.coefficients["lifetimes"] - values).clip(-values / 2 - 0.1, values + 0.5)
        before, values, noise = values, (values + step).clip(SHORTEST, LONGEST), solved.noise
        errors = solved.errors("lifetimes")
        # The background's lifetime is no result, and may wander where the data hardly show it.
        is_settled = np.abs(values - before) < np.maximum(_SETTLED, errors / 2)
        fit.convergence["lifetimes"] = Convergence("lifetimes", bool(is_settled[:-1].all()), steps)
        if np.all(np.abs(step) < np.maximum(_SETTLED, errors / 10)):
            break
    assert solved
    # The fit knows its own draws, and so rules out too much. Fresh ones take their place.
    gain = solved.terms["lifetimes"].sd ** 2 * solved.covariance.solve(columns).T
    known, fresh = (
        gain @ solved.terms["shares"].columns,
        gain @ parts.errors(row, decays, columns, seed + 1),
    )
    return Lifetimes(
        of=fit,
        values=values,
        covariance=solved.covariance.posterior("lifetimes") - known @ known.T + fresh @ fresh.T,
        scales=scales[:, 0],
        pattern=pattern,
        pooled=pooled,
        excess=_excess(fit, parts, solved, data, (values - pooled) * scales[:, 0]),
        freedom=noise.freedom,
    )


def _first_noise(fit: ScanFit, parts: Parts) -> NoiseEstimate:
    """Constant, shot and read noise, Monte Carlo's with distance, and that of other light."""
    steady, scan = fit.linear.noise, fit.scan
    distances = scan.physics.distances
    dimness = np.median(steady.sizes) / steady.sizes
    shapes = [dimness**0, dimness, dimness**2, (distances / distances.mean()) ** 2]
    shapes.append((parts.steady[-1] / steady.sizes) ** 2)
    if (excitation := scan.data.excitation) is not None:
        shapes.append(np.median(excitation) / excitation)
    if (baseline := scan.data.baseline) is not None:
        shapes.append((baseline / steady.sizes) ** 2)
    known, first = shapes[0] * priors.LEAST_DELAY**2, 0.1**2 * (np.arange(len(shapes)) < 3)
    noise = NoiseEstimate.starting(lambda _: (known, np.transpose(shapes)), shapes[0], first)
    return replace(noise, excluded=steady.wild)


def _shared_delays(fit: ScanFit, light: Modulation, image: Floats) -> Floats:
    """[pair, cause]: the errors of the modelled delay in ns, less any that the excitation has."""
    scan, optical, pairs = fit.scan, fit.optical, fit.scan.physics.pairs
    delays, slopes, _ = optical.fields.delays(image, pairs)
    if light.excitation is not None:
        direct = optical.fields.delays(None, pairs)
        delays, slopes = delays - direct.light, slopes - direct.optics
    clock = priors.IRF_CLOCK if light.excitation is None else priors.CLOCK
    columns = [np.full(len(delays), clock), priors.SPEED * delays]
    if scan.uncertain.optics:
        excitation, emission = slopes.reshape(2, -1, len(delays))
        columns += [*np.linalg.cholesky(optical.covariance).T @ (excitation + emission)]
        columns += [*between_bands(scan).T @ emission]
    return np.transpose(columns)


def _local_delays(
    fit: ScanFit, delayed: Floats, by_background: Floats, pooled: float
) -> dict[str, Term]:
    """Of each optode, and of the background from place to place."""
    terms = optode_delays(fit.scan, delayed)
    if fit.background:
        levels, field = (fit.linear.terms[name] for name in (OTHER_LEVELS, BROAD_FIELD))
        terms["levels"] = Term(levels.columns * by_background[:, None], priors.TISSUE_LIFETIME)
        columns = field.columns * by_background[:, None] * field.sd
        terms["field"] = Term(columns, pooled, least=priors.LEAST_FIELD_LIFETIME)
    return terms


def _excess(fit: ScanFit, parts: Parts, solved: Fit, data: Floats, later: Floats) -> Floats:
    """Of the light that the image shows, which lacks the tissues' levels if they are fitted."""
    steady, unexplained = parts.steady.copy(), data - solved.part(*solved.terms)
    if fit.scan.uncertain.background:
        steady[-1] = fit.linear.part(*FIELDS)
    unexplained = unexplained / np.sqrt(solved.noise.inflation)
    if fit.background:
        unexplained += solved.part("field")
    return later @ steady + unexplained * fit.linear.noise.sizes
