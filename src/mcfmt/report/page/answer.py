"""Each region's amount and interval, as a reader would quote them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mcfmt.report.page.notation import alike, in_power, power_of
from mcfmt.report.quantities import Quantity, number_in, quantities_in, totals_in
from mcfmt.report.stored_tables import Row

_MOST_IN_WORDS = 8


class Column(NamedTuple):
    """A quantity, and the power of ten in which all its values are written."""

    quantity: Quantity
    power: int

    @classmethod
    def of(cls, quantity: Quantity, rows: Sequence[Row]) -> "Column":
        sound = [row for row in rows if row["verdict"] != "fail"] or rows
        return cls(quantity, power_of(end for row in sound for end in quantity.interval(row)))

    @property
    def unit(self) -> str:
        return in_power(self.power, self.quantity.unit)


class Figure(NamedTuple):
    value: str
    interval: str


class Line(NamedTuple):
    """One row of tables/amounts.csv. `least` is given only where no dye was detected."""

    case: str
    region: str
    names: list[str]
    figures: list[Figure]
    truth: str
    flux: str
    centroid: str
    least: str
    verdict: str


class Answer(NamedTuple):
    keys: list[str]  # the columns that tell the lines apart
    columns: list[Column]
    lines: list[Line]
    flux_unit: str

    @property
    def is_short(self) -> bool:
        return len(self.lines) <= _MOST_IN_WORDS and not {"day", "group"} & set(self.keys)

    @property
    def regions(self) -> list[str]:
        return list(dict.fromkeys(line.region for line in self.lines))

    def in_words(self) -> Iterator[str]:
        what = self.columns[0].quantity.of
        for line in self.lines:
            found, *further = (
                f"{column.quantity.name} " * bool(k)
                + f"{figure.value} {column.unit}".strip()
                + f" ({'95% interval ' * (not k)}{figure.interval})"
                for k, (column, figure) in enumerate(zip(self.columns, line.figures, strict=True))
                if figure.value or not k
            )
            if line.verdict == "fail":
                found, further = f"the scan failed its checks, so do not use its {found}", []
            elif line.least:
                found = (
                    f"no {what} detected above the background, {found}; the limit is {line.least}"
                )
            yield f"{', '.join(line.names)}: {'; '.join([found, *further])}"


def _line(row: Row, keys: Sequence[str], columns: Sequence[Column], flux_power: int) -> Line:
    first = columns[0]
    least = float(row[f"{first.quantity.prefix}least"])
    detected = first.quantity.interval(row)[1] > 0
    # The truth is stored as ∫ yield dV, and `least` in both units.
    truth = number_in(row, "true_amount") * (least / float(row["least"]) if least else math.nan)
    place = (f"{np.round(float(row[f'{axis}_mm'] or 'nan'), 1) + 0.0:.1f}" for axis in "xyz")
    beside = math.nan if detected else least
    *amount, limit = alike(*first.quantity.interval(row), beside, power=first.power)
    others = (alike(*each.quantity.interval(row), power=each.power) for each in columns[1:])
    return Line(
        case=row["case"],
        region=row["region"],
        names=[row[key] for key in keys],
        figures=[Figure(x, f"{low} to {high}" * bool(low)) for x, low, high in (amount, *others)],
        truth=alike(truth, power=first.power)[0],
        flux=alike(number_in(row, "surface_flux"), power=flux_power)[0],
        centroid=", ".join(place).replace("-", "−") if detected else "",
        least="" if detected else f"{limit} {first.unit}",
        verdict=row["verdict"],
    )


def of(amounts: Sequence[Row], calibrated: bool) -> Answer | None:
    """From the rows of tables/amounts.csv."""
    if not amounts:
        return None

    def is_telling(key: str) -> bool:
        values = {row.get(key, "") for row in amounts}
        return len(values) > 1 if key in ("case", "method") else any(values)

    keys = list(filter(is_telling, ("case", "group", "animal", "day", "method", "region", "dye")))
    quantities = *quantities_in(amounts, calibrated), *totals_in(amounts, calibrated)
    columns = [Column.of(quantity, amounts) for quantity in quantities]
    power = power_of(number_in(row, "surface_flux") for row in amounts)
    lines = [_line(row, keys, columns, power) for row in amounts]
    return Answer(keys, columns, lines, in_power(power, "photons/s"))
