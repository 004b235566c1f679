"""The factors on the amounts that come from what only scales their light."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import block_diag

from mcfmt.inference.fit import ScanFit
from mcfmt.inference.linear import normal_draws
from mcfmt.scene.vectors import Floats


def of_regions(fit: ScanFit, count: int) -> dict[str, Floats]:
    """[draw, region] by cause: the logs of the factors on all light from a region."""
    return {
        cause: fit.random.standard_normal((count, errors.shape[1])) @ errors.T
        for cause, errors in fit.model.region_errors(fit).items()
    }


def of_all(fit: ScanFit, count: int) -> dict[str, Floats]:
    """[draw] by cause: the logs of the factors on all light."""
    errors = fit.model.scale_errors(fit)
    return {cause: error * fit.random.standard_normal(count) for cause, error in errors.items()}


def of_terms(fit: ScanFit, count: int) -> dict[str, Floats]:
    """[draw, region] for each term with `scales`: the logs of its factors on the lumps' light.

    Its coefficients are drawn given each draw's dye. So where other optics and another shape would
    give the same pattern, a draw has the optics that go with its shape.
    """
    found: dict[str, Floats] = {}
    for name, term in fit.errors.terms.items():
        if term.scales is not None:
            means, left = given_dye(fit, [{name: term.scales}])
            found[name] = means + normal_draws(left, count, fit.random)
    return found


def given_dye(fit: ScanFit, sums: Sequence[Mapping[str, Floats]]) -> tuple[Floats, Floats]:
    """The means [draw, sum] and the covariance of sums of coefficients, given each draw's lumps.

    Each of `sums` has the weights [sum, coefficient] of some terms.
    """
    errors = fit.errors if fit.draws else fit.linear.covariance
    weights = block_diag(*(np.hstack(list(each.values())) for each in sums))
    names = [name for each in sums for name in each]
    terms = [errors.terms[name] for name in names]
    rows = errors.solve(np.hstack([term.sd**2 * term.columns for term in terms]) @ weights.T)
    priors = [np.zeros(t.columns.shape[1]) if t.mean is None else t.mean for t in terms]
    means = (errors.centred(fit.scan.data.values) @ rows + weights @ np.concatenate(priors))[None]
    if draws := fit.draws:
        for region, amount, share in zip(fit.regions, draws.amounts.T, draws.shares, strict=True):
            means = means - amount[:, None] * (share @ (fit.columns(region).T @ rows))
    return means, weights @ errors.posterior(*names) @ weights.T


def log_factors(
    fit: ScanFit,
    local: Mapping[str, Floats],
    common: Mapping[str, Floats],
    fitted: Mapping[str, Floats],
) -> dict[str, Floats]:
    """[draw, region] by cause: those on the amounts, from `of_regions`, `of_all` and `of_terms`."""
    assert fit.draws
    logs, zero = dict(local), 0 * fit.draws.amounts
    for cause, each in common.items():
        logs[cause] = logs.get(cause, zero) + each[:, None]
    for effect in fit.model.effects:
        if (known := effect.log_factors(fit)).any():
            logs[effect.name] = logs.get(effect.name, zero) + known
    for name, each in fitted.items():
        cause = fit.model.effect_of[name].name
        logs[cause] = logs.get(cause, zero) - each
    return logs
