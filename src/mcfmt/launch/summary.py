"""The verdicts and amounts with which a run ends."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcfmt.analysis.checks import WORST_FIRST
from mcfmt.progress import to_stderr
from mcfmt.report.page import answer, comparison
from mcfmt.report.stored_tables import read_rows
from mcfmt.study.plan import Plan, StudyFile

_MOST_CHECKS = 20


def _verdicts(path: Path) -> Iterator[str]:
    rows = read_rows(path)
    several = len({row["case"] for row in rows}) > 1
    rows = [row for row in rows if row["check"] != "case"]  # those left out are named last
    told = ("fail", "warn") if len(rows) > _MOST_CHECKS else WORST_FIRST
    shown = [row for row in rows if row["verdict"] in told]
    for row in shown:
        case = f"{row['case']}, " * several
        yield f"{row['verdict']:4}  {case}{row['check']}: {row['detail']}"
    if rest := Counter(row["verdict"] for row in rows if row["verdict"] not in told):
        untested = f", and {rest['untested']} could not be made" * bool(rest["untested"])
        yield f"ok    {rest['ok']} checks{untested}; {path} lists them"


def summarise(plan: StudyFile[Any]) -> None:
    folder, calibrated = plan.results, isinstance(plan, Plan) and plan.is_calibrated
    if (checks := Path(folder, "tables/checks.csv")).exists():
        to_stderr("\n".join(_verdicts(checks)))
    amounts = Path(folder, "tables/amounts.csv")
    if amounts.exists() and (result := answer.of(read_rows(amounts), calibrated)):
        in_short = f"{len(result.lines)} amounts are in {amounts}"
        if failed := dict.fromkeys(line.case for line in result.lines if line.verdict == "fail"):
            in_short += f"; do not use those of {', '.join(failed)}, which failed their checks"
        to_stderr("\n".join(result.in_words()) if result.is_short else in_short)
    if amounts.exists() and (groups := Path(folder, "tables/groups.csv")).exists():
        for series in comparison.of(
            read_rows(groups), read_rows(amounts), calibrated, plan.study.groups.effect
        ):
            to_stderr("\n".join(map(" ".join, series.sentences)))
    if (report := Path(folder, "report.html").absolute()).exists():
        to_stderr(f"Open {report}; the figures and tables lie beside it")
