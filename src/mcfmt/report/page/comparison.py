"""How a cohort's groups compare, in a sentence and in a table."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcfmt.analysis.welch import ALPHA
from mcfmt.report.page.notation import alike, in_power, power_of
from mcfmt.report.quantities import Quantity, number_in, quantity_of
from mcfmt.report.stored_tables import Row


class Line(NamedTuple):
    """One row of tables/groups.csv. Each mean is followed by the number of its animals."""

    day: str
    group: str
    mean: tuple[str, str]
    reference_mean: tuple[str, str]
    ratio: str
    interval: str
    p: str
    p_adjusted: str


class Sentence(NamedTuple):
    finding: str
    support: str


class Series(NamedTuple):
    """The comparisons of one region, dye and method. Each group has a sentence."""

    region: str
    reference: str
    quantity: str
    unit: str  # in brackets, if there is one
    sentences: list[Sentence]
    lines: list[Line]


def _p(value: float) -> str:
    return "" if math.isnan(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def _equals(p: str) -> str:
    return f"p {p}" if p.startswith("<") else f"p = {p}"


def _lines(rows: Sequence[Row], power: int) -> Iterator[Line]:
    numbers = (number_in(row, key) for row in rows for key in ("mean", "reference_mean"))
    means = iter(alike(*numbers, power=power))
    for row in rows:
        ratio, low, high = _ratios(*(number_in(row, key) for key in ("ratio", "low", "high")))
        yield Line(
            day=row["day"],
            group=row["group"],
            mean=(next(means), row["animals"]),
            reference_mean=(next(means), row["reference_animals"]),
            ratio=ratio,
            interval=f"{low} to {high}" * bool(low),
            p=_p(number_in(row, "p")),
            p_adjusted=_p(number_in(row, "p_adjusted")),
        )


def _ratios(*values: float) -> list[str]:
    """To the same decimal place, which gives the smallest two digits."""
    least = min((value for value in values if 0 < value < math.inf), default=1)
    decimals = max(2, 1 - math.floor(math.log10(float(f"{least:.2g}"))))
    return [f"{x:,.{decimals}f}" if math.isfinite(x) else "∞" * math.isinf(x) for x in values]


def _sentence(row: Row, line: Line, name: str, quantity: Quantity, effect: float) -> Sentence:
    day = f"day {line.day}" if line.day.replace(".", "").isdecimal() else line.day
    subject, reference = ", ".join(filter(None, (name, day))), row["reference"]
    if not line.ratio:
        return Sentence(f"{subject}: {line.group} cannot be compared with {reference}.", _why(row))
    finding = f"{subject}: {line.group} has {line.ratio} times the {quantity.name} of {reference}"
    support = _why(row)
    if line.p:
        finding += f" (95% interval {line.interval}, {_equals(line.p)})"
        support = "The groups differ."
        if float(row["p"]) >= ALPHA:
            support = "A difference of this size may be chance."
        elif float(row["p_adjusted"]) >= ALPHA:
            support = f"Among all the tests made, this may be chance ({_equals(line.p_adjusted)})."
    if row["undetected"]:
        support += f" No dye was detected in {row['undetected'].replace(';', ',')}."
    if needed := row["animals_needed"]:
        support += f" At this spread, {needed} animals a group would find a factor of {effect:g}."
    return Sentence(f"{finding}.", support)


def _why(row: Row) -> str:
    return f"There is no test ({row['note']})."


def of(
    rows: Sequence[Row], amounts: Sequence[Row], calibrated: bool, effect: float
) -> list[Series]:
    """From the rows of tables/groups.csv. A sentence is of the last day that has a ratio."""
    by_name: dict[str, list[Row]] = {}
    for row in rows:
        name = ", ".join(row[key] for key in ("region", "dye", "method") if row.get(key))
        by_name.setdefault(name, []).append(row)
    found = []
    for name, own in by_name.items():
        quantity = quantity_of(own[0]["quantity"], amounts, calibrated)
        power = power_of(number_in(row, key) for row in own for key in ("mean", "reference_mean"))
        lines = list(_lines(own, power))
        ranked = sorted(zip(own, lines, strict=True), key=lambda each: bool(each[1].ratio))
        last = {line.group: (row, line) for row, line in ranked}
        sentences = [_sentence(*each, name, quantity, effect) for each in last.values()]
        unit = f"({unit})" if (unit := in_power(power, quantity.unit)) else ""
        region, reference = own[0]["region"], own[0]["reference"]
        found.append(Series(region, reference, quantity.name, unit, sentences, lines))
    return found
