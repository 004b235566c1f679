"""How a cohort's groups compare, in a sentence and in a table."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mcfmt.analysis.checks import some
from mcfmt.analysis.welch import ALPHA
from mcfmt.data.table import number_in
from mcfmt.report.page.notation import decimals_for, in_power, power_of, written
from mcfmt.report.quantities import Quantity, quantity_of
from mcfmt.report.stored_tables import Row
from mcfmt.tables.days import title_of

_MEANS = "mean", "reference_mean"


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


def _line(row: Row, decimals: int, power: int) -> Line:
    mean, reference_mean = (written(number_in(row, key), decimals, power) for key in _MEANS)
    ratio, low, high = _ratios(*(number_in(row, key) for key in ("ratio", "low", "high")))
    return Line(
        day=row["day"],
        group=row["group"],
        mean=(mean, row["animals"]),
        reference_mean=(reference_mean, row["reference_animals"]),
        ratio=ratio,
        interval=f"{low} to {high}" * bool(low),
        p=_p(number_in(row, "p")),
        p_adjusted=_p(number_in(row, "p_adjusted")),
    )


def _ratios(*values: float) -> list[str]:
    """To the same decimal place, which gives the smallest two digits."""
    least = min((value for value in values if 0 < value < math.inf), default=1)
    return [written(value, max(2, decimals_for([least]) - 1)) for value in values]


def _sentence(row: Row, line: Line, name: str, quantity: Quantity, effect: float) -> Sentence:
    subject, reference = ", ".join(filter(None, (name, title_of(line.day)))), row["reference"]
    support = f"There is no test ({row['note']})."
    if not line.ratio:
        return Sentence(f"{subject}: {line.group} cannot be compared with {reference}.", support)
    finding = (
        f"{subject}: the {quantity.name} in {line.group} is {line.ratio} times that in {reference}"
    )
    if line.p:
        finding += f" (95% interval {line.interval}, {_equals(line.p)})"
        support = "The groups differ."
        if float(row["p"]) >= ALPHA:
            support = "A difference of this size may be chance."
        elif float(row["p_adjusted"]) >= ALPHA:
            support = f"Among all the tests made, this may be chance ({_equals(line.p_adjusted)})."
    if undetected := row["undetected"]:
        support += f" No {quantity.stuff} was detected in {some(undetected.split('; '))}."
    if left_out := row["left_out"]:
        support += f" Left out: {some(left_out.split('; '))}."
    if needed := row["animals_needed"]:
        support += f" At this spread, {needed} animals a group would find a factor of {effect:g}."
    return Sentence(f"{finding}.", support)


def of(
    rows: Sequence[Row], amounts: Sequence[Row], calibrated: bool, effect: float
) -> list[Series]:
    """From the rows of tables/groups.csv. A sentence is of the last day that has a test or else a
    ratio: animals are lost towards an experiment's end."""
    by_name: dict[str, list[Row]] = {}
    for row in rows:
        name = ", ".join(row[key] for key in ("region", "dye", "method") if row.get(key))
        by_name.setdefault(name, []).append(row)
    found = []
    for name, own in by_name.items():
        quantity = quantity_of(own[0]["quantity"], amounts, calibrated)
        means = [number_in(row, key) for row in own for key in _MEANS]
        power = power_of(means)
        lines = [_line(row, decimals_for(means, power), power) for row in own]
        ranked = sorted(
            zip(own, lines, strict=True), key=lambda x: (bool(x[1].p), bool(x[1].ratio))
        )
        last = {line.group: (row, line) for row, line in ranked}
        sentences = [_sentence(*each, name, quantity, effect) for each in last.values()]
        unit = f"({unit})" if (unit := in_power(power, quantity.unit)) else ""
        region, reference = own[0]["region"], own[0]["reference"]
        found.append(Series(region, reference, quantity.name, unit, sentences, lines))
    return found
