"""Compare a cohort's groups, region by region and day by day, with the animal as the unit."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any, NamedTuple

from mcfmt.analysis import welch
from mcfmt.data.table import interval_in, number_in
from mcfmt.tables.days import place_of

Row = Mapping[str, Any]  # of tables/amounts.csv, with numbers or their text


@dataclass(frozen=True, kw_only=True)
class Design:
    """Groups are compared with `reference` in `quantity`, or else in what suits each region.

    `effect` is the factor that a further experiment should find. `absent` has the labels of each
    case that gave no row.
    """

    reference: str = "control"
    quantity: str | None = None
    effect: float = 2.0
    absent: Mapping[str, Row] = field(default_factory=dict)


class Series(NamedTuple):
    """What one comparison is of, on each day."""

    region: str
    dye: str
    method: str


class Reading(NamedTuple):
    """One animal on one day: the geometric mean of its scans, of which `cases` has the names.

    `value` is of the column `quantity`. Where no dye was `detected`, it is at least the series'
    floor. `change` is `value` over that on `first_day`.
    """

    series: Series
    quantity: str
    day: str
    group: str
    animal: str
    cases: tuple[str, ...]
    value: float
    detected: bool
    first_day: str
    change: float


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """`ratio` is the geometric mean of `group` over that of `reference`, with its 95% interval.

    `values` and `reference_values` have each animal's value in the column `quantity`.
    `undetected` names those that showed no dye, and `left_out` the scans that count for nothing.
    `reason` says why there is no `p`, and is otherwise empty. `p_adjusted` allows for all tests.

    `spread` is the standard deviation of the log values among a group's animals. With it, each
    group needs `animals_needed` to find the factor `effect` four times in five. `change` compares
    the animals' changes since `first_day`.
    """

    region: str
    dye: str
    method: str
    day: str
    group: str
    reference: str
    quantity: str
    values: dict[str, float]
    reference_values: dict[str, float]
    undetected: tuple[str, ...]
    left_out: tuple[str, ...]
    ratio: float | None
    low: float | None
    high: float | None
    p: float | None
    reason: str
    p_adjusted: float | None = None
    spread: float | None
    effect: float
    animals_needed: int | None
    first_day: str
    change: welch.Ratio

    @property
    def mean(self) -> float | None:
        return welch.geometric_mean(self.values.values())

    @property
    def reference_mean(self) -> float | None:
        return welch.geometric_mean(self.reference_values.values())


def label(row: Row, key: str) -> str:
    """As the tables write it."""
    value = row.get(key, "")
    return f"{value:.12g}" if isinstance(value, float) else value


def series_of(row: Row) -> Series:
    return Series(*(label(row, key) for key in Series._fields))


def rows_by_series(rows: Iterable[Row]) -> dict[Series, list[Row]]:
    found: dict[Series, list[Row]] = {}
    for row in rows:
        found.setdefault(series_of(row), []).append(row)
    return found


def days_of(rows: Iterable[Row]) -> list[str]:
    """In the order of time or, if any is a word, of the rows."""
    days = list(dict.fromkeys(label(row, "day") for row in rows))
    places = {day: place for day in days if (place := place_of(day)) is not None}
    return sorted(days, key=places.__getitem__) if len(places) == len(days) else days


def _is_usable(row: Row, quantity: str) -> bool:
    return row.get("verdict") != "fail" and math.isfinite(number_in(row, quantity))


def _floor(intervals: Sequence[tuple[float, float, float]]) -> float:
    """About one standard error of the scans that show no dye. All share it, so that a difference
    in noise is never taken for one in dye.

    An interval that is cut off at zero, or has no end, tells none. Without any other, the least
    of the scans that show dye serves.
    """
    errors = [(high - x) / 2 for x, low, high in intervals if low <= 0 and x < high < math.inf]
    of_others = ((x - low) / 2 for x, low, _ in intervals if 0 < low < x)
    return median(errors) if errors else min(of_others, default=1)


def _is_lesion(rows: Sequence[Row]) -> bool:
    """Whether dye stands out of a drawn region's background in a quarter of some day's scans.

    It is judged without the groups, so it cannot make them differ.
    """
    days: dict[str, list[bool]] = {}
    for row in (row for row in rows if _is_usable(row, "amount")):
        amount, low, _ = interval_in(row, "amount")
        is_clear = low > 0 and amount > float(row["least"]) and row.get("broad") != "true"
        days.setdefault(label(row, "day"), []).append(is_clear)
    return any(sum(own) >= max(len(own) / 4, min(len(own), 2)) for own in days.values())


def _column_for(rows: Sequence[Row], quantity: str | None) -> str:
    """That in which one series is compared: in pmol or µmol/L, where the rows have those.

    A lesion's total would depend on the margin around it, and another region's amount is near zero.
    """
    quantity = quantity or ("amount" if _is_lesion(rows) else "total")
    if all(row.get("pmol") not in (None, "") for row in rows):
        return {"amount": "pmol", "total": "total_pmol"}.get(quantity, quantity)
    return {"concentration": "total_per_mm3"}.get(quantity, quantity)


def compared_series(rows: Iterable[Row], quantity: str | None) -> Iterator[tuple[str, list[Row]]]:
    """Each one's column and rows. A region has no ratio to itself."""
    for own in rows_by_series(rows).values():
        column = _column_for(own, quantity)
        if any(row.get(column) not in (None, "") for row in own):
            yield column, own


def readings(rows: Sequence[Row], quantity: str | None = None) -> list[Reading]:
    """A scan that failed its checks gives none. A case without an animal is one of its own."""
    days = days_of(rows)
    return [
        r for column, own in compared_series(rows, quantity) for r in _readings(own, column, days)
    ]


def _readings(rows: Sequence[Row], column: str, days: Sequence[str]) -> Iterator[Reading]:
    usable = [row for row in rows if _is_usable(row, column)]
    floor = _floor([interval_in(row, column) for row in usable])
    animals: dict[tuple[str, str], dict[str, list[Row]]] = {}
    for row in usable:
        scans = animals.setdefault((label(row, "group"), label(row, "animal") or row["case"]), {})
        scans.setdefault(label(row, "day"), []).append(row)
    for animal, scans in animals.items():
        first: tuple[str, float] | None = None
        for day in (day for day in days if day in scans):
            intervals = [interval_in(row, column) for row in scans[day]]
            values = [value if low > 0 else max(value, floor) for value, low, _ in intervals]
            value, detected = welch.geometric_mean(values), any(x[1] > 0 for x in intervals)
            assert value
            first, cases = first or (day, value), tuple(row["case"] for row in scans[day])
            since = first[0], value / first[1]
            yield Reading(series_of(rows[0]), column, day, *animal, cases, value, detected, *since)


def compare_groups(rows: Sequence[Row], design: Design) -> list[Comparison]:
    """Each group that was scanned on a day, against the reference on that day."""
    absent = [{**labels, "case": case} for case, labels in design.absent.items()]
    days, found = days_of([*rows, *absent]), list[Comparison]()
    for column, own in compared_series(rows, design.quantity):
        found += _of_series([*own, *absent], column, days, design)
    adjusted = iter(welch.holm([each.p for each in found if each.p is not None]))
    return [each if each.p is None else replace(each, p_adjusted=next(adjusted)) for each in found]


def _of_series(
    planned: Sequence[Row], column: str, days: Sequence[str], design: Design
) -> Iterator[Comparison]:
    series, usable = series_of(planned[0]), list(_readings(planned, column, days))
    cases: dict[tuple[str, str], list[str]] = {}
    for row in planned:
        cases.setdefault((label(row, "group"), label(row, "day")), []).append(row["case"])
    used = {case for each in usable if each.group for case in each.cases}
    for day in days:
        for group in dict.fromkeys(group for group, _ in cases):
            if group in ("", design.reference) or (group, day) not in cases:
                continue
            names = group, design.reference
            both = [[r for r in usable if (r.group, r.day) == (name, day)] for name in names]
            values = [{r.animal: r.value for r in own} for own in both]
            ratio, reason = _tested(both, names)
            spread = welch.spread_of(
                *([r.value for r in own] for own in both if any(r.detected for r in own))
            )
            # A change is over the same days in every animal.
            first = next(d for d in days if d == day or all((n, d) in cases for n in names))
            before = {r.animal: r.value for r in usable if r.day == first}
            changes = ([x / before[k] for k, x in own.items() if k in before] for own in values)
            scans = (case for name in (*names, "") for case in cases.get((name, day), ()))
            yield Comparison(
                **series._asdict(),
                **ratio._asdict(),
                day=day,
                group=group,
                reference=design.reference,
                quantity=column,
                values=values[0],
                reference_values=values[1],
                undetected=tuple(r.animal for own in both for r in own if not r.detected),
                left_out=tuple(case for case in scans if case not in used),
                reason=reason,
                spread=spread,
                effect=design.effect,
                animals_needed=welch.animals_needed(spread, design.effect) if spread else None,
                first_day=first,
                change=welch.ratio_of(*changes) if ratio.ratio and first != day else welch.Ratio(),
            )


def _tested(both: Sequence[Sequence[Reading]], names: Sequence[str]) -> tuple[welch.Ratio, str]:
    seen = [any(each.detected for each in own) for own in both]
    if all(both) and not any(seen):
        return welch.Ratio(), "nothing was detected in either group"
    ratio = welch.ratio_of(*([each.value for each in own] for own in both))
    counts = zip(names, map(len, both), strict=True)
    if few := [f"{name} has {count}" for name, count in counts if count < welch.FEWEST_ANIMALS]:
        need = f"a test needs {welch.FEWEST_ANIMALS} in each group"
        return ratio, f"too few animals: {' and '.join(few)}, and {need}"
    if ratio.p is None:
        return ratio, "the animals of each group have the same value, so there is no spread to test"
    # A group that lies wholly under the floor may lie anywhere under it.
    low, high = ratio.low if seen[0] else 0.0, ratio.high if seen[1] else math.inf
    return ratio._replace(low=low, high=high), ""
