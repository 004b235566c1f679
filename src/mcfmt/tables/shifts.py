"""Signs that a stray quote, a decimal comma or a dropped delimiter has moved a text's cells, or
that its end is lost."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import median

from mcfmt.tables.cells import Cell, Line, any_number, is_number, name_of

Fault = tuple[int, str]  # a row's number, and its problem
_DECIMAL_COMMAS = "with decimal commas, part the cells by semicolons"


def swallowed(rows: Sequence[Line], delimiter: str, needed: int) -> Iterator[Fault]:
    """A note may have several lines, but not the `needed` cells of a row."""
    for line, cells in rows:
        for cell in cells:
            if isinstance(cell, str) and "\n" in cell and cell.count(delimiter) >= needed - 1:
                pieces = cell.replace("\n", delimiter).split(delimiter)
                if any(map(is_number, pieces)) or cell.count(delimiter) >= len(rows[0][1]) - 1:
                    yield line, "a quote runs on into the rows below; close or remove it"


def overlong(rows: Sequence[Line], width: int) -> Iterator[Fault]:
    for line, cells in rows:
        if len(cells) > width and any(cell != "" for cell in cells[width:]):
            yield line, f"has more cells than the header; {_DECIMAL_COMMAS}"


def spilled(rows: Sequence[Line], numeric: Sequence[bool], free: Sequence[bool]) -> Iterator[Fault]:
    """Among commas, 10,5 may be one number. `free` columns have no title, or hold notes."""
    usual = max(len(numeric), min(len(cells) for _, cells in rows))
    for k in range(len(numeric) - 1):
        if not numeric[k]:
            continue
        pairs = [(_at(cells, k), _at(cells, k + 1)) for _, cells in rows]
        beside_decimals = {right for left, right in pairs if "." in left}
        words = not numeric[k + 1] and any(right[:1].isalpha() for _, right in pairs)
        ragged = not numeric[k + 1] and any(len(cells) == k + 1 for _, cells in rows)
        for (line, cells), (left, right) in zip(rows, pairs, strict=True):
            if not (left.lstrip("+-−").isdecimal() and re.fullmatch(r"\d+([eE][-+]?\d+)?", right)):
                continue
            padded = numeric[k + 1] and re.match(r"0\d", right) and len(left) != len(right)
            odd = right not in "01" and (words or ragged or beside_decimals == {""})
            if free[k + 1] or len(cells) > usual or padded or odd:
                yield line, f"{left},{right} may be one number; {_DECIMAL_COMMAS}, or use a point"


def _at(cells: Sequence[Cell], k: int) -> str:
    return name_of(cells[k]) if k < len(cells) else ""


def slid(rows: Sequence[Line], width: int) -> Iterator[Fault]:
    """A row may end early, unless its last cell looks like those of the last column."""
    if not (short := [row for row in rows if width - 2 <= len(row[1]) < width]):
        return
    full = [cells for _, cells in rows if len(cells) >= width]
    typical = {}
    for k in range(max(width - 3, 0), width):
        if numbers := [value for cells in full if (value := any_number(cells[k])) is not None]:
            typical[k] = median(numbers)
    for line, cells in short:
        own, value = len(cells) - 1, any_number(cells[-1])
        if value is None or not {own, width - 1} <= typical.keys():
            continue
        if _distance(value, typical[width - 1]) < _distance(value, typical[own]):
            yield (
                line,
                f"has {len(cells)} cells for {width} columns, and {cells[-1]} may belong to the "
                "last; keep the delimiter of each empty cell, or write NaN in it",
            )


def cut_short(rows: Sequence[Line], needed: Sequence[int], of_pairs: bool) -> Iterator[Fault]:
    """For a text whose last row has no line break. It may lack a `needed` cell that all others
    have. A cut within the last number shows only in a table `of_pairs`, by the pairs it lacks."""
    *others, (line, last) = rows
    filled = [k for k in needed if others[1:] and all(_at(cells, k) for _, cells in others)]
    *runs, last_run = (len(list(run)) for _, run in groupby(cells[0] for _, cells in rows))
    is_sorted = len({cells[0] for _, cells in rows}) == len(runs) + 1
    lacks_pairs = of_pairs and is_sorted and runs[1:] and max(last_run, 3) < min(runs) == max(runs)
    if lacks_pairs or not all(_at(last, k) for k in filled[-1:]):
        cure = "copy or export it again or, if it is whole, end it with a line break"
        yield line, f"the file ends in the middle of this row, so it was cut short; {cure}"


def _distance(a: float, b: float) -> float:
    return abs(a - b) / (abs(a) + abs(b) or 1)
