"""Find a table's header among a file's rows and sheets, and read its columns and units."""

import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcfmt.errors import InputError
from mcfmt.formats.cells import Cell, Reading, name_of, readings

logger = logging.getLogger(__name__)

LENGTH = {"mm": 1.0, "cm": 10.0, "m": 1e3, "mum": 1e-3, "um": 1e-3}
PER_LENGTH = {
    form.format(unit): 1 / size
    for unit, size in LENGTH.items()
    for form in ("1/{}", "/{}", "{}-1", "per{}", "inv{}", "{}")  # the last as in mua/cm
}
_ROWS_ABOVE_HEADER = 100
_UNIT = re.compile(
    r"(.+?)\s*(?:[(\[]|\s/|\sin\s)\s*(.+?)[)\]]?|(.+?)[\s_/]+((?:per[\s_]?|1/)?[cu]?m+(?:\^?-1)?)"
)
_NO_UNIT = ("", "-", "unit", "units")


@dataclass(frozen=True)
class Column:
    """`names` are the headers that mean it. Without `units`, any unit in the header will do."""

    names: str
    units: Mapping[str, float] | None = None
    required: bool = False
    numeric: bool = True


@dataclass(frozen=True)
class Header:
    """`keys` has the column that each cell stands for, or None. `body` is the rows below."""

    keys: list[str | None]
    units: dict[str, str]
    body: list[tuple[int, list[Cell]]]
    delimiter: str


def _plain(cell: Cell) -> str:
    text = unicodedata.normalize("NFKC", re.sub("['′’‘´`]", "p", name_of(cell))).casefold()
    return text.replace("μ", "mu").replace("−", "-").lstrip("#% ").removesuffix("()").strip()


def _unit(text: str) -> str:
    return re.sub(r"[\s^_{}()\[\]]", "", text)


def _meaning(cell: Cell, known: Mapping[str, str]) -> tuple[str | None, str]:
    parts = _UNIT.fullmatch(text := _plain(cell))
    name, unit = (parts[1] or parts[3], _unit(parts[2] or parts[4])) if parts else (text, "")
    name = re.sub(r"[\W_]", "", name)
    # What looks like a unit may be part of the name, as in "mua (emission)".
    return (known[name + unit], "") if name + unit in known else (known.get(name), unit)


def find_header(
    path: Path, columns: Mapping[str, Column], hints: Sequence[str], foreign: Sequence[str]
) -> Header:
    """Of several sheets that fit, the one whose title holds one of the `hints`. A title that holds
    only a `foreign` word marks another table."""
    known = {name: key for key, column in columns.items() for name in column.names.split()}
    required = {key for key, column in columns.items() if column.required}
    fits, nearest = [], required

    def titled(reading: Reading, words: Sequence[str]) -> bool:
        return any(word in reading.sheet.lower() for word in words)

    for reading in readings(path):
        if titled(reading, foreign) and not titled(reading, hints):
            continue
        for place, (_, cells) in enumerate(reading.rows[:_ROWS_ABOVE_HEADER]):
            if reading.delimiter == " " and cells[:1] in (["#"], ["%"]):
                del cells[0]  # NumPy's and MATLAB's mark of a comment
            heads = [_meaning(cell, known) for cell in cells]
            nearest = min(nearest, missing := required - {key for key, _ in heads}, key=len)
            if not missing:
                fits.append((reading, place, heads))
                break
        if fits and reading.delimiter:
            break
    if not fits:
        raise InputError(
            f"{path}: no header of {hints[0]}s has the column {', '.join(sorted(nearest))}; "
            f"name the columns from: {', '.join(columns)}"
        )
    if len(fits) > 1:
        titles = [reading.sheet for reading, _, _ in fits]
        if len(fits := [fit for fit in fits if titled(fit[0], hints)]) != 1:
            raise InputError(f"{path}: the sheets {titles} all fit; call just one {hints[0]!r}")
    return _header(path, columns, *fits[0])


def _holds_units(cells: Sequence[Cell], columns: Sequence[Column | None]) -> bool:
    """A second row of the header has no name and no number."""
    for cell, column in zip(cells, columns, strict=False):
        if isinstance(cell, float) or re.fullmatch(r"[-+−]?[\d.,]+(e[-+]?\d+)?", cell, re.I):
            return False
        if column and not column.numeric and _unit(_plain(cell)).strip(":") not in _NO_UNIT:
            return False
    return True


def _header(
    path: Path,
    columns: Mapping[str, Column],
    reading: Reading,
    place: int,
    heads: list[tuple[str | None, str]],
) -> Header:
    cells, keys = reading.rows[place][1], [key for key, _ in heads]
    body = [row for row in reading.rows[place + 1 :] if set(row[1]) - {""} and row[1] != cells]
    below: list[Cell] = []
    if body and _holds_units(body[0][1], [columns.get(key or "") for key in keys]):
        below = body.pop(0)[1]
    units: dict[str, str] = {}
    for (key, unit), cell, under in zip(heads, cells, [*below, *[""] * len(cells)], strict=False):
        if key in units:
            raise InputError(f"{path}: two columns mean {key}; remove or rename {cell!r}")
        if key:
            unit = unit or _unit(_plain(under))
            units[key] = "" if unit in _NO_UNIT else unit
    if unread := [cell for key, cell in zip(keys, cells, strict=True) if cell and not key]:
        logger.warning("%s: the columns %s are not known, and were not read", path, unread)
    title = " ".join(_plain(cell) for _, row in reading.rows[:place] for cell in row)
    _check_units(path, columns, units, title)
    return Header(keys, units, body, reading.delimiter)


def _check_units(
    path: Path, columns: Mapping[str, Column], units: Mapping[str, str], title: str
) -> None:
    """A column without a unit is in ours, unless the file speaks of another."""
    others = re.findall(r"\b(?:cm|mum|um)\b", title)
    for key, unit in units.items():
        if (known := columns[key].units) and unit:
            if unit not in known:
                raise InputError(f"{path}: {key} has the unknown unit {unit!r}; give mm or cm")
            others += [unit] if known[unit] != 1 else []
    if others and (bare := [key for key, unit in units.items() if columns[key].units and not unit]):
        raise InputError(
            f"{path}: it speaks of {others[0]}, but {bare[0]} has no unit; add one to its header"
        )
