"""What each case and method found, and the stages that gather it into the study's tables."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcfmt.analysis.checks import Check
from mcfmt.analysis.groups import series_of
from mcfmt.data.table import Table
from mcfmt.report import figures
from mcfmt.report.stored_checks import of_cases
from mcfmt.report.stored_tables import read_rows
from mcfmt.study.schema.cases import LABELS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcfmt.inference.noise import Misfit

Rows = list[dict[str, Any]]
Subject = tuple[str, str]  # a case and a method

_AMOUNT = ("region", "amount", "low", "high", "x_mm", "y_mm", "z_mm", "least")
LIFETIME = ("lifetime_ns", "lifetime_ns_low", "lifetime_ns_high")
_PICOMOLES = ("pmol", "pmol_low", "pmol_high", "pmol_least")
_ENDS = ("", "_low", "_high")
_TOTAL = (
    *(f"total{end}" for end in _ENDS),
    "volume_mm3",
    *(
        name + end
        for name in ("total_per_mm3", "total_pmol", "concentration", "percent_id_per_g", "ratio")
        for end in _ENDS
    ),
    "over",
    "broad",
)
_RATIO = ("region", "over", "ratio", "low", "high", *(f"total_ratio{end}" for end in _ENDS))
_TRUTH = ("true_amount", "true_lifetime_ns")
_IF_KNOWN = (
    "dye",
    "unit",
    *_PICOMOLES,
    *_TOTAL,
    *LIFETIME,
    *_TRUTH,
    "surface_flux",
    "sampler_error",
    "data",
)
_FITTED = {
    "optics": ("tissue", "mua", "mua_stderr", "stated_mua", "musp", "musp_stderr", "stated_musp"),
    "optodes": (
        "role",
        "name",
        "gain",
        "gain_stderr",
        "dx_mm",
        "dy_mm",
        "dz_mm",
        "shift_stderr_mm",
    ),
    "background": ("what", "value", "stderr"),
}


@dataclass(frozen=True, kw_only=True)
class Findings:
    checks: list[Check]
    wild: Rows
    amounts: Rows = field(default_factory=list)
    ratios: Rows = field(default_factory=list)
    optics: Rows = field(default_factory=list)
    optodes: Rows = field(default_factory=list)
    background: Rows = field(default_factory=list)
    limits: Rows = field(default_factory=list)
    pairs: dict[str, list[float]] = field(default_factory=dict)  # measured, predicted, residual
    known: dict[str, Any] = field(default_factory=dict)  # of the dye in a dilution series

    def text(self) -> str:
        return json.dumps(asdict(self), indent=1, ensure_ascii=False)

    @classmethod
    def read(cls, path: str) -> "Findings":
        found = json.loads(Path(path).read_bytes())
        return cls(**found | {"checks": [Check(*each) for each in found["checks"]]})


def with_interval(name: str, values: Iterable[float]) -> dict[str, float]:
    """The columns of a value, and of its interval's ends."""
    return {name + end: float(value) for end, value in zip(_ENDS, values, strict=True)}


def wild_rows(misfit: "Misfit") -> Rows:
    return [
        {"source": source, "detector": detector, "measured_over_predicted": ratio}
        for (source, detector), ratio in misfit.wild.items()
    ]


def _gathered(found: Sequence[tuple[Subject, Findings]], name: str) -> Rows:
    return [
        {"case": case, "method": method, **row}
        for (case, method), findings in found
        for row in getattr(findings, name)
    ]


def tabulate_amounts(
    found: Sequence[tuple[Subject, Findings]],
    study: str,
    calibrated: bool,
    labels: Mapping[str, Mapping[str, Any]],
    fluxes: Mapping[str, Mapping[str, Mapping[str, float | None]]],
    doses: Mapping[str, float],
    over: str | None,
    checks: Path,
) -> tuple[Table, Table, Table, Table, Table, "Figure | None", "Figure | None"]:
    """`labels` has each case's animal, group and day, `fluxes[case][region][dye]` the surface
    flux, and `doses` the nmol that were injected, as far as they are known. Amounts get their
    ratio to the region `over`."""
    verdicts = of_cases(read_rows(checks))

    def labelled(name: str) -> Rows:
        rows = _gathered(found, name)
        return [{**row, **labels[row["case"]], "verdict": verdicts[row["case"]]} for row in rows]

    rows, ratios = labelled("amounts"), labelled("ratios")
    for row in (row for row in rows if "concentration" in row and doses.get(row["case"])):
        # 1 µmol/L is 1 nmol in a mL, which is taken to weigh 1 g.
        shares = (100 * row[f"concentration{end}"] / doses[row["case"]] for end in _ENDS)
        row |= with_interval("percent_id_per_g", shares)
    to_one = {(row["case"], series_of(row)): row for row in ratios if row["over"] == over}
    for row in rows:
        if own := to_one.get((row["case"], series_of(row))):
            row |= with_interval("ratio", (own["ratio"], own["low"], own["high"]))
            row["over"] = over
    for row in (row for row in rows if row["case"] in fluxes):
        row["surface_flux"] = fluxes[row["case"]][row["region"]][row.get("dye", "")]
    known = [name for name in (*_IF_KNOWN, *LABELS) if any(name in row for row in rows)]
    optics, optodes, background = (
        Table(("case", "method", *columns, "verdict"), labelled(name))
        for name, columns in _FITTED.items()
    )
    figure = figures.amounts.intervals(rows, study=study, calibrated=calibrated) if rows else None
    return (
        Table(("case", "method", *_AMOUNT, *known, "verdict"), rows),
        Table(
            ("case", "method", *_RATIO, *(k for k in ("dye", *LABELS) if k in known), "verdict"),
            ratios,
        ),
        optics,
        optodes,
        background,
        figure,
        figures.amounts.limits(_gathered(found, "limits"), study=study) if rows else None,
    )


def tabulate_wild(found: Sequence[tuple[Subject, Findings]], luminescent: bool) -> Table:
    first = "band" if luminescent else "source"
    columns = ("case", "method", first, "detector", "measured_over_predicted")
    return Table.of(columns, (tuple(row.values()) for row in _gathered(found, "wild")))
