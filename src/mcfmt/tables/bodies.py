"""Sort the rows below a header into data, units, comments and footers."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mcfmt.tables import aligned, hashes, shifts
from mcfmt.tables.cells import (
    BLANK,
    Cell,
    Line,
    Lost,
    is_error,
    is_number,
    name_of,
    plain,
    text_of,
)
from mcfmt.tables.headers import Column, Header
from mcfmt.tables.units import compact

logger = logging.getLogger(__name__)

NO_UNIT = ("", "-", "unit", "units")
NOTES = re.compile(r"|(note|comment|remark|unit|scale)s?|description|info")
TOTALS = re.compile(r"(grand )?(totals?|sum|mean|average|avg|median|st?d|st\.? ?dev|min|max):?")
_SENTENCE = re.compile(r": |\S \S+ \S|^(end|eof)\b")
_RULE = re.compile(r"[-=_+:| ]*[-=_]{3}[-=_+:| ]*")


@dataclass
class Body:
    """`commented` are rows of data that start with #. `dividers` are comments between rows."""

    rows: list[Line] = field(default_factory=list)
    commented: list[Line] = field(default_factory=list)
    units: list[Cell] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    dividers: list[tuple[int, str]] = field(default_factory=list)


def read_body(
    path: Path,
    header: Header,
    columns: Sequence[Column | None],
    is_header: Callable[[Sequence[Cell]], bool],
) -> Body:
    """`columns` has what each cell of the header stands for."""
    reading = header.reading
    numeric = [bool(column and column.numeric) for column in columns]
    below = [row for row in reading.rows if row[0] > header.line]
    if reading.lines:
        below = list(aligned.rows_below(path, reading, header.line, numeric))
    elif reading.delimiter:
        needed = sum(bool(column and column.required) for column in columns)
        whole = [(header.line, header.cells), *below]
        _refuse(path, header, shifts.swallowed(whole, reading.delimiter, needed))
    body = _sorted(path, header, columns, below, is_header)
    _drop_footers(path, header, columns, body)
    body.notes += [reading.as_note(cells) for cells in header.above]
    body.notes += [reading.sheet, *reading.notes, *_side_notes(header, columns, body.rows)]
    if reading.delimiter and body.rows:
        if body.rows[-1][0] == (len(reading.lines) or reading.rows[-1][0]):
            wanted = [k for k, c in enumerate(columns) if c and (c.required or c.numeric)]
            of_pairs = {"source", "detector"} <= {key for key, _ in header.heads}
            _refuse(path, header, shifts.cut_short(body.rows, wanted, of_pairs))
        _refuse(path, header, shifts.overlong(body.rows, len(columns)))
        _refuse(path, header, shifts.slid(body.rows, len(columns)))
        if reading.delimiter == ",":
            free = [bool(NOTES.fullmatch(plain(cell))) for cell in header.cells]
            _refuse(path, header, shifts.spilled(body.rows, numeric, free))
    for line in sorted(reading.hidden_rows.intersection(line for line, _ in body.rows)):
        raise reading.error(path, line, "is hidden, so it may not be meant; show or delete it")
    _warn(path, header, body.commented, "starts with #, so it was not read")
    return body


def _refuse(path: Path, header: Header, faults: Iterator[shifts.Fault]) -> None:
    if fault := next(faults, None):
        raise header.reading.error(path, *fault)


def _warn(path: Path, header: Header, rows: Sequence[Line], problem: str) -> None:
    if rows:
        more = f" and {len(rows) - 1} more" * (len(rows) > 1)
        logger.warning("%s, row %d%s: %s", header.reading.where(path), rows[0][0], more, problem)


def _sorted(
    path: Path,
    header: Header,
    columns: Sequence[Column | None],
    below: Sequence[Line],
    is_header: Callable[[Sequence[Cell]], bool],
) -> Body:
    body, titles = Body(), _titles(header.cells)
    read = [k for k, column in enumerate(columns) if column]
    unread = {k for k, column in enumerate(columns) if not column}
    probe = next((k for k, c in enumerate(columns) if c and c.numeric), None)
    whole = [r for r in below if _is_marked(r[1]) and _is_data([*r[1]], columns)]
    named = hashes.named_rows(path, header, columns[0], below, whole)
    for line, cells in below:
        if cells == header.cells or not any(cell != "" for cell in cells):
            continue
        comment = _is_marked(cells) and line not in named
        side = [c for k, c in enumerate(cells) if k in unread or k >= len(columns)]
        # This spares most rows the tests.
        wordy = probe is None or probe >= len(cells) or not is_number(cells[probe])
        if wordy and (_titles(cells) == titles or cells == body.units or _is_rule(cells)):
            continue
        if not comment and ((wordy and is_header(cells)) or (side[2:] and is_header(side))):
            problem = "starts another table; give each its own file or sheet"
            raise header.reading.error(path, line, problem)
        if not body.rows and not body.units and _holds_units(cells, header.cells, columns):
            body.units = cells
            body.notes.append(text_of(side))
        elif comment and any(map(is_number, cells[1:])) and _is_data(cells, columns):
            body.commented.append((line, cells))
        elif comment or not any(cells[k] != "" for k in read if k < len(cells)):
            text = header.reading.as_note(cells)
            body.notes.append(text)
            body.dividers += [(line, text)] if body.rows else []
        else:
            body.rows.append((line, cells))
    return body


def _is_marked(cells: Sequence[Cell]) -> bool:
    first = name_of(cells[0]) if cells else ""
    return first.startswith("#") and not (is_error(first) and text_of(cells[1:]))


def _titles(cells: Sequence[Cell]) -> str:
    return "\t".join(map(plain, cells)).rstrip()


def _is_rule(cells: Sequence[Cell]) -> bool:
    return all(cell == "" or _RULE.fullmatch(name_of(cell)[:80]) for cell in cells)


def uncommented(cells: Sequence[Cell]) -> list[Cell]:
    return [name_of(cells[0]).lstrip("# "), *cells[1:]]


def _is_data(cells: list[Cell], columns: Sequence[Column | None]) -> bool:
    if cells[0] == "#" and len(cells) > len(columns):  # the mark stands apart among spaces
        del cells[0]
    needed = [k for k, column in enumerate(columns) if column and column.required]
    bare = uncommented(cells)
    return all(k < len(bare) for k in needed) and all(
        is_number(cell) or cell == "" or is_error(cell)
        for cell, column in zip(bare, columns, strict=False)
        if column and column.required and column.numeric
    )


def _holds_units(
    cells: Sequence[Cell], titles: Sequence[Cell], columns: Sequence[Column | None]
) -> bool:
    """A second row of the header has no name and no number."""
    if str(cells[0]).startswith("#") and not text_of(cells[1:]):
        return False
    for cell, title, column in zip(cells, titles, columns, strict=False):
        if cell == title:  # merged with it
            continue
        if is_number(cell) or is_error(cell):
            return False
        if column and not column.numeric and compact(plain(cell)).strip(":") not in NO_UNIT:
            return False
    return any(cell != "" and column for cell, column in zip(cells, columns, strict=False))


def _drop_footers(path: Path, header: Header, columns: Sequence[Column | None], body: Body) -> None:
    """Totals, and sentences. One or two words alone may be a name, whose row is then refused."""
    footers: list[Line] = []
    while len(body.rows) > 1:
        cells = body.rows[-1][1]
        filled = [cell for cell in cells if cell != ""]
        words = [
            (column, cell)
            for column, cell in zip(columns, cells, strict=False)
            if column and not column.numeric and plain(cell) not in BLANK
        ]
        total = words and all(c.totals and TOTALS.fullmatch(plain(cell)) for c, cell in words)
        sentence = len(filled) == 1 and not isinstance(filled[0], Lost)
        if not (total or (sentence and _SENTENCE.search(plain(filled[0])))):
            break
        footers.append(body.rows.pop())
        body.notes.append(header.reading.as_note(cells))
    _warn(path, header, footers[::-1], "taken for a footer, and not read")


def _side_notes(header: Header, columns: Sequence[Column | None], rows: list[Line]) -> list[str]:
    """Texts beside the table, and in its columns of notes or units."""
    notes = [text_of(cells[len(columns) :]) for _, cells in rows if len(cells) > len(columns)]
    for k, (title, column) in enumerate(zip(header.cells, columns, strict=True)):
        if not column:
            texts = {cells[k] for _, cells in rows if k < len(cells)} - {""}
            if not texts:
                notes.append(name_of(title))
            elif NOTES.fullmatch(plain(title)) or "unit" in plain(title):
                notes += sorted(f"{title}: {text}" for text in texts if isinstance(text, str))
    return notes
