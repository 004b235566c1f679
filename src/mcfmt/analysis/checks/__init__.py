"""Whether to believe a result. A verdict that is not `ok` names the likely cause and its cure."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

Verdict = Literal["fail", "warn", "untested", "ok"]
WORST_FIRST: tuple[str, ...] = get_args(Verdict)

_MOST_NAMED = 4


class Check(NamedTuple):
    check: str
    verdict: Verdict
    detail: str


def worst(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=WORST_FIRST.index, default="untested")


def without_symptoms(placement: Iterable[Check], later: Iterable[Check]) -> list[Check]:
    """Where the body or the optodes are misplaced, a fit shows only that, and its cures mislead."""
    if not (cause := next((each.check for each in placement if each.verdict == "fail"), None)):
        return list(later)
    return [Check(each.check, "untested", f"mend `{cause}` first") for each in later]


def some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _MOST_NAMED} more" if listed[_MOST_NAMED:] else ""
    return ", ".join(listed[:_MOST_NAMED]) + more
