"""The amounts' joint draws, split by cause, and whether the fits behind them converged."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.vectors import Floats

QUANTILES = (0.025, 0.5, 0.975)


class Convergence(NamedTuple):
    """Whether an iterative `fit` settled, and in how many steps. The sampler has one for each
    region, with the split R̂ and the effective sample size of that region's amount. Its `error` is
    the sampler's own standard error, over the amount or, where that is larger, the detection limit.
    """

    fit: str
    converged: bool
    steps: int
    r_hat: float | None = None
    ess: float | None = None
    error: float | None = None


@dataclass(frozen=True, eq=False)
class Draws:
    """Draws of one quantity: `values` is `centre` plus the sum of the errors in `by_cause`.

    A cause's error is the part of each draw's that is to be expected of it. Draws of one posterior
    can be added, subtracted and divided, draw by draw, so that an error that they share cancels.
    """

    centre: float
    by_cause: Mapping[str, Floats] = field(repr=False)
    _origin: object = field(default=None, repr=False)

    @property
    def values(self) -> Floats:
        return self.centre + np.sum(list(self.by_cause.values()), axis=0)

    def interval(self) -> tuple[float, float, float]:
        """The median, and the low and the high end of the 95% interval."""
        low, median, high = np.quantile(self.values, QUANTILES).tolist()
        return median, low, high

    def shares(self) -> dict[str, float]:
        """Each cause's share of the variance within the interval, largest first. They sum to 1."""
        values, (_, low, high) = self.values, self.interval()
        inside = (low <= values) & (values <= high)
        spread = values[inside] - values[inside].mean()
        total = float(spread @ spread) or 1.0
        shares = {k: float(errors[inside] @ spread) / total for k, errors in self.by_cause.items()}
        return dict(sorted(shares.items(), key=lambda each: -each[1]))

    def __add__(self, other: "Draws") -> "Draws":
        return replace(self, centre=self.centre + other.centre, by_cause=self._plus(other, 1))

    def __sub__(self, other: "Draws") -> "Draws":
        return replace(self, centre=self.centre - other.centre, by_cause=self._plus(other, -1))

    def __truediv__(self, other: "Draws") -> "Draws":
        # a/b − a₀/b₀ = (Δa − Δb · a₀/b₀) / b, exactly.
        ratio, values = self.centre / other.centre, other.values
        by_cause = {cause: errors / values for cause, errors in self._plus(other, -ratio).items()}
        return replace(self, centre=ratio, by_cause=by_cause)

    def _plus(self, other: "Draws", factor: float) -> dict[str, Floats]:
        if not isinstance(other, Draws) or other._origin is not self._origin:
            raise InputError("only draws of one posterior are joint; combine others' `values`")
        zero = np.zeros(len(self.values))
        return {
            cause: self.by_cause.get(cause, zero) + factor * other.by_cause.get(cause, zero)
            for cause in {**self.by_cause, **other.by_cause}
        }


@dataclass(frozen=True, eq=False)
class Posterior:
    """The joint `Draws` of a scan's amounts, as `posterior[region]`.

    `totals[region]` has those of its dye with the background, and `volumes[region]` its mm³.
    `convergence` has a record for each iterative fit, and `model` the model's equations.
    """

    regions: Mapping[str, Draws]
    convergence: tuple[Convergence, ...]
    model: str = field(repr=False)
    totals: Mapping[str, Draws] = field(default_factory=dict, repr=False)
    volumes: Mapping[str, float] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        origin = object()
        for key in ("regions", "totals"):
            joint = {k: replace(draws, _origin=origin) for k, draws in getattr(self, key).items()}
            object.__setattr__(self, key, joint)

    def __getitem__(self, region: str) -> Draws:
        if region not in self.regions:
            raise InputError(f"there is no region {region!r}; give one of {list(self.regions)}")
        return self.regions[region]

    def ratio(self, region: str, over: str) -> tuple[float, float, float]:
        """One region's concentration over another's, each with its background: the median, and the
        ends of the 95% interval. It is infinite as far as `over` may hold no dye."""
        if unknown := {region, over} - self.totals.keys():
            raise InputError(f"there is no total of {min(unknown)!r}; give one of {[*self.totals]}")
        above, below = (self.totals[k].values.clip(0) / self.volumes[k] for k in (region, over))
        with np.errstate(all="ignore"):
            ratios = above / below
        # Where neither has any dye, it may be anything.
        low, median, high = (
            float(np.quantile(np.where(np.isnan(ratios), end, ratios), share, method="nearest"))
            for end, share in zip((0, 1, np.inf), QUANTILES, strict=True)
        )
        return median, low, high

    @property
    def converged(self) -> bool:
        return all(each.converged for each in self.convergence)
