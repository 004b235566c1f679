"""The days of an experiment, typed as numbers, hours, weeks or dates."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime

from mcfmt.tables.cells import any_number

_UNITS = {
    "min(?:ute)?s?": 1 / 1440,
    "h(?:(?:ou)?rs?)?": 1 / 24,
    "d(?:ays?)?": 1.0,
    "w(?:(?:ee)?ks?)?": 7.0,
}
_NUMBER = r"[-+−]?[\d.,]*\d"
_AFTER = r"\.?[\s_]*(?:p\.?i\.?|(?:post|after)(?:[\s_-]*(?:inj|dos)\w*\.?)?)?"
_SPAN = re.compile(
    rf"(?:t\s*=?\s*)?({_NUMBER})[\s_]*([a-z]+?){_AFTER}|([a-z]+)[\s_]*({_NUMBER}){_AFTER}", re.I
)
_DATE = re.compile(r"(.+?)(?:[\sT]+(\d\d?):(\d\d)(?::\d\d)?\s*([ap]m)?)?", re.I)
_CERTAIN = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_YEARS = range(1980, 2100)
_LONGEST = 5  # years that one experiment may last


def days_in(unit: str) -> float | None:
    """The length of a unit of time such as `h` or `weeks`."""
    return next((size for name, size in _UNITS.items() if re.fullmatch(name, unit, re.I)), None)


def span_of(text: str) -> tuple[float, float] | None:
    """The number and the unit's length in days, of a text such as `24 h` or `D7`."""
    if not (found := _SPAN.fullmatch(text)):
        return None
    number, unit = any_number(found[1] or found[4]), days_in(found[2] or found[3])
    return None if number is None or unit is None else (number, unit)


def _moment(text: str, formats: Iterable[str]) -> datetime | None:
    if not (found := _DATE.fullmatch(text)):
        return None
    day = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", found[1])
    day = re.sub(r"(?<=\d)(st|nd|rd|th)\b|[-/.,_]", " ", day).strip()
    hour, minute = int(found[2] or 0), int(found[3] or 0)
    if found[4]:
        hour = hour % 12 + 12 * (found[4].lower() == "pm")
    for form in formats:
        with suppress(ValueError):
            if (moment := datetime.strptime(day, form)).year in _YEARS:
                return moment.replace(hour=hour, minute=minute)
    return None


def _years_in(moments: Collection[datetime]) -> float:
    return (max(moments) - min(moments)).days / 365 if moments else 0


def dates_of(texts: Iterable[str]) -> dict[str, datetime]:
    """The texts that are dates; none if the order of day and month is open.

    One date such as 13/03/2026 settles that order for all.
    """
    texts = list(dict.fromkeys(texts))
    readings = []
    for order in (_DAY_FIRST, _MONTH_FIRST, ("%y %m %d",)):
        # With points, the day always comes first.
        each = {t: _moment(t, _CERTAIN + (_DAY_FIRST if "." in t else order)) for t in texts}
        readings.append({text: moment for text, moment in each.items() if moment})
    dated = [text for text in texts if any(text in own for own in readings)]
    whole = [own for own in readings if len(own) == len(dated)]
    whole = [own for own in whole if _years_in(own.values()) <= _LONGEST] or whole
    return whole[0] if whole and all(own == whole[0] for own in whole) else {}


def title_of(day: str) -> str:
    """A day of our own tables, as it stands in a sentence. A date or a word needs no more."""
    return day if any_number(day) is None else f"day {day}"


def place_of(day: str) -> float | None:
    """Where a day of our own tables lies in time, in days. None for a word."""
    if (number := any_number(day)) is not None:
        return number
    with suppress(ValueError):
        moment = datetime.fromisoformat(day)
        return moment.toordinal() + (moment.hour + moment.minute / 60) / 24
    return None
