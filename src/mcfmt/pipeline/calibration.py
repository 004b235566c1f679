"""The stages that fit known tissues: a yield for each region, and the scale of concentrations."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcfmt.analysis.dilution import Point, fit_line
from mcfmt.data.measurand import measurand
from mcfmt.data.scale import Scale
from mcfmt.data.table import Table
from mcfmt.errors import concerning
from mcfmt.inverse.reconstruct import Reconstruction
from mcfmt.inverse.regions import yields_of
from mcfmt.inverse.system import System
from mcfmt.io.formats.calibration import calibration_text
from mcfmt.io.formats.volumes import World
from mcfmt.jobs.products import Map
from mcfmt.pipeline.findings import Findings
from mcfmt.report import figures
from mcfmt.report.stored_tables import read_rows
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.vectors import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _share(anatomy: Anatomy, tissues: Sequence[str], system: System) -> Floats:
    model = system.model
    return per_tissue(integrate(anatomy.mask(tissues), anatomy.grid, model.grid), model.tissue)


def tabulate_regions(
    system: System, anatomy: Anatomy, regions: Mapping[str, Sequence[str]]
) -> Table:
    shares = {name: _share(anatomy, tissues, system) for name, tissues in regions.items()}
    facts = (
        "simulated" if system.measurements.simulated else "measured",
        "Born ratio" if system.born else "fluorescence",
    )
    found = yields_of(system, shares).items()
    columns = ("region", "yield", "stderr", "data", "fitted")
    return Table.of(columns, [(name, *values, *facts) for name, values in found])


def to_concentration(
    result: Reconstruction, scale: Scale, world: World | None
) -> tuple[Map, Table]:
    origin = "simulated" if result.simulated else "measured"
    row = scale.factor, scale.stderr, str(result.born).lower(), origin
    image = Map(result.image / scale.factor, result.grid, "dye in umol/L", world)
    return image, Table.of(("factor", "factor_stderr", "born", "data"), [row])


def calibrate_series(
    findings: Mapping[str, Findings],
    amounts: Path,
    settings: Mapping[str, str],
    study: str,
    calibrated: bool,
) -> tuple[str, Table, Table, "Figure"]:
    """The calibration's file, its line, its scans, and their figure."""
    known = {case: each.known for case, each in findings.items()}
    rows = [row for row in read_rows(amounts) if row["region"] == known[row["case"]]["region"]]
    rows.sort(key=lambda row: known[row["case"]]["pmol"])
    points = [_point(row, known[row["case"]]) for row in rows]
    sound = [point for point, row in zip(points, rows, strict=True) if row["verdict"] != "fail"]
    with concerning("dilution"):
        line = fit_line(sound)
    used = [known[point.case] for point in line.used]
    weights = [1 / (each["error"] or 1) ** 2 for each in used]
    first, second = np.average([each["absorption"] for each in used], 0, weights).tolist()
    volume = used[-1]["pmol"] / used[-1]["concentration"]
    facts = {"intercept": line.intercept, "r2": line.r2, "scans": len(used)}
    for name, picomoles in ("least", line.least), ("most", line.most):
        facts |= {f"pmol_{name}": picomoles, f"concentration_{name}": picomoles / volume}
    summary = {
        "factor": line.factor,
        "factor_stderr": line.stderr,
        **facts,
        "data": rows[0]["data"],
    }
    scans = [
        point._asdict()
        | {"concentration": known[point.case]["concentration"], "verdict": row["verdict"]}
        | {"recovery": (point.amount - line.intercept) / (line.factor * point.pmol or np.nan)}
        | {"used": str(point in line.used).lower()}
        for point, row in zip(points, rows, strict=True)
    ]
    title = f"{study}: the dilution series, from {rows[0]['data']} data"
    unit = measurand(calibrated=calibrated).unit
    return (
        calibration_text(Scale(line.factor, line.stderr, (first, second)), settings, **facts),
        Table(list(summary), [summary]),
        Table(("case", "concentration", *Point._fields[1:], "recovery", "used", "verdict"), scans),
        figures.dilution.linearity(sound, line, title=title, unit=unit),
    )


def _point(row: Mapping[str, str], known: Mapping[str, Any]) -> Point:
    """Its interval holds what the dye's absorption leaves in doubt, too."""
    amount, low, high, least = (float(row[key]) for key in Point._fields[2:])
    below, above = np.hypot([amount - low, high - amount], 1.96 * amount * known["relative_error"])
    return Point(row["case"], known["pmol"], amount, amount - below, amount + above, least)
