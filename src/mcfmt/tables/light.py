"""A scan's columns of light as linear numbers, whatever their scale in the file."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.vectors import Floats
from mcfmt.tables.cells import Merged, Percentage
from mcfmt.tables.light_units import Unit, parse_unit, units_in
from mcfmt.tables.sheets import Row, Sheet
from mcfmt.tables.units import SCALE, compact, scales_in

logger = logging.getLogger(__name__)

LIGHT = ("fluorescence", "excitation", "sigma")
STATES = ("off", "sat", "saturated", "over", "overflow", "ovf", "overrange")
# The decades in one step of each scale whose meaning is certain.
_DECADES = {
    **dict.fromkeys(("db", "dbm", "dbw"), 0.1),
    **dict.fromkeys(("ln", "loge", "naturallog"), math.log10(math.e)),
    "log10": 1.0,
    "log2": math.log10(2),
}
_OF_PHOTONS = ((), ()), (("photons",), ()), (("photons",), ("s",))
_UNSTATED = re.compile(r"|a\.?u\.?|arb.*|rel.*|\d+nm")


def _scale(sheet: Sheet, key: str) -> str:
    """Empty if linear. Relative light is linear, but a relative sigma is a share of its value."""
    unit = sheet.units[key]
    found = {compact(word) for word in SCALE.findall(unit)}
    relative = found & {"rel", "relative"}
    found -= relative
    if key == "sigma" and found <= {"%"}:
        return "%" if found else "relative" * (compact(unit) in relative)
    if found and (len(found) > 1 or not found <= _DECADES.keys() or re.match(r"-|neg|\d", unit)):
        raise InputError(
            f"{sheet.reading.where(sheet.path)}: {key} is in {unit!r}, whose base or reference is "
            "not certain; give linear values, or dB, log10 or ln"
        )
    return "".join(found)


def checked_scales(sheets: Mapping[str, Sheet], notes: Sequence[str]) -> dict[str, str]:
    """The scale of each column of light. `sheets` has the sheet that holds each."""
    path = sheets["fluorescence"].path
    scales = {key: _scale(sheet, key) for key, sheet in sheets.items()}
    units = {key: compact(sheet.units[key]) for key, sheet in sheets.items()}
    logs = [key for key, scale in scales.items() if scale in _DECADES]
    shares = scales.get("sigma") in ("%", "relative")
    if "sigma" in scales and not shares and set(logs) - {"excitation"}:
        raise InputError(
            f"{path}: {logs[0]} is in {scales[logs[0]]}; give sigma in %, or both as linear values"
        )
    for key, sheet in sheets.items():
        if not scales[key] and _UNSTATED.fullmatch(units[key]):
            spoken = [scales[log] for log in logs] + scales_in([*sheet.body.notes, *notes])
            if spoken := [scale for scale in spoken if not (scale == "%" and shares)]:
                raise InputError(
                    f"{path}: it speaks of {spoken[0]}, but {key} has no unit; "
                    "add one to its header, such as (dB) or (linear)"
                )
    for key in logs:
        law = "10 log10 (not 20)" if scales[key].startswith("db") else scales[key]
        logger.warning("%s: %s is taken for %s of the light, and made linear", path, key, law)
    return scales


def stated_units(
    sheets: Mapping[str, Sheet], scales: Mapping[str, str], notes: Sequence[str]
) -> dict[str, Unit]:
    """The unit of each column's linear values: from its header, or else from the titles."""
    found = {}
    for key, sheet in sheets.items():
        if scales[key]:
            found[key] = parse_unit({"dbm": "mw", "dbw": "w"}.get(scales[key], ""))
            continue
        own = parse_unit(sheet.units[key])
        said = units_in([*sheet.body.notes, *notes], key)
        # "Values ×1000" may add its factor to a header's unit.
        if own.counts or own.size != 1:
            said = [] if own.size != 1 else [unit for unit in said if not unit.counts]
        if said[1:]:
            raise InputError(
                f"{sheet.reading.where(sheet.path)}: it speaks of {said[0].text} and of "
                f"{said[1].text}; give {key} in one unit, and name that in its header"
            )
        found[key] = parse_unit(f"{own.text} {said[0].text}") if said else own
    return found


def ratio(path: Path, key: str, unit: Unit, other: Unit) -> float:
    """The factor that brings a sigma or a dark to its light's unit; 1 if it names no unit."""
    if not unit.counts and unit.size == 1:
        return 1.0
    if unit.kind != other.kind and unit.counts and other.counts:
        raise InputError(f"{path}: {key} is in {unit.text}; give it in {other.text}, as its light")
    return unit.size / other.size


def check_calibrated(path: Path, units: Mapping[str, Unit]) -> None:
    """Calibrated light is a ratio: to the excitation, or else to the incident power."""
    own, lit = units["fluorescence"], units.get("excitation")
    cure = "or do not call the data calibrated"
    if own.doubt != (lit.doubt if lit else ""):
        raise InputError(
            f"{path}: {own.doubt or (lit and lit.doubt)} may have been applied, or be still to "
            f"apply; write the factor as a unit, such as (1e3 counts), {cure}"
        )
    if lit and own.condition != lit.condition:
        raise InputError(
            f"{path}: fluorescence ({own.text or 'no unit'}) and excitation "
            f"({lit.text or 'no unit'}) were measured with different settings; give those as "
            f"columns, such as fluorescence_exposure and excitation_exposure, {cure}"
        )
    if lit is None:
        if own.counts and own.counts != own.per:
            raise InputError(
                f"{path}: fluorescence is in {own.text}, which is no share of the incident light; "
                f"add the excitation, {cure}"
            )
    elif not own.is_comparable(lit):
        raise InputError(
            f"{path}: fluorescence ({own.text or 'no unit'}) and excitation "
            f"({lit.text or 'no unit'}) cannot be brought to one unit; give both the same, {cure}"
        )


def check_photons(path: Path, unit: Unit) -> None:
    """Calibrated luminescence is in photons/s, if need be once its exposure is divided out."""
    is_short = unit.text == "p/s"
    if not is_short and (unit.words or unit.doubt or unit.kind not in _OF_PHOTONS):
        raise InputError(
            f"{path}: light is in {unit.text}; give the photons/s that each detector collects, or "
            "do not call the data calibrated"
        )


def linear(rows: Sequence[Row], key: str, scale: str) -> Floats:
    """Infinite where a cell says that it is saturated."""
    values = np.array([_reading(row, key) for row in rows])
    with np.errstate(over="ignore"):
        return 10 ** (values * _DECADES[scale]) if scale else values


def _reading(row: Row, key: str) -> float:
    if isinstance(cell := row.cells.get(key, ""), Merged) and key == "fluorescence":
        raise row.error(f"{key} is merged with the cell above; give each pair its own")
    if isinstance(cell, str) and cell.lower() in STATES:
        return math.nan if cell.lower() == "off" else math.inf
    return row.number(key)


def sigmas(rows: Sequence[Row], scale: str, fluorescence: Floats, size: float) -> Floats:
    """The header or the cell itself may say that a sigma is a share of its value. Any other is
    multiplied by `size`."""
    found = []
    for row, value in zip(rows, np.abs(fluorescence).tolist(), strict=True):
        cell = row.cells.get("sigma", "")
        unit = {"%": value / 100, "relative": value}.get(scale, size)
        if isinstance(cell, Percentage):
            unit = value
        elif isinstance(cell, str) and cell.endswith("%"):
            row, unit = Row(row.sheet, row.line, {"sigma": cell[:-1]}), value / 100
        found.append(row.number("sigma") * unit)
    return np.array(found)
