"""The columns of tables/amounts.csv that have an interval."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


def number_in(row: Mapping[str, Any], column: str) -> float:
    """Of a row that is read from the table, or bound for it. NaN where it has none."""
    cell = row.get(column)
    return math.nan if cell in (None, "") else float(cell)


class Quantity(NamedTuple):
    name: str
    unit: str
    column: str
    prefix: str  # of the columns of its interval
    may_be_zero: bool = True
    of: str = "dye"

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def interval(self, row: Mapping[str, Any]) -> tuple[float, float, float]:
        """The value, and its interval's ends. NaN where the table has none."""
        columns = self.column, f"{self.prefix}low", f"{self.prefix}high"
        value, low, high = (number_in(row, column) for column in columns)
        return value, low, high


def quantities_in(rows: Sequence[Mapping[str, Any]], calibrated: bool) -> list[Quantity]:
    """The amount, in pmol where every row has that; and the lifetime, where any has one."""
    unit = "mm²" if calibrated else "arbitrary units"
    amount = Quantity("∫ yield dV", unit, "amount", "")
    if rows and rows[0].get("unit"):  # only luminescence states it
        amount = Quantity("emission", rows[0]["unit"], "amount", "", of="light")
    elif all(math.isfinite(number_in(row, "pmol")) for row in rows):
        amount = Quantity("dye", "pmol", "pmol", "pmol_")
    lifetime = Quantity("lifetime", "ns", "lifetime_ns", "lifetime_ns_", may_be_zero=False)
    is_timed = any(math.isfinite(number_in(row, lifetime.column)) for row in rows)
    return [amount, *[lifetime] * is_timed]


def quantity_of(column: str, rows: Sequence[Mapping[str, Any]], calibrated: bool) -> Quantity:
    """That of any column in which groups are compared."""
    amount = quantities_in(rows, calibrated)[0]
    names = {
        "total": (f"total {amount.name}", amount.unit),
        "total_pmol": ("total dye", "pmol"),
        "total_per_mm3": ("density", f"{amount.unit} per mm³"),
        "concentration": ("concentration", "µmol/L"),
        "percent_id_per_g": ("uptake", "%ID/g"),
        "ratio": ("ratio", ""),
    }
    return Quantity(*names[column], column, f"{column}_") if column in names else amount


def totals_in(rows: Sequence[Mapping[str, Any]], calibrated: bool) -> list[Quantity]:
    """The dye with its background, the same for a gram, and a ratio to another region, if known."""
    is_molar = quantities_in(rows, calibrated)[0].column == "pmol"
    choices = ("total_pmol" if is_molar else "total",), ("percent_id_per_g", "concentration")
    known = (
        [name for name in names if any(math.isfinite(number_in(row, name)) for row in rows)]
        for names in (*choices, ("ratio",))
    )
    return [quantity_of(names[0], rows, calibrated) for names in known if names]
