"""A lab's three tables: optodes, tissues and measurements."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcfmt.data.measurements import Channels, Measurements, warn_of_left_out
from mcfmt.data.timing import Clock, usable
from mcfmt.errors import InputError, concerning, number
from mcfmt.io.formats import nirfast
from mcfmt.scene.vectors import Vector, point
from mcfmt.tables.cells import BLANK, is_error
from mcfmt.tables.headers import Column
from mcfmt.tables.scans import ACTIVE, read_band_table, read_scan_table
from mcfmt.tables.sheets import Row, read_sheet
from mcfmt.tables.timing import read_response
from mcfmt.tables.units import LENGTH, PER_LENGTH
from mcfmt.text import name_key, natural_order

_OPTODES = {
    "name": Column(
        "name id optode label num number channel", required=True, numeric=False, totals=True
    ),
    "role": Column("role type kind", numeric=False),
    **{a: Column(f"{a} pos{a} position{a}", LENGTH, required=True) for a in "xyz"},
    **{f"d{a}": Column(f"d{a} dir{a} direction{a} u{a} v{a} n{a}") for a in "xyz"},
    "active": ACTIVE,
}
_ROLES = {"source": "source sources src s both", "detector": "detector detectors det d both"}

_COEFFICIENTS = {"mua": "mua absorption", "mus": "mus scattering", "musp": "musp musprime"}
_OPTICS = {
    **{key: Column(names, PER_LENGTH) for key, names in _COEFFICIENTS.items()},
    "g": Column("g anisotropy"),
    "n": Column("n refractiveindex"),
}


def _at(wavelength: str, column: Column) -> Column:
    forms = ("{0}{1}", "{1}{0}")
    names = (
        f.format(n, w) for n in column.names.split() for w in wavelength.split() for f in forms
    )
    return Column(" ".join(names), column.units)


_TISSUES = {
    "name": Column("name tissue organ", required=True, numeric=False),
    "label": Column("label id index value number"),
    "preset": Column("preset", numeric=False),
    **{
        key: Column(
            f"{c.names} {_at('excitation ex', c).names}", c.units, key == "mua", unless="preset"
        )
        for key, c in _OPTICS.items()
    },
    **{f"{key}_emission": _at("emission em", column) for key, column in _OPTICS.items()},
}


@dataclass(frozen=True)
class Placement:
    name: str
    position: Vector
    direction: Vector | None
    active: bool


def read_optodes(path: Path, role: str) -> list[Placement]:
    """Those of one role, sorted by name, so that the order of the rows changes no result."""
    titles = {"source": ("source", "src"), "detector": ("detector", "det")}
    own, (other,) = titles.pop(role), titles.values()
    named = replace(_OPTODES["name"], names=" ".join((_OPTODES["name"].names, *own)))
    sheet, found = read_sheet(path, _OPTODES | {"name": named}, (*own, "optode"), other), {}
    for line, note in sheet.body.dividers if "role" not in sheet.units else ():
        if (
            re.fullmatch(r"\W*(source|detector)s?( \w+)?\W*", note, re.I)
            and line < sheet.rows[-1].line
        ):
            raise sheet.reading.error(path, line, "starts another table; add the column role")
    for row in sheet.rows:
        given = name_key(row.name("role")) if "role" in sheet.units else role
        if not any(given in words.split() for words in _ROLES.values()):
            raise row.error(f"role is {given!r}; give source, detector or both")
        if given not in _ROLES[role].split():
            continue
        if (key := name_key(name := row.name("name"))) in found:
            raise row.error(f"the {role} {name!r} appears twice; give each its own name")
        if not row.flag("active", True):
            found[key] = Placement(name, (0, 0, 0), None, False)
            continue
        aimed = any(row.text(f"d{axis}") for axis in "xyz")
        direction = _vector(row, "d") if aimed else None
        found[key] = Placement(name, _vector(row, ""), direction, True)
    if not any(placement.active for placement in found.values()):
        raise InputError(f"{path}: lists no active {role}; add one")
    return [found[key] for key in sorted(found, key=natural_order)]


def _vector(row: Row, prefix: str) -> Vector:
    # Rounded, so that 0.55 cm is exactly 5.5 mm.
    return point("position", [round(row.finite(prefix + axis), 9) for axis in "xyz"])


def read_tissues(path: Path) -> tuple[dict[str, dict[str, Any]], dict[int, str]]:
    """The properties by name, as a study gives them, and the name of each label."""
    tissues: dict[str, dict[str, Any]] = {}
    labels: dict[int, str] = {}
    for row in read_sheet(path, _TISSUES, ("tissue",)).rows:
        name = row.name("name")
        optics: dict[str, Any] = _optics(row, "") | {"emission": _optics(row, "_emission")}
        if row.text("preset").lower() not in BLANK:
            optics["preset"] = row.name("preset")
        if tissues.setdefault(name, optics) != optics:
            raise row.error(f"{name} appears twice with different values; rename one")
        if row.text("label"):
            if (label := row.finite("label")) % 1 or label in labels:
                raise row.error(f"label is {label:g}; give each row its own whole number")
            labels[int(label)] = name
    return tissues, labels


def _optics(row: Row, suffix: str) -> dict[str, float]:
    for key in _OPTICS:
        if is_error(text := row.text(key + suffix)):
            raise row.error(f"{key + suffix} is {text}; mend the formula, or leave the cell empty")
    values = {key: row.number(key + suffix) for key in _OPTICS if row.text(key + suffix)}
    found = {key: round(value, 12) for key, value in values.items() if not math.isnan(value)}
    redundant = {"mus", "musp", "g"} <= found.keys()
    if redundant and not math.isclose(
        found["mus"] * (1 - found["g"]), found.pop("musp"), rel_tol=0.02
    ):
        raise row.error("musp is not mus × (1 − g); correct it, or leave one of them out")
    return found


def read_channels(
    path: Path, *, calibrated: bool = False, all_commented: bool = False, luminescent: bool = False
) -> Channels:
    if luminescent:
        return read_band_table(path, all_commented=all_commented, calibrated=calibrated)
    if path.suffix.lower() == ".paa":
        return nirfast.read_data(path)
    return read_scan_table(path, all_commented=all_commented, calibrated=calibrated)


def read_measurements(
    path: str | Path, *, saturation: float | None = None, calibrated: bool = False
) -> Measurements:
    """Read a table of source, detector and fluorescence: CSV, TSV, xlsx, MATLAB or NIRFAST's .paa.

    It may also be a matrix, with a row for each source and a column for each detector.
    Channels that are empty, switched off, clipped, or at or above `saturation` are left out, and
    listed in `left_out`. Units, darks and exposures are applied. Gates are summed, and modulated
    light is refused unless it has rows at the frequency 0: `read_timed` keeps both.
    """
    channels = read_channels(Path(path), calibrated=calibrated, all_commented=True)
    with concerning(path):
        data = usable(channels, saturation, None).measurements(calibrated=calibrated)
    warn_of_left_out(data, path)
    return data


def read_timed(
    path: str | Path,
    *,
    period: float | None = None,
    frequency: float | None = None,
    irf: str | Path | None = None,
    saturation: float | None = None,
    calibrated: bool = False,
) -> Measurements:
    """Read a table with the column `time` or `phase`, as complex values at each frequency.

    Gates become their sum and a few harmonics of the laser's `period`, in ns, which by default is
    their span. `frequency`, in MHz, is for phases without that column. `irf` is a table of time and
    response, which gates need if they have no excitation.
    """
    for name, value in {"period": period, "frequency": frequency}.items():
        if value is not None:
            number(name, value, above=0)
    clock = Clock(period, frequency, read_response(Path(irf)) if irf else None)
    channels = read_channels(Path(path), calibrated=calibrated, all_commented=True)
    with concerning(path):
        data = usable(channels, saturation, clock).measurements(calibrated=calibrated)
    warn_of_left_out(data, path)
    return data
