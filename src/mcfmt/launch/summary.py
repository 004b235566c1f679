"""The verdicts and amounts with which a run ends."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mcfmt.analysis.checks import WORST_FIRST
from mcfmt.progress import to_stderr
from mcfmt.report.page import answer
from mcfmt.report.stored_tables import read_rows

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


def summarise(folder: str, calibrated: bool) -> None:
    if (checks := Path(folder, "tables/checks.csv")).exists():
        to_stderr("\n".join(_verdicts(checks)))
    amounts = Path(folder, "tables/amounts.csv")
    if amounts.exists() and (result := answer.of(read_rows(amounts), calibrated)):
        in_short = f"{len(result.lines)} amounts are in {amounts}"
        if failed := dict.fromkeys(line.case for line in result.lines if line.verdict == "fail"):
            in_short += f"; do not use those of {', '.join(failed)}, which failed their checks"
        to_stderr("\n".join(result.in_words()) if result.is_short else in_short)
    if (report := Path(folder, "report.html").absolute()).exists():
        to_stderr(f"Open {report}; the figures and tables lie beside it")
