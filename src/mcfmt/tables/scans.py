"""A scan's channels, from a table with a row for each pair or from matrices."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.data.measurements import Channels, Pair
from mcfmt.errors import InputError, reworded
from mcfmt.tables import light, settings, timing
from mcfmt.tables.cells import Reading, plain, text_of
from mcfmt.tables.headers import Column, Header, Layout, header_in, no_header, only_fit
from mcfmt.tables.matrices import captions, matrix_in, read_matrix
from mcfmt.tables.numbering import completed
from mcfmt.tables.readings import readings
from mcfmt.tables.sheets import Row, Sheet, general_notes, sheet_below
from mcfmt.text import name_key

ACTIVE = Column("active enabled on use used include", numeric=False)
_LAYOUT = Layout(
    {
        "source": Column(
            "source src sourcename sourceid", required=True, numeric=False, totals=True
        ),
        "detector": Column("detector det detectorname detectorid", required=True, numeric=False),
        "fluorescence": Column(
            "fluorescence emission fluo fl flamplitude value", required=True, is_light=True
        ),
        "excitation": Column("excitation exc ex xamplitude intrinsic", is_light=True),
        "sigma": Column("sigma sd std stderr uncertainty", is_light=True),
        "saturated": Column("saturated", numeric=False),
        "active": ACTIVE,
    }
)
# Luminescence has its band in the place of the source.
_LUMINESCENT = Layout(
    {key: column for key, column in _LAYOUT.columns.items() if key != "excitation"}
    | {
        "source": replace(_LAYOUT.columns["source"], names=timing.COLUMNS["band"].names),
        "detector": replace(_LAYOUT.columns["detector"], totals=True),
        "fluorescence": replace(
            _LAYOUT.columns["fluorescence"], names="light luminescence bioluminescence flux value"
        ),
    }
)
_OF_BANDS = {"source": "band", "fluorescence": "light"}
_PAIRS = Layout(
    {**_LAYOUT.columns, "fluorescence": replace(_LAYOUT.columns["fluorescence"], required=False)}
)


def read_band_table(path: Path, *, all_commented: bool, calibrated: bool) -> Channels:
    """A table of detector, band and light. Its pairs are (band, detector)."""
    try:
        return read_scan_table(
            path, all_commented=all_commented, calibrated=calibrated, layout=_LUMINESCENT
        )
    except InputError as error:
        head, name, rest = str(error).rpartition(str(path))
        raise InputError(head + name + reworded(rest, _OF_BANDS)) from None


def read_scan_table(
    path: Path, *, all_commented: bool, calibrated: bool, layout: Layout = _LAYOUT
) -> Channels:
    """A row that starts with # is listed as left out. Unless `all_commented`, that is only where
    other rows use its names, since a study refuses names that it lacks."""
    sheets, notes, header = _sheets(path, layout)
    scales = light.checked_scales(sheets, notes)
    main = sheets["fluorescence"]
    pairs = [_pair(row) for row in main.rows]
    rows = {key: s.rows if s is main else _matched(s, pairs) for key, s in sheets.items()}
    numbers = {key: light.linear(rows[key], key, scales[key]) for key in rows if key != "sigma"}
    units = light.stated_units(sheets, scales, notes)
    if "sigma" in rows:
        size = light.ratio(path, "sigma", units.pop("sigma"), units["fluorescence"])
        numbers["sigma"] = light.sigmas(
            rows["sigma"], scales["sigma"], numbers["fluorescence"], size
        )
    faults = [
        _fault(*both) for both in zip(main.rows, rows.get("excitation", main.rows), strict=True)
    ]
    if layout is _LUMINESCENT and calibrated:
        light.check_photons(path, units["fluorescence"])
        calibrated = False  # it is no share of any incident light
    corrections = settings.corrections(main, numbers, units, faults, calibrated=calibrated)
    commented = [(row.text("source"), row.text("detector")) for row in main.commented]
    if commented and not all_commented:
        sources, detectors = map(set, zip(*pairs, strict=True))
        commented = [(s, d) for s, d in commented if s in sources and d in detectors]
    fixed = settings.in_titles([*main.body.notes, *notes]) | corrections.pop("fixed")
    fixed |= settings.unread(main, header) if header else {}
    is_timed = timing.COLUMNS.keys() & main.units.keys()
    said, in_degrees = timing.conditions(main, header) if header and is_timed else ({}, False)
    titled = timing.frequency_in([*main.body.notes, *notes])
    if titled and not {"time", "frequency"} & said.keys():
        said["frequency"] = np.full(len(pairs), titled)
    if said:  # the pair's other rows show what one that is commented out leaves missing
        listed = set(pairs)
        commented = [pair for pair in dict.fromkeys(commented) if pair not in listed]
    per = corrections.pop("per")
    columns: dict[str, Any] = numbers | said | corrections
    for key, values in columns.items() if commented else ():
        blank = values[:1] if key == "band" else values[:1] * math.nan
        columns[key] = np.concatenate([values, blank.repeat(len(commented), axis=0)])
    return Channels(
        pairs + commented,
        faults + ["commented out"] * len(commented),
        in_degrees=in_degrees,
        per=per,
        fixed=fixed,
        **columns,
    )


def _pair(row: Row) -> Pair:
    return row.name("source"), row.name("detector")


def _fault(row: Row, excited: Row) -> str:
    words = row.text("fluorescence").lower(), excited.text("excitation").lower()
    if ("active" in row.sheet.units and not row.flag("active", True)) or "off" in words:
        return "switched off"
    return "saturated" * ("saturated" in row.sheet.units and row.flag("saturated", False))


def _matched(sheet: Sheet, pairs: Sequence[Pair]) -> list[Row]:
    """Another matrix's cells, in the order of the fluorescence's. Those that it lacks are empty."""
    key = cache(name_key)
    found = {tuple(map(key, _pair(row))): row for row in sheet.rows}
    rows = [found.pop(tuple(map(key, pair)), Row(sheet, 0, {})) for pair in pairs]
    for row in found.values():
        raise row.error(f"the fluorescence lacks the pair {_pair(row)}; give both the same names")
    return rows


def _sheets(path: Path, layout: Layout) -> tuple[dict[str, Sheet], list[str], Header | None]:
    """The sheet that holds each column of light, the workbook's general notes, and the header,
    unless the scan is a matrix."""
    tried: list[Reading] = []
    tables: list[Header] = []
    matrices: list[Header] = []
    for reading in readings(path):
        tried.append(reading)
        if header := header_in(reading, layout):
            tables.append(header)
        elif header := matrix_in(reading, layout):
            matrices.append(header)
        if reading.delimiter and header:
            break
    if tables and not (_shown(matrices) and not _shown(tables)):
        header = only_fit(path, [*tables, *(m for m in matrices if _shape(m)[1] > 1)])
        sheet, header = _table(path, header, layout)
        _check_rest(path, tried, [header], None)
        sheets = {key: sheet for key in light.LIGHT if key in sheet.units}
        return sheets, general_notes(tried), header
    matrices = matrices or (_unlabelled(path, tried) if layout is _LAYOUT else [])
    if not matrices:
        error = no_header(path, tried, layout, "measurement")
        raise InputError(
            f"{error}; or name a matrix's rows and columns, with source/detector in its corner"
        )
    chosen = _by_quantity(path, matrices)
    _check_rest(path, tried, list(chosen.values()), _shape(chosen["fluorescence"]))
    sheets = {key: read_matrix(path, header, layout, key) for key, header in chosen.items()}
    return sheets, general_notes(tried), None


def _shown(headers: Sequence[Header]) -> list[Header]:
    return [header for header in headers if not header.reading.is_hidden]


def _shape(matrix: Header) -> tuple[int, int]:
    rows = sum(line > matrix.line and bool(text_of(cells)) for line, cells in matrix.reading.rows)
    return rows, sum(key == "values" for key, _ in matrix.heads)


def _check_rest(
    path: Path, tried: Sequence[Reading], used: Sequence[Header], shape: tuple[int, int] | None
) -> None:
    """Refuse an unread sheet with a value for each pair, or a bare block of the scan's `shape`."""
    titles = {header.reading.sheet for header in used}
    for reading in tried:
        if reading.sheet in titles or reading.is_hidden:
            continue
        if header := header_in(reading, _PAIRS):
            keys = {key for key, _ in settings.with_columns(header).heads}
            is_rival = bool(keys & {*light.LIGHT, *settings.COLUMNS})
        elif header := matrix_in(reading, _LAYOUT):
            is_rival = _shape(header)[1] > 1
        else:
            block = completed(path, reading, is_aside=True)
            header = matrix_in(block, _LAYOUT) if block else None
            is_rival = bool(header and (_shape(header) == shape or _quantity_in(reading.sheet)))
        if is_rival:
            raise InputError(
                f"{reading.where(path)}: has values for each pair that would not be read; make "
                "them a column of one table, save the sheet as its own file, or hide it"
            )


def _table(path: Path, header: Header, layout: Layout) -> tuple[Sheet, Header]:
    columns = {**layout.columns, **(timing.COLUMNS if layout is _LAYOUT else {})}
    wider = replace(header, heads=Layout(columns).meanings(header.cells))
    if wider.heads != header.heads:
        rows = sheet_below(path, header, _LAYOUT, quiet=True).rows
        recurs = len({(row.text("source"), row.text("detector")) for row in rows}) < len(rows)
        wider = wider if recurs else timing.without_notes(wider)
    header = settings.with_columns(wider)
    sheet = sheet_below(path, header, Layout(columns | settings.COLUMNS))
    return sheet, header


def _unlabelled(path: Path, tried: Sequence[Reading]) -> list[Header]:
    found = []
    for reading in tried:
        block = completed(path, reading, is_aside=reading.is_hidden)
        if block and (header := matrix_in(block, _LAYOUT)):
            found.append(header)
            if reading.delimiter:
                break
    return found


def _quantity_in(title: str) -> str | None:
    words = re.findall(r"[^\W\d_]+", plain(title))
    keys = {_LAYOUT.known.get(word, "") for word in words} & set(light.LIGHT)
    return "sigma" if "sigma" in keys else keys.pop() if len(keys) == 1 else None


def _by_quantity(path: Path, matrices: Sequence[Header]) -> dict[str, Header]:
    """A matrix is of fluorescence, unless its sheet or a caption names another quantity."""
    found: dict[str | None, list[Header]] = defaultdict(list)
    for header in matrices:
        said = (_LAYOUT.meaning(text) for text in captions(header))
        # "Excitation (785 nm)" above a matrix may be only a setting.
        named = (key for key, unit in said if key in light.LIGHT and "nm" not in unit)
        found[_quantity_in(header.reading.sheet) or next(named, None)].append(header)
    if not _shown(found["fluorescence"]):
        found["fluorescence"] += found[None]
    if not found["fluorescence"]:
        raise InputError(f"{path}: has no matrix of fluorescence; add one, on a sheet of that name")
    return {key: only_fit(path, found[key]) for key in light.LIGHT if found[key]}
