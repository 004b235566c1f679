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


def alike(*values: float, power: int = 0) -> list[str]:
    """To the same decimal place: the third digit of the largest. NaN is left empty."""
    scaled = [value / 10**power for value in values]
    decimals = 2 - _order(scaled)

    def written(value: float) -> str:
        if not math.isfinite(value):
            return "∞" * math.isinf(value)
        return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}".replace("-", "−")

    return list(map(written, scaled))
