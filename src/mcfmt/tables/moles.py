"""Columns of doses and concentrations, whose unit stands in the title or in each cell."""

import math
import re
from collections.abc import Mapping

from mcfmt.tables.cells import BLANK, any_number, plain
from mcfmt.tables.headers import Column, Header
from mcfmt.tables.sheets import Sheet

NANOMOLES = {"nmol": 1, "nmoles": 1, "pmol": 1e-3, "umol": 1e3}
MICROMOLAR = {"um": 1, "umoll": 1, "nm": 1e-3, "nmoll": 1e-3, "mm": 1e3, "mmoll": 1e3}
_NUMBER = re.compile(r"^[-+\d.,\s]*(e[-+]?\d+)?")


def column_of(names: str, units: Mapping[str, float]) -> Column:
    """Its title must end in one of the `units`, which tells a dye's dose from a drug's."""
    spelt = [*units, *(f"m{unit}" for unit in units if unit.startswith("u"))]  # as `plain` writes µ
    return Column(" ".join(name + unit for name in names.split() for unit in spelt), numeric=False)


def _bare(text: str) -> str:
    return re.sub(r"mu(?=m)", "u", re.sub(r"[\W_]", "", text))


def unit_of(cell: str) -> str:
    """What follows its number."""
    return _bare(_NUMBER.sub("", plain(cell)))


def values_in(
    sheet: Sheet, header: Header, key: str, units: Mapping[str, float]
) -> list[float | None]:
    """Each row's, in the first of the `units`, which also holds where none is stated."""
    heads = zip(header.cells, header.heads, strict=True)
    title = _bare(plain(next((title for title, head in heads if head[0] == key), "")))
    usual = next((unit for unit in units if title.endswith(unit)), next(iter(units)))
    if units is MICROMOLAR and sheet.units.get(key):
        problem = f"{key} is in {sheet.units[key]}; give it in µM, nM or mM"
        raise header.reading.error(sheet.path, header.line, problem)
    cells = (plain(cell) for row in sheet.rows for cell in row.cells.values())
    has_commas = any(re.fullmatch(r"\d+,\d+\D*", cell) for cell in cells)
    thousands = rf"[1-9]\d{{0,2}}[,{'.' * has_commas}]\d{{3}}\s*"
    values: list[float | None] = []
    for row in sheet.rows:
        if (text := plain(row.text(key))) in BLANK:
            values.append(None)
            continue
        number = _NUMBER.match(text)
        assert number
        value, unit = any_number(number[0].strip()), unit_of(text) or usual
        is_in_doubt = re.fullmatch(thousands, number[0])
        if value is None or is_in_doubt or not 0 <= value < math.inf or unit not in units:
            raise row.error(f"{key} is {row.text(key)!r}; give a plain number, such as 1500 or 0.5")
        values.append(value * units[unit])
    return values
