"""Tables as people save them: their rows, names and numbers."""

import logging
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mcfmt.errors import InputError
from mcfmt.formats.cells import Cell, name_of
from mcfmt.formats.headers import Column, find_header

logger = logging.getLogger(__name__)

_BLANK = {"", "-", "--", "–", "—", "na", "n/a", "nan", "null", "none", "missing"}
_BLANK |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
_YES, _NO = {"1", "true", "yes", "y", "on", "x"}, {"0", "false", "no", "n", "off"}
# A number whose mark could part decimals or thousands.
_IN_DOUBT = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def name_key(name: str) -> str:
    """Equal for names that differ only as a spreadsheet may change them: in case, or 01 and 1."""
    text = unicodedata.normalize("NFKC", name).strip().casefold()
    return re.sub(r"(?<![\d.])0+(?=\d)", "", re.sub(r"^(\d+)[.,]0+$", r"\1", text))


@dataclass(frozen=True)
class Row:
    sheet: "Sheet"
    line: int
    cells: dict[str, Cell]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.sheet.path}, row {self.line}: {problem}")

    def text(self, key: str) -> str:
        return name_of(self.cells.get(key, ""))

    def name(self, key: str) -> str:
        if not (text := self.text(key)):
            raise self.error(f"{key} is empty; fill it in")
        return text

    def number(self, key: str) -> float:
        """In our units. NaN where the cell is blank, or says so."""
        cell = self.cells.get(key, "")
        if isinstance(cell, str):
            if cell.lower() in _BLANK:
                return math.nan
            if (value := _parse(cell, self.sheet.decimal_mark)) is None:
                raise self.error(f"{key} is {cell!r}; give a plain number, or leave it empty")
            cell = value
        return cell * (self.sheet.columns[key].units or {}).get(self.sheet.units.get(key, ""), 1)

    def finite(self, key: str) -> float:
        if not math.isfinite(value := self.number(key)):
            raise self.error(f"{key} is {self.text(key)!r}; give a number")
        return value

    def flag(self, key: str, default: bool) -> bool:
        if (text := name_key(self.text(key))) not in {"", *_YES, *_NO}:
            raise self.error(f"{key} is {text!r}; give yes or no")
        return text in _YES if text else default and key not in self.sheet.ticked


@dataclass(eq=False)
class Sheet:
    path: Path
    columns: Mapping[str, Column]
    delimiter: str
    units: dict[str, str]  # of the columns that it has
    rows: list[Row] = field(default_factory=list)

    @cached_property
    def ticked(self) -> set[str]:
        """The columns that hold only x and blanks, where a blank means no."""
        marks = {key: {row.text(key).lower() for row in self.rows} for key in self.units}
        return {key for key, found in marks.items() if found - {""} == {"x"}}

    @cached_property
    def decimal_mark(self) -> str:
        """From the numbers that can be read in one way only."""
        written = [
            (row, cell)
            for row in self.rows
            for key, cell in row.cells.items()
            if isinstance(cell, str) and self.columns[key].numeric
        ]
        seen = {}
        for row, cell in written:
            if len(marks := [m for m in ".," if _parse(cell, m) is not None]) == 1:
                seen[marks[0]] = row, cell
        if len(seen) == 2:
            raise seen[","][0].error(
                f"{seen[','][1]} and {seen['.'][1]} differ in their decimal mark; use one only"
            )
        # A point is the ordinary mark, except among semicolons, or tabs and whole numbers.
        whole = any(cell.isdecimal() for _, cell in written)
        suspect = self.delimiter == ";" or (self.delimiter == "\t" and whole)
        for row, cell in written if not seen else ():
            if _IN_DOUBT.fullmatch(cell) and ("," in cell or suspect):
                raise row.error(
                    f"{cell} could be a decimal or thousands, and no other number settles it; "
                    "write one with other than three decimals, or drop the thousands mark"
                )
        return next(iter(seen), ".")


def _parse(text: str, mark: str) -> float | None:
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    group = "[\\s'’,]" if mark == "." else "[\\s'’.]"
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{mark}]\d*)?", text):
        text = re.sub(group, "", text)
    if re.fullmatch(rf"[-+]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[-+]?\d+)?|inf)", text, re.I):
        return float(text.replace(",", "."))
    return None


def read_sheet(
    path: Path, columns: Mapping[str, Column], hints: Sequence[str], foreign: Sequence[str] = ()
) -> Sheet:
    header = find_header(path, columns, hints, foreign)
    sheet = Sheet(path, columns, header.delimiter, header.units)
    for line, cells in header.body:
        if str(cells[0]).startswith("#"):
            if any(_parse(name_of(cell), ".") is not None for cell in cells[1:]):
                logger.warning("%s, row %d: starts with #, so it was not read", path, line)
            continue
        if header.delimiter and any(cell != "" for cell in cells[len(header.keys) :]):
            raise InputError(
                f"{path}, row {line}: has more cells than the header; "
                "with decimal commas, part the cells by semicolons"
            )
        named = {key: cell for key, cell in zip(header.keys, cells, strict=False) if key}
        sheet.rows.append(Row(sheet, line, named))
    if not sheet.rows:
        raise InputError(f"{path}: has no rows below its header; check that it is complete")
    return sheet
