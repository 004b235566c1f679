"""One of a study's own tables, read back."""

import csv
from pathlib import Path

from mcfmt.tables.writing import as_typed

Row = dict[str, str]

# Names stay as typed, so that 007 is not 7, nor NA missing.
NAMES = (
    *("case", "method", "region", "over", "dye", "animal", "group", "reference"),
    *("cases", "left_out", "undetected", "check", "target", "tissue", "name"),
    *("source", "band", "detector"),
)


def read_cells(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return [list(map(as_typed, row)) for row in csv.reader(file)]


def read_rows(path: Path) -> list[Row]:
    header, *rows = read_cells(path)
    return [dict(zip(header, row, strict=True)) for row in rows]
