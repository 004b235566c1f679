"""The stages that only a study of several animals or days has."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from mcfmt.analysis import groups
from mcfmt.analysis.groups import Comparison, Design, Reading
from mcfmt.data.table import Row, Table
from mcfmt.report import figures
from mcfmt.report.stored_tables import read_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUPS = (
    *("day", "group", "reference", "animals", "ratio", "low", "high", "p", "p_adjusted"),
    *("quantity", "mean", "reference_mean", "reference_animals", "spread", "animals_needed"),
)
_ANIMALS = (
    *("day", "group", "animal", "quantity", "value"),
    *("detected", "first_day", "change", "cases"),
)
_CHANGES = ("first_day", "change_ratio", "change_low", "change_high", "change_p")


def by_case(tables: Mapping[str, Table]) -> Table:
    rows = [{"case": case, **row} for case, table in tables.items() for row in table.rows]
    return Table(("case", *next(iter(tables.values())).columns), rows)


def draw_course(amounts: Path, study: str, calibrated: bool, design: Design) -> "Figure":
    rows, quantity = read_rows(amounts), design.quantity
    return figures.cohort.course(rows, study=study, calibrated=calibrated, compared=quantity)


def tabulate_cohort(amounts: Path, design: Design) -> tuple[Table, Table, Table]:
    """The groups, the animals, and the animals side by side."""
    rows = read_rows(amounts)
    series = ["region", *(key for key in ("dye", "method") if len({r.get(key) for r in rows}) > 1)]
    changes = _CHANGES if groups.days_of(rows)[1:] else ()
    compared = [_of_groups(each) for each in groups.compare_groups(rows, design)]
    readings = groups.readings(rows, design.quantity)
    return (
        Table((*series, *_GROUPS, *changes, "undetected", "left_out", "note"), compared),
        Table((*series, *_ANIMALS), list(map(_of_animal, readings))),
        _side_by_side(readings, series, groups.days_of(rows), design),
    )


def _of_groups(found: Comparison) -> Row:
    return asdict(found) | {
        **dict(zip(_CHANGES[1:], found.change, strict=True)),
        "animals": len(found.values),
        "reference_animals": len(found.reference_values),
        "mean": found.mean,
        "reference_mean": found.reference_mean,
        "undetected": "; ".join(found.undetected),
        "left_out": "; ".join(found.left_out),
        "note": found.reason,
    }


def _of_animal(found: Reading) -> Row:
    cells = {"cases": "; ".join(found.cases), "detected": str(found.detected).lower()}
    return found._asdict() | found.series._asdict() | cells


def _side_by_side(
    readings: Sequence[Reading], series: Sequence[str], days: Sequence[str], design: Design
) -> Table:
    """Prism gives every group as many columns as the largest has, so the others are padded."""
    titles: dict[str, dict[str, str]] = {design.reference: {}}
    rows: dict[tuple[groups.Series, str], dict[str, dict[str, object]]] = {}
    for each in readings:
        title = f"{each.group}: {each.animal}" if each.group else f"animal {each.animal}"
        titles.setdefault(each.group, {})[each.animal] = title
        by_day = rows.setdefault((each.series, each.quantity), {})
        by_day.setdefault(each.day, {})[title] = each.value
    widest, columns = max(map(len, titles.values())), ["quantity", *series, "day"]
    for group, own in titles.items():
        spare = (f"{group}: (empty {k})" for k in range(1, widest - len(own) + 1))
        columns += [*own.values(), *spare] if own else []
    return Table(
        columns,
        [
            {"quantity": quantity, **of._asdict(), "day": day, **values[day]}
            for (of, quantity), values in rows.items()
            for day in days
            if day in values
        ],
    )
