"""The columns of tables/amounts.csv that have an interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mcfmt.data.measurand import measurand
from mcfmt.data.table import Row, interval_in, number_in

LIFETIME = "lifetime_ns"


class Quantity(NamedTuple):
    name: str
    unit: str
    column: str
    stuff: str

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def interval(self, row: Row) -> tuple[float, float, float]:
        return interval_in(row, self.column)

    def least(self, row: Row) -> float:
        """An amount's limit of detection."""
        return number_in(row, "pmol_least" if self.column == "pmol" else "least")

    def truth(self, row: Row) -> float:
        """That of a simulated amount. It is stored in one unit, and `least` in both."""
        return (
            number_in(row, "true_amount") * self.least(row) / (number_in(row, "least") or math.nan)
        )


def quantity_of(column: str, rows: Sequence[Row], calibrated: bool) -> Quantity:
    # Only luminescence states its unit.
    what = measurand(calibrated=calibrated, luminescent=any(row.get("unit") for row in rows[:1]))
    over = next((row["over"] for row in rows if row.get("over")), "")
    names = {
        "amount": (what.amount, what.unit),
        "pmol": ("dye", "pmol"),
        "total": (f"total {what.amount}", what.unit),
        "total_pmol": ("total dye", "pmol"),
        "total_per_mm3": ("density", f"{what.unit} per mm³"),
        "concentration": ("concentration", "µmol/L"),
        "percent_id_per_g": ("uptake", "%ID/g"),
        "ratio": (f"ratio to {over}", ""),
        "surface_flux": ("surface flux", "photons/s"),
        LIFETIME: ("lifetime", "ns"),
    }
    return Quantity(*names[column], column, what.stuff)


def _known(rows: Sequence[Row], *columns: str) -> list[str]:
    return [key for key in columns if any(math.isfinite(number_in(row, key)) for row in rows)]


def _is_molar(rows: Sequence[Row]) -> bool:
    return all(math.isfinite(number_in(row, "pmol")) for row in rows)


def quantities_in(rows: Sequence[Row], calibrated: bool) -> list[Quantity]:
    """The amount, in pmol where every row has that; and the lifetime, where any has one."""
    columns = "pmol" if _is_molar(rows) else "amount", *_known(rows, LIFETIME)
    return [quantity_of(column, rows, calibrated) for column in columns]


def totals_in(rows: Sequence[Row], calibrated: bool) -> list[Quantity]:
    """The dye with its background, the same for a gram, and a ratio to another region, if known."""
    total = "total_pmol" if _is_molar(rows) else "total"
    for_a_gram = _known(rows, "percent_id_per_g", "concentration")[:1]
    columns = *_known(rows, total), *for_a_gram, *_known(rows, "ratio")
    return [quantity_of(column, rows, calibrated) for column in columns]
