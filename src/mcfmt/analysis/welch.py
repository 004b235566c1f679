"""The ratio of two groups' geometric means, and the animals that such a comparison needs."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

FEWEST_ANIMALS = 3
ALPHA, POWER = 0.05, 0.8


class Ratio(NamedTuple):
    """With its 95% interval. What the values cannot give is None."""

    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


def geometric_mean(values: Collection[float]) -> float | None:
    return float(np.exp(np.log(list(values)).mean())) if values else None


def ratio_of(values: Collection[float], references: Collection[float]) -> Ratio:
    """Welch's test on the logarithms. A factor that all values share changes nothing."""
    from scipy.special import stdtr, stdtrit

    if not (values and references):
        return Ratio()
    logs = np.log(list(values)), np.log(list(references))
    middle = float(logs[0].mean() - logs[1].mean())
    if min(map(len, logs)) < FEWEST_ANIMALS or not any(map(np.ptp, logs)):
        return Ratio(float(np.exp(middle)))
    counts = np.array([len(each) for each in logs])
    variances = np.array([each.var(ddof=1) for each in logs]) / counts
    error, freedom = variances.sum() ** 0.5, variances.sum() ** 2 / sum(variances**2 / (counts - 1))
    half = stdtrit(freedom, 1 - ALPHA / 2) * error
    ratio, low, high = np.exp([middle, middle - half, middle + half]).tolist()
    return Ratio(ratio, low, high, float(2 * stdtr(freedom, -abs(middle) / error)))


def spread_of(*groups: Collection[float]) -> float | None:
    """The pooled standard deviation of the logarithms within the groups."""
    logs = [np.log(list(each)) for each in groups if len(each) > 1]
    if (freedom := sum(len(each) - 1 for each in logs)) < 2 or not any(map(np.ptp, logs)):
        return None
    return float(np.sqrt(sum(len(each) * each.var() for each in logs) / freedom))


def animals_needed(spread: float, effect: float) -> int:
    """In each of two groups, to find the factor `effect` with the chance `POWER`."""
    from scipy.special import nctdtr, ndtri, stdtrit

    size = abs(np.log(effect)) / spread
    count = max(int(2 * ((ndtri(1 - ALPHA / 2) + ndtri(POWER)) / size) ** 2), FEWEST_ANIMALS)

    def missed(n: int) -> float:
        return nctdtr(2 * n - 2, size * (n / 2) ** 0.5, stdtrit(2 * n - 2, 1 - ALPHA / 2))

    while missed(count) > 1 - POWER:
        count += 1
    return count


def holm(ps: Collection[float]) -> list[float]:
    """Each p, adjusted for the number of tests."""
    values = np.array(list(ps))
    order = np.argsort(values)
    values[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return values.clip(max=1).tolist()
