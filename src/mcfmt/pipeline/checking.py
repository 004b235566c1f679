"""The stages that gather a case's checks and a study's, and the mark on a failed scan's figures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mcfmt.analysis.checks import Check, without_symptoms
from mcfmt.analysis.checks.fits import check_photons, check_shadow
from mcfmt.analysis.scores import Scored
from mcfmt.data.table import Table
from mcfmt.inference.shadow import Absorption, shadow_of_both
from mcfmt.jobs.job import Job
from mcfmt.report import figures
from mcfmt.report.stored_checks import failure_in
from mcfmt.report.stored_tables import read_rows

_COLUMNS = ("case", *Check._fields)


def of_reference(checks: Sequence[Check]) -> list[Check]:
    return [check._replace(detail=f"in the reference scan, {check.detail}") for check in checks]


def checks_of_image(
    scored: Scored, noise: Path | None, absorption: Absorption | None
) -> list[Check]:
    """For a study without amounts."""
    found, image = [], scored.result
    if noise:
        rows = [row for row in read_rows(noise) if float(row["yield"])]
        shares = {r["target"]: float(r["model_noise"]) / abs(float(r["yield"])) for r in rows}
        found += [check_photons(shares)] if shares else []
    if absorption and scored.anatomy.dye_bounds() is None and not image.luminescent:
        bands = absorption.of(image.image)
        bodies = scored.anatomy.at("excitation"), scored.anatomy.at("emission")
        share = shadow_of_both(bands, image.tissue, image.grid, bodies)
        found.append(check_shadow(share, solved=False, dye_known=absorption.is_known))
    return found


def checks_of_case(
    case: str, placement: Sequence[Check], later: Mapping[str, Sequence[Check]]
) -> Table:
    """`later` has those of each method's fit and image."""
    rows = [(case, *check) for check in placement]
    for method, checks in later.items():
        prefix = f"{method}: " * (len(later) > 1)
        for name, verdict, text in without_symptoms(placement, checks):
            rows.append((case, name, verdict, prefix + text))
    return Table.of(_COLUMNS, rows)


def tabulate_checks(
    cases: Sequence[str], tables: Sequence[str], failed: Mapping[str, str]
) -> Table:
    """`failed` says why each of the `cases` that has no table was left out."""
    rows = [row for path in tables for row in read_rows(Path(path))]
    for case, why in failed.items():
        rows.append(
            dict(zip(_COLUMNS, (case, "case", "fail", f"it is left out: {why}"), strict=True))
        )
    places = {case: place for place, case in enumerate(cases)}
    return Table(_COLUMNS, sorted(rows, key=lambda row: places[row["case"]]))


def save_marked(job: Job, *results: Any) -> None:
    """Save a case's results. If its input `checks` has one that failed, each figure says so."""
    from matplotlib.figure import Figure

    if check := failure_in(job.load("checks", Path)):
        for figure in (each for each in results if isinstance(each, Figure)):
            figures.style.mark_failed(figure, check)
    job.save(*results)
