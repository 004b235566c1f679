"""Each region's amount and interval, as a reader would quote them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mcfmt.analysis.groups import rows_by_series, series_of
from mcfmt.data.table import number_in
from mcfmt.report.page.notation import decimals_for, in_power, power_of, written
from mcfmt.report.quantities import Quantity, quantities_in, quantity_of, totals_in
from mcfmt.report.stored_tables import Row

_MOST_IN_WORDS = 8


class Column:
    """A quantity's values share one power of ten, and those of a region their decimals."""

    def __init__(self, quantity: Quantity, rows: Sequence[Row]) -> None:
        def sizes(own: Sequence[Mapping[str, str]]) -> Iterator[float]:
            for row in [row for row in own if row["verdict"] != "fail"] or own:
                yield max(map(abs, filter(math.isfinite, quantity.interval(row))), default=0)

        self.quantity, self._power = quantity, power_of(sizes(rows))
        self.unit = in_power(self._power, quantity.unit)
        each = rows_by_series(rows).items()
        self._decimals = {series: decimals_for(sizes(own), self._power) for series, own in each}

    def written(self, row: Row, value: float) -> str:
        return written(value, self._decimals[series_of(row)], self._power)

    def figure(self, row: Row) -> "Figure":
        value, low, high = (self.written(row, end) for end in self.quantity.interval(row))
        return Figure(value, f"{low} to {high}" * bool(low))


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
        what = self.columns[0].quantity.stuff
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


def _line(row: Row, keys: Sequence[str], columns: Sequence[Column], flux: Column) -> Line:
    first, amount = columns[0], columns[0].quantity
    detected = amount.interval(row)[1] > 0
    place = (written(number_in(row, f"{axis}_mm"), 1) for axis in "xyz")
    return Line(
        case=row["case"],
        region=row["region"],
        names=[row[key] for key in keys],
        figures=[column.figure(row) for column in columns],
        truth=first.written(row, amount.truth(row)),
        flux=flux.figure(row).value,
        centroid=", ".join(place) * detected,
        least="" if detected else f"{first.written(row, amount.least(row))} {first.unit}",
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
    columns = [Column(quantity, amounts) for quantity in quantities]
    flux = Column(quantity_of("surface_flux", amounts, calibrated), amounts)
    return Answer(keys, columns, [_line(row, keys, columns, flux) for row in amounts], flux.unit)
