"""The dye of the lumps' draws, with its errors split among their causes."""

from collections.abc import Mapping

import numpy as np

from mcfmt.inference import scales
from mcfmt.inference.dye.sampler import LumpDraws
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.posterior import Draws
from mcfmt.inference.signal import Signal
from mcfmt.scene.vectors import Floats


def scaled(draws: Draws, factors: Floats, shares: Mapping[str, float]) -> Draws:
    """Times a factor for each draw, whose causes have these shares in it."""
    errors = {cause: each * factors for cause, each in draws.by_cause.items()}
    for cause, share in shares.items():
        errors[cause] = errors.get(cause, 0) + share * draws.centre * (factors - 1)
    return Draws(draws.centre, errors)


def with_factors(draws: Draws, logs: Mapping[str, Floats]) -> Draws:
    """Times the exponential of each cause's `logs`."""
    total = np.sum(list(logs.values()), axis=0)
    middle, variance = np.median(total), sum(each.var() for each in logs.values())
    errors = {cause: each * np.exp(middle) for cause, each in draws.by_cause.items()}
    shares = {cause: each.var() / variance for cause, each in logs.items()}
    return scaled(Draws(draws.centre * np.exp(middle), errors), np.exp(total - middle), shares)


def student_tails(freedom: float, count: int, random: np.random.Generator) -> Floats:
    """Factors on Gaussian errors whose variance is estimated with so many degrees of `freedom`."""
    freedom = float(np.clip(freedom, 2, 1e6))
    return np.sqrt(freedom / random.chisquare(freedom, count))


class Lumps:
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
        self._errors = _errors_by_cause(fit, draws, solved)

    def counted(self, inside: Floats) -> Draws:
        """The dye of the shares `inside`, [draw, lump]."""
        dye = np.sum(self.draws.amounts * inside, axis=1)
        centre = float(np.median(dye))
        by_cause = {cause: np.sum(each * inside, axis=1) for cause, each in self._errors.items()}
        # What is not an error at a given shape comes from the shapes.
        by_cause[Signal.name] = by_cause.get(Signal.name, 0) + dye - centre - sum(by_cause.values())
        sizes = np.abs(np.median(self.draws.amounts, axis=0)) * inside.mean(axis=0) + 1e-300
        logs = {cause: each @ (sizes / sizes.sum()) for cause, each in self._logs.items()}
        return with_factors(Draws(centre, {k: v * self.tails for k, v in by_cause.items()}), logs)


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
