"""The cells of a table as text, from CSV, TSV, xlsx or MATLAB."""

import csv
import io
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.errors import InputError
from mcfmt.formats.matlab import read_variables
from mcfmt.formats.text import parsing, read_text

Cell = str | float  # a float was stored as a number, so its decimal mark is not in doubt


@dataclass(frozen=True)
class Reading:
    """One way to see a file as rows, each with its number in the file."""

    rows: list[tuple[int, list[Cell]]]
    delimiter: str = ""
    sheet: str = ""


def readings(path: Path) -> Iterator[Reading]:
    """One for each sheet of a workbook, and for each delimiter of a text file."""
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            yield from _workbook(path)
        case ".mat":
            yield from _matlab(path)
        case ".xls" | ".ods" | ".numbers":
            raise InputError(f"{path}: this kind of workbook cannot be read; save it as .xlsx")
        case _:
            text = read_text(path)
            for delimiter in "\t;,| ":
                lines = io.StringIO(text, newline=None)
                reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
                with parsing(path, "a table"):
                    rows = [(reader.line_num, [_cell(text) for text in row]) for row in reader]
                yield Reading(rows, delimiter)


def name_of(cell: Cell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else cell


def _cell(value: Any) -> Cell:
    if isinstance(value, int | float | np.number | np.bool_):
        return float(value)
    return "" if value is None else str(value).replace("\0", "").strip()


def _workbook(path: Path) -> list[Reading]:
    from openpyxl import load_workbook

    found = []
    with parsing(path, "xlsx"), warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore")  # about styles
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs record them wrongly
            rows = [[_cell(value) for value in row] for row in sheet.iter_rows(values_only=True)]
            found.append(Reading(list(enumerate(rows, 1)), sheet=sheet.title))
    return found


def _matlab(path: Path) -> Iterator[Reading]:
    """Each struct is a sheet, and so are the variables outside any."""
    sheets: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, value in read_variables(path).items():
        if isinstance(value, list | np.ndarray | str | int | float):
            struct, _, field = name.rpartition(".")
            sheets[struct][field] = np.atleast_1d(np.array(value, object))
    for title, arrays in sheets.items():
        vectors = {name: a for name, a in _by_pair(path, arrays).items() if a.ndim == 1}
        length = max(map(len, vectors.values()), default=0)
        if short := [name for name, array in vectors.items() if 1 < len(array) < length]:
            raise InputError(f"{path}: {short[0]} has fewer than {length} values; give one a row")
        columns = [[name, *map(_cell, a)] for name, a in vectors.items() if len(a) == length]
        yield Reading(list(enumerate(map(list, zip(*columns, strict=True)))), sheet=title)


def _by_pair(path: Path, arrays: dict[str, Any]) -> dict[str, Any]:
    """Beside vectors `source` and `detector`, matrices [source, detector] become columns."""
    roles = {name.lower().removesuffix("s"): name for name in arrays}
    if not {"source", "detector"} <= roles.keys():
        return arrays
    rest = dict(arrays)
    sources, detectors = (rest.pop(roles[role]) for role in ("source", "detector"))
    shape = len(sources), len(detectors)
    if 1 not in shape and all(array.ndim != 2 for array in rest.values()):
        return arrays
    for name, array in rest.items():
        if array.ndim == 2 and array.shape != shape:
            raise InputError(
                f"{path}: {name} has shape {array.shape}; give a row for each of "
                f"{shape[0]} sources, and a column for each of {shape[1]} detectors"
            )
    pairs = {"source": sources.repeat(shape[1]), "detector": np.tile(detectors, shape[0])}
    return pairs | {name: a.ravel() for name, a in rest.items() if a.size == np.prod(shape)}
