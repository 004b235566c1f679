"""The checks, in plain words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mcfmt.analysis.checks import WORST_FIRST, some, worst
from mcfmt.report.stored_checks import failures
from mcfmt.report.stored_tables import Row

_QUESTIONS = {
    "atlas": "Does the atlas fit the body?",
    "sides": "Do the atlas's organs lie on the right side?",
    "fiducials": "Do the markers agree in the instrument and in the anatomy?",
    "pose": "Does the animal lie in the instrument as the study says?",
    "optodes": "Does every optode meet the body?",
    "geometry": "Are the optodes where the study says?",
    "outline": "Do the cameras see the body where the study puts it?",
    "excitation": "Does the model explain the excitation light?",
    "optics": "Are the tissues' optics as stated?",
    "misfit": "Does the model explain the emitted light?",
    "wild pairs": "Does any pair disagree with the rest?",
    "convergence": "Did the fits converge?",
    "photons": "Were enough photons traced?",
    "other dye": "Is there dye outside the regions?",
    "other light": "Is light made outside the regions?",
    "depth": "Do the bands tell how deep the light is made?",
    "self-absorption": "Is the dye dilute enough to be measured?",
}
_MOST_DETAILS = 4  # or a cohort's doubts would push its image screens away


class Verdict(NamedTuple):
    """One check over all cases. Each detail follows its case, where there are several."""

    verdict: str
    question: str
    details: list[tuple[str, str]]
    rest: str


class Verdicts(NamedTuple):
    verdict: str
    summary: str
    each: list[Verdict]
    passed: list[Verdict]  # in a cohort, those of which there is nothing to say


def _worst(rows: Iterable[Row]) -> str:
    return worst(row["verdict"] for row in rows)


def _question(check: str) -> str:
    if check.startswith("region "):
        return f"Can the instrument see “{check.removeprefix('region ')}”?"
    return _QUESTIONS.get(check, check)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _of_check(check: str, rows: Sequence[Row], several: bool) -> Verdict:
    shown, rest = list(rows), []
    if several:
        shown = [row for row in rows if row["verdict"] in ("fail", "warn")]
        shown.sort(key=lambda row: WORST_FIRST.index(row["verdict"]))
        if more := list(dict.fromkeys(row["case"] for row in shown[_MOST_DETAILS:])):
            rest.append(f"also {', '.join(more)} (tables/checks.csv)")
        doubted = {row["case"] for row in shown}
        for verdict, words in (("ok", "passed"), ("untested", "not tested")):
            if cases := {row["case"] for row in rows if row["verdict"] == verdict} - doubted:
                rest.append(f"{words} in {_count(len(cases), 'case')}")
    details = [(row["case"] * several, row["detail"]) for row in shown[:_MOST_DETAILS]]
    tested = [row for row in rows if row["verdict"] != "untested"] if several else rows
    return Verdict(_worst(tested), _question(check), details, "; ".join(rest))


def _summary(rows: Sequence[Row], cases: int) -> str:
    counts, verdict = Counter(row["verdict"] for row in rows), _worst(rows)
    if verdict == "fail":
        return f"{_count(counts['fail'], 'check')} failed. Mend that before using a result."
    if verdict == "warn":
        doubted = dict.fromkeys(row["case"] for row in rows if row["verdict"] == verdict)
        where = f", in {some(doubted)}" * (cases > 1)
        return f"No check failed, but they gave {_count(counts['warn'], 'warning')}{where}."
    untested = f"; {counts['untested']} could not be made" * bool(counts["untested"])
    return f"{_count(counts['ok'], 'check')} passed, and none warns{untested}."


def of(rows: Sequence[Row]) -> Verdicts | None:
    """From the rows of tables/checks.csv. The worst come first.

    The summary is of the cases that did not fail, unless all did.
    """
    if not rows:
        return None
    by_check: dict[str, list[Row]] = {}
    for row in rows:
        by_check.setdefault(row["check"], []).append(row)
    cases = len({row["case"] for row in rows})
    each = [_of_check(check, own, cases > 1) for check, own in by_check.items()]
    each.sort(key=lambda one: WORST_FIRST.index(one.verdict))
    passed = [one for one in each if cases > 1 and one.verdict == "ok"]
    failing = failures(rows)
    used = [row for row in rows if row["case"] not in failing] or rows
    return Verdicts(_worst(used), _summary(used, cases), each[: len(each) - len(passed)], passed)
