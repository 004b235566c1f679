"""Numbers that are compared, written alike."""

import math
from collections.abc import Iterable

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _order(values: Iterable[float]) -> int:
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return math.floor(math.log10(float(f"{largest:.3g}"))) if largest else 0


def power_of(values: Iterable[float]) -> int:
    """The power of ten that is taken out of them all; 0 if they can be written plainly."""
    order = _order(values)
    return 0 if -3 <= order < 5 else order


def in_power(power: int, unit: str) -> str:
    return f"× 10{str(power).translate(_RAISED)} {unit}".strip() if power else unit


def decimals_for(sizes: Iterable[float], power: int = 0) -> int:
    """Enough for three digits of the largest, and two of the smallest."""
    scaled = [abs(size) / 10**power for size in sizes if size and math.isfinite(size)]
    return max(2 - _order(scaled), 1 - _order([min(scaled)])) if scaled else 2


def written(value: float, decimals: int, power: int = 0) -> str:
    """NaN is left empty."""
    if not math.isfinite(value):
        return "∞" * math.isinf(value)
    return f"{round(value / 10**power, decimals) + 0.0:,.{max(decimals, 0)}f}".replace("-", "−")
