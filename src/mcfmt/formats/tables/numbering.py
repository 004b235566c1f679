"""Give a matrix the corner and the names that it was saved without."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mcfmt.formats.tables.cells import (
    BLANK,
    Cell,
    Reading,
    any_number,
    is_error,
    is_number,
    name_of,
)
from mcfmt.formats.tables.matrices import OTHER, role_of


def completed(reading: Reading) -> tuple[Reading, list[str]] | None:
    """With the roles that had to be numbered. None unless it is surely a matrix."""
    filled = [(line, cells) for line, cells in reading.rows if any(cell != "" for cell in cells)]
    start = next((k for k, (_, cells) in enumerate(filled) if _holds_values(cells)), len(filled))
    above, rows = filled[:start], filled[start:]
    if len(rows) < 2 or not all(_holds_values(cells) for _, cells in rows):
        return None
    titles = above[-1][1] if above else []
    firsts = [cells[0] for _, cells in rows]
    across, down = (role_of([name_of(cell) for cell in cells]) for cells in (titles, firsts))
    role = down or OTHER[across or "detector"]
    # R and pandas leave out the corner, so that the header is one cell short.
    named = bool(down or (across and len(rows[0][1]) == len(titles) + 1 and _may_be_names(firsts)))
    values = [cells[named:] for _, cells in rows]
    rest = [cell for cells in values[1:] for cell in cells[1:]]
    if not named and (not all(map(_is_value, firsts)) or _may_be_names(firsts, rest)):
        return None
    if across:
        line = above.pop()[0]
    elif _may_be_names(values[0][1:], rest) or any(_may_head(c, reading) for _, c in above):
        return None
    else:
        line, titles = rows[0][0] - 1, [str(k) for k in range(1, len(values[0]) + 1)]
    notes = [reading.sheet, *reading.notes, *(reading.as_note(cells) for _, cells in above)]
    if not (across or down) and re.search(r"detector|(?<![a-z])det|transpos", str(notes), re.I):
        return None  # it may say that the rows are detectors
    body = [(n, cells if named else [str(k), *cells]) for k, (n, cells) in enumerate(rows, 1)]
    header: list[Cell] = [f"{role}/{OTHER[role]}", *titles]
    above = [(min(n, line - 1), [reading.as_note(cells)]) for n, cells in above]
    numbered = [role] * (not named) + [OTHER[role]] * (not across)
    return replace(reading, rows=[*above, (line, header), *body], lines=()), numbered


def _is_value(cell: Cell) -> bool:
    return is_number(cell) or is_error(cell) or name_of(cell).lower() in BLANK


def _holds_values(cells: Sequence[Cell]) -> bool:
    return (
        not _is_comment(cells) and any(map(is_number, cells[1:])) and all(map(_is_value, cells[1:]))
    )


def _is_comment(cells: Sequence[Cell]) -> bool:
    return str(cells[0]).startswith(("#", "%")) and not is_error(cells[0])


def _may_head(cells: Sequence[Cell], reading: Reading) -> bool:
    """A title has one cell, or among spaces is marked as a comment."""
    return sum(cell != "" for cell in cells) > 1 and not (reading.lines and _is_comment(cells))


def _may_be_names(cells: Sequence[Cell], others: Sequence[Cell] = ()) -> bool:
    """Whole numbers that lie close together, or beside `others` that are not whole."""
    own, rest = ([v for v in map(any_number, c) if v is not None] for c in (cells, others))
    if not own or any(value % 1 for value in own):
        return False
    return max(own) - min(own) < 2 * len(own) or any(value % 1 for value in rest)
