"""The stage that puts all of a study's tables into one workbook."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcfmt.jobs import records
from mcfmt.report.captions import caption_of, place_of
from mcfmt.report.stored_tables import NAMES, read_cells

_MOST_ROWS = 1_048_575  # of a sheet, below its header


def _sheets(paths: Sequence[str], folder: str) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """Each one's name, header and rows. The cases' own tables of one kind share a sheet."""
    kinds: dict[str, list[Path]] = {}
    for path in sorted(map(Path, paths), key=lambda path: place_of(path.name)):
        case = record.case if (record := records.read(folder, str(path))) else ""
        kinds.setdefault(path.stem.split(f"_{case}")[0] if case else path.stem, []).append(path)
    for name, files in kinds.items():
        tables = {path.stem: read_cells(path) for path in files}
        header = list(dict.fromkeys(title for cells in tables.values() for title in cells[0]))
        header = ["table"] * (name not in tables) + header
        each = (
            {"table": stem} | dict(zip(titles, row, strict=True))
            for stem, (titles, *rows) in tables.items()
            for row in rows
        )
        rows = [[row.get(title, "") for title in header] for row in each]
        for part, start in enumerate(range(0, len(rows) or 1, _MOST_ROWS), 1):
            yield f"{name} {part}" if start else name, header, rows[start : start + _MOST_ROWS]


def workbook_of(paths: Sequence[str], folder: str) -> bytes:
    """Numbers are numbers, and names stay as typed. The last sheet says what the others hold."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book, about = Workbook(write_only=True), []

    def cell(sheet: Any, text: str, is_name: bool = True) -> Any:
        with suppress(ValueError):
            if not is_name and math.isfinite(number := float(text)):
                return number
        found = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", text))
        found.data_type = "s"  # never a formula
        return found if text else None

    for name, header, rows in _sheets(paths, folder):
        sheet, are_names = book.create_sheet(name), [title in NAMES for title in header]
        sheet.freeze_panes = "A2"
        sheet.append([cell(sheet, title) for title in header])
        for row in rows:
            sheet.append([cell(sheet, *each) for each in zip(row, are_names, strict=True)])
        about.append((name, caption_of(f"{name}_")))
    sheet = book.create_sheet("about")
    for line in about:
        sheet.append(line)
    book.save(data := io.BytesIO())
    return data.getvalue()
