"""The line through a dilution series: the instrument's scale, its linear range and its limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.vectors import Floats

FEWEST_LEVELS = 3
_SCATTER = 0.05  # relative, of pipetting and placing. The scans correct it
# Distances from the others' line, as a share and in standard errors: at the top, and elsewhere.
_BENT, _ASTRAY = (0.15, 2.5), (0.3, 4.0)
_DETECTED = 3.3  # standard deviations of a blank


class Point(NamedTuple):
    """A scan of so many `pmol`. It read `amount`, from `low` to `high`; its limit is `least`."""

    case: str
    pmol: float
    amount: float
    low: float
    high: float
    least: float


@dataclass(frozen=True, kw_only=True)
class Line:
    """amount = `intercept` + `factor` · pmol, for the points that are `used`.

    `stderr` is the factor's, with the error that all scans share. `least` is the limit of detection
    and `most` the top of the linear range, in pmol.
    """

    factor: float
    stderr: float
    intercept: float
    r2: float
    least: float
    most: float
    used: tuple[Point, ...]


class _Fit:
    def __init__(self, points: Sequence[Point]) -> None:
        self.x, self.y, least = np.array([(p.pmol, p.amount, p.least) for p in points]).T
        design, self._noise = np.column_stack([self.x**0, self.x]), np.median(least) / _DETECTED
        self._slope = self.x @ self.y / (self.x @ self.x)
        weighted = design / self._errors(self.x)[:, None]
        self.covariance = np.linalg.inv(weighted.T @ weighted)
        self.intercept, self.slope = self.covariance @ weighted.T @ (self.y / self._errors(self.x))
        self.residuals = self.y - self.intercept - self.slope * self.x
        self.misfit = np.sum((self.residuals / self._errors(self.x)) ** 2) / max(len(points) - 2, 1)

    def _errors(self, pmol: Floats | float) -> Floats:
        return np.hypot(self._noise, _SCATTER * self._slope * pmol)

    def misses(self, point: Point, share: float, errors: float) -> bool:
        """Whether a further point lies off the line by more than `share`, and so many `errors`."""
        at = np.array([1, point.pmol])
        error = np.hypot(self._errors(point.pmol), (at @ self.covariance @ at) ** 0.5)
        distance = abs(point.amount - self.intercept - self.slope * point.pmol)
        return bool(distance > max(share * abs(self.slope) * point.pmol, errors * error))


def _levels(points: Sequence[Point]) -> int:
    return len({point.pmol for point in points})


def _linear_part(points: Sequence[Point]) -> list[Point]:
    """Without the top levels that fall below the line of the rest, as saturation makes them."""
    kept = list(points)
    while _levels(kept) > FEWEST_LEVELS:
        top = max(point.pmol for point in kept)
        rest = _Fit(lower := [point for point in kept if point.pmol < top])
        own = [point for point in kept if point.pmol == top]
        if not all(rest.misses(p, *_BENT) and p.amount < rest.slope * top for p in own):
            break
        kept = lower
    return kept


def _require_line(points: Sequence[Point]) -> None:
    """Name the scan without which the others agree best, if it lies far from them."""
    others = [[other for other in points if other is not point] for point in points]
    each = [(_Fit(rest), point) for rest, point in zip(others, points, strict=True)]
    if astray := [(fit.misfit, point) for fit, point in each if fit.misses(point, *_ASTRAY)]:
        which = min(astray)[1].case if len(points) > 3 else "one of the three"
        raise InputError(
            f"the scans lie on no line, least of all {which}; check its concentration and its "
            "file against tables/amounts.csv, or remove its row"
        )


def fit_line(points: Sequence[Point]) -> Line:
    from scipy.special import stdtrit

    if _levels([point for point in points if point.low > 0 and point.pmol]) < 2:
        raise InputError("under two concentrations show their dye; add stronger ones")
    if _levels(points) < FEWEST_LEVELS:
        raise InputError(f"under {FEWEST_LEVELS} concentrations have a sound scan; add more")
    _require_line(used := _linear_part(points))
    if (fit := _Fit(used)).slope <= 0:
        raise InputError("the signal does not rise with the concentration; check that column")
    # The weights' scatter counts as two further scans, or three points could seem exact.
    freedom = len(used)
    misfit = (fit.misfit * (len(used) - 2) + 2) / freedom
    own = (misfit * fit.covariance[1, 1]) ** 0.5 * stdtrit(freedom, 0.975) / 1.96
    # The scans are of one body, so what the bright ones leave uncertain does not average out.
    bright = [point for point in used if point.pmol >= np.median(fit.x) and point.pmol]
    shared = np.median([(point.high - point.low) / 3.92 / point.pmol for point in bright])
    faintest = [point for point in used if point.pmol == fit.x.min()]
    repeats = np.std([p.amount for p in faintest], ddof=1) if faintest[2:] else 0
    least = max(np.median([point.least for point in faintest]), _DETECTED * repeats)
    return Line(
        factor=float(fit.slope),
        stderr=float(np.hypot(own, shared)),
        intercept=float(fit.intercept),
        r2=float(1 - np.sum(fit.residuals**2) / np.sum((fit.y - fit.y.mean()) ** 2)),
        least=float(least / fit.slope),
        most=float(fit.x.max()),
        used=tuple(used),
    )
