"""Each case's verdict, from a table of checks."""

from collections.abc import Sequence
from pathlib import Path

from mcfmt.analysis.checks import worst
from mcfmt.report.stored_tables import Row, read_rows


def of_cases(rows: Sequence[Row]) -> dict[str, str]:
    """Each case's worst verdict, from the rows of tables/checks.csv."""
    found: dict[str, str] = {}
    for row in rows:
        found[row["case"]] = worst([found.get(row["case"], "ok"), row["verdict"]])
    return found


def failures(rows: Sequence[Row]) -> dict[str, Row]:
    """The first check that each failed case failed, which is nearest to the cause."""
    found: dict[str, Row] = {}
    for row in (row for row in rows if row["verdict"] == "fail"):
        found.setdefault(row["case"], row)
    return found


def failure_in(path: Path) -> str:
    """The first check that failed in a case's own checks.csv, if any did."""
    return next((row["check"] for row in failures(read_rows(path)).values()), "")
