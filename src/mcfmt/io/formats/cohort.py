"""A lab's table of cases: which scan is of which animal, on which day."""

import difflib
import itertools
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mcfmt.errors import InputError
from mcfmt.tables import moles
from mcfmt.tables.cells import BLANK, Dated, any_number, name_of, plain
from mcfmt.tables.days import days_in, span_of
from mcfmt.tables.exposures import SETTINGS, setting_in, unit_in_title, with_units
from mcfmt.tables.headers import Column, Header
from mcfmt.tables.sheets import Row, Sheet, sheet_and_header

logger = logging.getLogger(__name__)

FIDUCIALS = {"instrument_fiducials": "instrument", "anatomy_fiducials": "anatomy"}
FILES = ("measurements", "anatomy", "baseline", "sources", "detectors", "cameras", *FIDUCIALS)
_SPANS = ("min", "h", "hr", "hours", "d", "days", "weeks")


_COLUMNS = {
    "case": Column("case cases caseid casename name", required=True, numeric=False),
    "measurements": Column(
        "measurements measurement measurementsfile measurementfile scan scanfile data datafile",
        required=True,
        numeric=False,
    ),
    "anatomy": Column("anatomy anatomyfile segmentation segmentationfile mesh", numeric=False),
    "baseline": Column("baseline baselinefile background blank preinjection", numeric=False),
    "sources": Column("sources sourcesfile raster rasterfile", numeric=False),
    "detectors": Column("detectors detectorsfile", numeric=False),
    "cameras": Column("cameras camerasfile camerafile posefile", numeric=False),
    "instrument_fiducials": Column("instrumentfiducials", numeric=False),
    "anatomy_fiducials": Column("anatomyfiducials ctfiducials", numeric=False),
    "animal": Column(
        "animal animalid animalno mouse mouseid mouseno rat ratid subject subjectid", numeric=False
    ),
    "position": Column("position mouseposition slot", numeric=False),
    "group": Column("group treatment arm treatmentgroup", numeric=False),
    "day": Column("day days dpi studyday", numeric=False),
    "hour": Column("hour hours hpi", numeric=False),
    "week": Column("week weeks", numeric=False),
    "timepoint": with_units("timepoint timepostinjection timeafterinjection", _SPANS),
    "time": with_units("time", _SPANS),
    "date": Column("date scandate", numeric=False),
    "dose_nmol": moles.column_of("dose injecteddose dyedose probedose injected", moles.NANOMOLES),
    **SETTINGS,
}
_CONCENTRATION = moles.column_of("concentration conc", {"": 1, **moles.MICROMOLAR})
# The first of these that is filled in gives the days, and the unit of its plain numbers.
_TIMES = {"day": "d", "timepoint": "", "hour": "h", "week": "w", "time": "", "date": ""}
# Settings of which the light is no known multiple.
_OTHER_SETTING = re.compile(
    r"expos|integrat|acq\w* ?time|\btexp\b|\bexp\b.*(time|\bm?s\b)|(?<!weight )\bgain|emgain"
    r"|power|laser|\b(lamp|led|nd|od|iso|pmt|hv)\b"
    r"|binning|\bf ?(stop|number)|aperture|attenuat|filter|wavelength|voltage|sensitivity"
    r"|accumul|averages"
)
_MASK = re.compile(r"(?i)(.*?)[\W_]*(?<![a-z])masks?(?:[\W_]*file)?(?![a-z])[\W_]*(.*?)\W*")
_NO_SETTING = re.compile(r"note|comment|remark|radiation|\b(g|gy)\b")  # as in "gain (g)"
_HARMLESS = re.compile(
    r"note|comment|remark|descri|weight|mass|\b(bw|age|sex|id|no|time)\b|gender|strain|cage|tag"
    r"|operator|user|dose|volume|size|diet|temperature|date|birth"
)


def read_cohort(path: Path, most: int, *, is_series: bool = False) -> dict[str, dict[str, Any]]:
    """Each case's cells that are filled in, by column. Exposures are in s, and powers in mW.

    `masks` has every cell of the columns of masks, by the region in their title, if any.
    `instrument` has the other settings, which all rows share. Only a series has `concentration`.
    """
    known = _COLUMNS | ({"concentration": _CONCENTRATION} if is_series else {})
    sheet, header = sheet_and_header(path, known, ("cohort", "case"), quiet=True)
    further = dict((masks := _mask_columns(header)).values())
    if "dose_nmol" not in sheet.units and "dose" in map(plain, header.cells):
        further["dose"] = Column("dose", numeric=False)
    if further:
        sheet, header = sheet_and_header(path, known | further, ("cohort", "case"), quiet=True)
    if len(rows := sheet.rows) > most:
        raise InputError(f"{path}: has {len(rows):,} cases; give at most {most:,}")
    instrument = _other_settings(sheet, header)
    columns: dict[str, Sequence[Any]] = {
        key: [_text(row, key) for row in rows] for key in ("animal", "group", "position")
    }
    columns |= {key: [_text(row, key).replace("\\", "/") for row in rows] for key in FILES}
    columns |= {key: setting_in(sheet, header, key) for key in SETTINGS} | {
        "day": _days(sheet, header)
    }
    columns["dose_nmol"] = _doses(sheet, header)
    columns["concentration"] = moles.values_in(sheet, header, "concentration", moles.MICROMOLAR)
    columns["instrument"] = [instrument] * len(rows)
    columns["masks"] = [
        {region: _text(row, key).replace("\\", "/") for region, (key, _) in masks.items()}
        for row in rows
    ]
    cases: dict[str, dict[str, Any]] = {}
    lines: dict[str, int] = {}
    for k, row in enumerate(rows):
        if not re.fullmatch(r"\w[\w.-]{0,99}", name := row.name("case")):
            raise row.error(
                f"case is {name!r:.60}, and names a folder; use only letters, digits, _, - and ."
            )
        if (line := lines.setdefault(name.casefold(), row.line)) != row.line:
            raise row.error(f"the case {name} is in row {line} too; give each scan its own name")
        filled = {key: cells[k] for key, cells in columns.items() if cells}
        cases[name] = {key: cell for key, cell in filled.items() if cell or cell == 0}
    _check_animals(rows, columns["day"])
    return cases


def _doses(sheet: Sheet, header: Header) -> list[float | None]:
    """A column that is only headed dose may be a drug's, so its cells must say nmol or the like."""
    units = {moles.unit_of(text) for row in sheet.rows if (text := _text(row, "dose"))}
    if units == {""}:
        cure = "head it dose_nmol for %ID/g, or add the drug's unit"
        logger.warning("%s: dose has no unit, and was not read; %s", sheet.path, cure)
    key = "dose" if units and units <= moles.NANOMOLES.keys() else "dose_nmol"
    return moles.values_in(sheet, header, key, moles.NANOMOLES)


def _mask_columns(header: Header) -> dict[str, tuple[str, Column]]:
    """By region, the key and the column of each title such as mask, tumour_mask or Mask (liver)."""
    found: dict[str, tuple[str, Column]] = {}
    for title in header.cells:
        if (parts := _MASK.fullmatch(name_of(title).strip())) and not (parts[1] and parts[2]):
            region, name = parts[1] or parts[2], re.sub(r"[\W_]", "", plain(title))
            if not _HARMLESS.search(region.lower()):
                names = f"{found[region][1].names} {name}" if region in found else name
                found[region] = f"{region} mask".strip(), Column(names, numeric=False)
    return found


def _check_animals(rows: Sequence[Row], days: Sequence[str]) -> None:
    """Refuse two scans of one day whose animals may be 1.1 and 1.10, which a workbook merges."""
    lines: dict[tuple[float, str], int] = {}
    for row, day in itertools.zip_longest(rows, days):
        if not (isinstance(animal := row.cells.get("animal"), float) and animal % 1):
            continue
        if (line := lines.setdefault((animal, day), row.line)) != row.line:
            raise row.error(
                f"the animal {name_of(animal)} is in row {line} too, and either may have been "
                f"typed as {name_of(animal)}0; format the column as text, and retype it"
            )


def _text(row: Row, key: str) -> str:
    """Empty where the cell says so. A group may well be called "none", "null" or "-"."""
    if key in _TIMES and isinstance(cell := row.cells.get(key), Dated) and cell.iso:
        return cell.iso
    blank = {"", "n/a", "nan", "missing"} if key == "group" else BLANK
    return "" if row.text(key).strip().lower() in blank else row.name(key)


def _times(sheet: Sheet, header: Header, key: str) -> list[str]:
    """The column's times as typed, with its unit added to plain numbers."""
    unit = next(filter(days_in, unit_in_title(sheet, header, key, _SPANS).split()), _TIMES[key])
    if key == "time" and not (unit or any(span_of(str(r.cells.get(key))) for r in sheet.rows)):
        return []  # by the clock
    texts = [_text(row, key) for row in sheet.rows]
    others = [text for text in texts if (span := span_of(text)) and span[1] != 1]
    for row, text in zip(sheet.rows, texts, strict=True):
        if others and not unit and any_number(text):
            raise row.error(f"{key} is {text}, and another is {others[0]}; give each its unit")
    in_days = days_in(unit) in (None, 1)
    return [text if in_days or any_number(text) is None else f"{text} {unit}" for text in texts]


def _days(sheet: Sheet, header: Header) -> list[str]:
    filled = {key: texts for key in _TIMES if any(texts := _times(sheet, header, key))}
    if not filled:
        return []
    first, *others = filled
    for key in (key for key in others if key != "date"):
        seen: dict[tuple[str, str], str] = {}
        for row, day, text in zip(sheet.rows, filled[first], filled[key], strict=True):
            if seen.setdefault((_text(row, "animal"), day), text) != text:
                raise row.error(
                    f"only {key} tells it from another scan of its {first}; give the time in one "
                    "column, such as 6h, 2d or before"
                )
    return filled[first]


def _other_settings(sheet: Sheet, header: Header) -> dict[str, str]:
    """Those of the unknown columns. Refuse one that varies, or a title that is misspelt."""
    rows = [cells for _, cells in sheet.body.rows]
    absent = [key for key in (*FILES, "animal", "group", "timepoint") if key not in sheet.units]
    unknown, settings = [], {}
    for k, (title, (key, _)) in enumerate(zip(header.cells, header.heads, strict=True)):
        if key or title == "":
            continue
        words = " ".join(re.split(r"[\W_]+", plain(title)))
        texts = {plain(cells[k]) if k < len(cells) else "" for cells in rows}
        values = {text if (n := any_number(text)) is None else n for text in texts}
        if close := difflib.get_close_matches(words, absent, n=1, cutoff=0.8):
            problem = f"the column {name_of(title)!r} is not known; did you mean {close[0]}?"
            raise header.reading.error(sheet.path, header.line, problem)
        if _NO_SETTING.search(words) or not _OTHER_SETTING.search(words):
            unknown += [] if _HARMLESS.search(words) else [title]
        elif len(values) > 1:
            problem = (
                f"{name_of(title)!r} differs between the scans, and its effect on the light is not "
                "known; bring the scans to one scale, or give their exposure and power, and "
                "remove the column"
            )
            raise header.reading.error(sheet.path, header.line, problem)
        elif (value := name_of(values.pop() if values else "")) not in BLANK:
            settings[words.strip()] = value
    if unknown:
        logger.warning("%s: the columns %s are not known, and were not read", sheet.path, unknown)
    return settings
