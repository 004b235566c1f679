"""A table of results."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Row = Mapping[str, object]


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Row]

    @classmethod
    def of(cls, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> "Table":
        return cls(columns, [dict(zip(columns, row, strict=True)) for row in rows])


def number_in(row: Mapping[str, Any], column: str) -> float:
    """Of a row that is read from a file, or bound for one. NaN where it has none."""
    cell = row.get(column)
    return math.nan if cell in (None, "") else float(cell)


def interval_in(row: Row, column: str) -> tuple[float, float, float]:
    """A value of tables/amounts.csv, and its interval's ends."""
    prefix = "" if column == "amount" else f"{column}_"
    return number_in(row, column), number_in(row, f"{prefix}low"), number_in(row, f"{prefix}high")
