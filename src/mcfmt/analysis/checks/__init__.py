"""Whether to believe a result. A verdict that is not `ok` names the likely cause and its cure."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

_MOST_NAMED = 4


class Check(NamedTuple):
    check: str
    verdict: Literal["ok", "warn", "fail"]
    detail: str


def some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _MOST_NAMED} more" if listed[_MOST_NAMED:] else ""
    return ", ".join(listed[:_MOST_NAMED]) + more
