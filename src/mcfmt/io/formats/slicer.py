"""3D Slicer's point lists: .mrk.json, .fcsv, and the table that it exports."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcfmt.errors import InputError, concerning
from mcfmt.io.formats.lab import Placement
from mcfmt.io.formats.volumes import World
from mcfmt.scene.vectors import Vector, point
from mcfmt.tables.cells import Cell, Reading, name_of
from mcfmt.tables.headers import Column
from mcfmt.tables.sheets import read_sheet
from mcfmt.tables.units import LENGTH
from mcfmt.text import name_key, natural_order, parsing, read_text

_FRAMES: dict[str, World] = {"RAS": "RAS", "LPS": "LPS", "0": "RAS", "1": "LPS"}
_LISTS = ("Fiducial", "Curve", "ClosedCurve")
_FCSV = [
    "id",
    "x",
    "y",
    "z",
    "ow",
    "ox",
    "oy",
    "oz",
    "vis",
    "sel",
    "lock",
    "label",
    "desc",
    "associatednodeid",
]
_FCSV_OF_SLICER_3 = ["label", "x", "y", "z", "sel", "vis"]
_DEFINED = "2"  # the status that Slicer 5 writes after the named columns
_ROLES = {"source": r"source|\bsrc", "detector": r"detector|\bdets?\b"}


@dataclass(frozen=True)
class Point:
    """`frame` is None where the file does not say. A point that is not `placed` is inactive."""

    placement: Placement
    frame: World | None
    placed: bool = True


def is_for_the_other_role(title: str, role: str) -> bool:
    named = [each for each, words in _ROLES.items() if re.search(words, title.lower())]
    return bool(named) and role not in named


def read_markups(path: Path, role: str) -> list[Point]:
    """Every point list and curve, but for those named after the other role."""
    text = read_text(path)
    with parsing(path, "Slicer's markups"), concerning(path):
        content = json.loads(text)
        if not isinstance(content, dict) or "markups" not in content:
            raise InputError("has no 'markups'; save the point list from Slicer as .mrk.json")
        markups = content["markups"]
        if len(markups) > 1:
            markups = [m for m in markups if not is_for_the_other_role(m.get("name", ""), role)]
        found: list[Point] = []
        for markup in markups:
            found += _control_points(markup, len(found) + 1)
    return _by_name(path, found, role)


def _control_points(markup: dict[str, Any], first: int) -> Iterator[Point]:
    if (kind := markup.get("type", "Fiducial")) not in _LISTS:
        raise InputError(f"holds a markup of the type {kind}; save only point lists in it")
    frame, unit = _frame(markup.get("coordinateSystem", "LPS")), markup.get("coordinateUnits", "mm")
    unit = unit[0] if isinstance(unit, list) else unit  # DICOM's code, scheme and meaning
    if (scale := LENGTH.get(re.sub("[µμ]", "u", unit))) is None:
        raise InputError(f"coordinateUnits is {unit!r}; give mm or um")
    for number, entry in enumerate(markup.get("controlPoints", ()), first):
        name, position = str(entry.get("label") or number).strip(), None
        if entry.get("positionStatus", "defined") == "defined" and entry.get("position"):
            position = _rounded(scale * v for v in point(f"{name}: position", entry["position"]))
        yield _point(name, position, frame)


def _cells(cells: Sequence[Cell]) -> list[str]:
    return [name_of(cell) for cell in cells]


def _settings(reading: Reading) -> dict[str, list[str]]:
    """From lines such as `# columns = id,x,y`, which a spreadsheet may have split into cells."""
    lines = (",".join(_cells(cells)).lower() for _, cells in reading.rows)
    found = (re.match(r"#([^=]*)=(.*)", line) for line in lines)
    return {re.sub(r"\W", "", m[1]): re.findall(r"[\w.]+", m[2]) for m in found if m}


def is_fcsv(path: Path, reading: Reading) -> bool:
    """By content too, since a spreadsheet gives it another ending."""
    rows = [_cells(cells) for _, cells in reading.rows if any(_cells(cells))]
    first = next((row for row in rows if not row[0].startswith("#")), [])
    if len(first) < 4 or not all(re.match(r"[-+−.,\d]|$", cell) for cell in first[1:4]):
        return False
    marks = {"markupsfiducialfileversion", "columns"} & _settings(reading).keys()
    return bool(marks) or path.suffix.lower() == ".fcsv"


def read_fcsv(path: Path, reading: Reading, role: str) -> list[Point]:
    settings = _settings(reading)
    with concerning(path):
        frame = _fcsv_frame(settings)
    rows = [(n, c) for n, c in reading.rows if any(_cells(c)) and not str(c[0]).startswith("#")]
    modern = len(rows[0][1]) > _FCSV.index("label")
    keys = settings.get("columns") or (_FCSV if modern else _FCSV_OF_SLICER_3)
    if not {"x", "y", "z"} <= set(keys):
        raise InputError(f"{path}: its line 'columns' lacks x, y or z; save it again from Slicer")
    found = []
    for number, (line, cells) in enumerate(rows, 1):
        row = dict.fromkeys(_FCSV, "") | dict(zip(keys, _cells(cells), strict=False))
        with concerning(f"{path}, row {line}"):
            status = _status(row, _cells(cells[len(keys) :]), reading.delimiter)
            placed = status in ("", _DEFINED) and any(row[axis] for axis in "xyz")
            position = _rounded(_coordinate(row, axis) for axis in "xyz") if placed else None
        found.append(_point(row["label"] or str(number), position, frame))
    return _by_name(path, found, role)


def _status(row: dict[str, str], further: list[str], delimiter: str) -> str:
    """A lost cell puts a word among the flags, and a decimal comma puts a flag in the label."""
    flags = {name_key(row[key]) for key in ("vis", "sel", "lock")}
    status = re.fullmatch("(?:([0-3])(?:,[01])?)?,*", ",".join(map(name_key, further)))
    split = further and delimiter == "," and row["label"] in ("0", "1") and row["desc"]
    if not status or (split and not status[1]) or flags - {"", "0", "1"}:
        raise InputError("its cells do not fit the columns; save it again from Slicer")
    return status[1] or ""


def _coordinate(row: dict[str, str], axis: str) -> float:
    try:
        return float(row[axis].replace(",", ".").replace("−", "-"))
    except ValueError:
        raise InputError(f"{axis} is {row[axis]!r}; give a plain number") from None


def _fcsv_frame(settings: dict[str, list[str]]) -> World:
    if stated := settings.get("coordinatesystem"):
        return _frame(stated[0])
    version = " ".join(settings.get("markupsfiducialfileversion") or settings.get("version") or ())
    if not version or [int(part) for part in re.findall(r"\d+", version)] >= [4, 11]:
        raise InputError("does not state its frame; add the line '# CoordinateSystem = LPS' or RAS")
    return "RAS"  # the only one that old versions wrote by default


def exported_frame(reading: Reading) -> World | None:
    """The frame after which an exported table's columns are named."""
    for _, cells in reading.rows:
        heads = {re.split(r"[\s_(\[]", cell.upper())[0] for cell in _cells(cells)}
        for frame in set(_FRAMES.values()):
            if set(frame) <= heads and heads & {"LABEL", "NAME"} and not {"X", "Y", "Z"} <= heads:
                return frame
    return None


def read_export(path: Path, frame: World, role: str) -> list[Point]:
    """With the columns that a lab may add to it: dx, dy, dz, role and active."""
    axes, aims = frame.lower(), ("dx", "dy", "dz")
    words = ["defined", "selected", "visible", "locked", "description", "role", "active"]
    columns = {key: Column(key, numeric=False) for key in words}
    columns["label"] = Column("label name", required=True, numeric=False)
    columns |= {axis: Column(axis, LENGTH, required=True) for axis in axes}
    columns |= {key: Column(f"{key} d{axis}") for key, axis in zip(aims, axes, strict=True)}
    other = [each for each in _ROLES if each != role]
    sheet, found = read_sheet(path, columns, (role, "optode"), other), []
    for number, row in enumerate(sheet.rows, 1):
        given = row.name("role").lower().removesuffix("s") if "role" in sheet.units else role
        if given not in (*_ROLES, "both"):
            raise row.error(f"role is {row.text('role')!r}; give source, detector or both")
        if given in other:
            continue
        name = row.text("label") or str(number)
        if not row.flag("active", True):
            found.append(replace(_point(name, None, frame), placed=True))
        elif not (row.flag("defined", True) and any(map(row.text, axes))):
            found.append(_point(name, None, frame))
        else:
            direction = _rounded(map(row.finite, aims)) if any(map(row.text, aims)) else None
            position = _rounded(map(row.finite, axes))
            found.append(Point(Placement(name, position, direction, True), frame))
    return _by_name(path, found, role)


def _frame(stated: object) -> World:
    if (word := name_key(str(stated)).upper()) not in _FRAMES:
        meaning = " (voxel indices)" if word in ("2", "IJK") else ""
        raise InputError(f"the coordinate system is {word}{meaning}; save it in LPS or RAS")
    return _FRAMES[word]


def _rounded(values: Iterable[float]) -> Vector:
    return point("position", [round(value, 9) for value in values])


def _point(name: str, position: Vector | None, frame: World) -> Point:
    placed = position is not None
    return Point(Placement(name, position or (0, 0, 0), None, placed), frame, placed)


def _by_name(path: Path, points: Iterable[Point], role: str) -> list[Point]:
    """Sorted as any table of optodes is."""
    found: dict[str, Point] = {}
    for each in points:
        if found.setdefault(name_key(name := each.placement.name), each) is not each:
            raise InputError(f"{path}: the label {name!r} appears twice; give each point its own")
    if not any(each.placement.active for each in found.values()):
        raise InputError(f"{path}: has no {role} with a position; place one")
    return [found[key] for key in sorted(found, key=natural_order)]
