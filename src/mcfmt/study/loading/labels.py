"""Give each animal, group and day of a study's cases one spelling."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from mcfmt.errors import InputError
from mcfmt.tables.cells import any_number, name_of
from mcfmt.tables.days import dates_of, span_of

Cases = Mapping[str, dict[str, Any]]

_DOSE = re.compile(r"(?<![\w.,])(\d+[.,]\d+|[.,]\d+)(?=\s*[%a-zμ])")
_THOUSANDS = re.compile(r"[1-9]\d*[.,]\d{3}")
_CONTROLS = (
    "control|ctrl",
    r"vehicle|\bveh\b|placebo|untreated",
    r"saline|\bpbs\b|sham|\bwt\b|wild",
)


def label_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or the padding of a number.

    Signs count, as in +/+ and +/-, and so do the digits of 1.1 and 1.10 unless a unit follows.
    """
    text = unicodedata.normalize("NFKC", name).strip()
    if re.fullmatch(r"([a-z])/?\1", text, re.I):  # the genotypes AA, Aa and aa
        return text
    text = re.sub("[−–‐]", "-", text.casefold())
    text = _DOSE.sub(
        lambda n: n[0] if _THOUSANDS.fullmatch(n[0]) else f"{any_number(n[0]):.15g}", text
    )
    text = re.sub(r"(?<![\d.,])0+(?=\d)", "", re.sub(r"^(\d+)[.,]0$", r"\1", text))
    text = re.sub(r"(?<=[^\W\d])[-_](?=\w)|(?<=\d)[-_](?=[^\W\d])", "", text)
    return re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", text)


def reference_among(groups: Sequence[str], typed: str | None) -> str:
    """The group of that name in any spelling or, without a name, the likeliest control."""
    by_key = {label_key(group): group for group in groups}
    if typed is None:
        named = (g for word in _CONTROLS for g in groups if re.search(word, g.casefold()))
        return by_key.get("control") or next(named, groups[0] if groups else "control")
    if label_key(typed) not in by_key:
        cure = f"give one of {', '.join(groups)}" if groups else "give the cases their group"
        raise InputError(f"groups.reference: there is no group {typed}; {cure}")
    return by_key[label_key(typed)]


def unify_labels(cases: Cases) -> None:
    """Give each name its first spelling, and each of an animal's cases its group, in place."""
    for name, day in _days(cases).items():
        cases[name]["day"] = day
    for key in ("animal", "group", "day"):
        spelt: dict[str, str] = {}
        for name, text in _texts(cases, key).items():
            if key != "day" or isinstance(cases[name][key], str):
                cases[name][key] = spelt.setdefault(label_key(text), text)
    animals, groups = _texts(cases, "animal"), _texts(cases, "group")
    first: dict[str, str] = {}
    for name in (name for name in animals if name in groups):
        if groups[other := first.setdefault(animals[name], name)] != groups[name]:
            raise InputError(
                f"the animal {animals[name]} is in the group {groups[other]} in the case {other}, "
                f"and in {groups[name]} in {name}; correct the group, or give each animal a name "
                "of its own"
            )
    for name, animal in animals.items():
        if animal in first:
            cases[name]["group"] = groups[first[animal]]


def _texts(cases: Cases, key: str) -> dict[str, str]:
    """Each case's `key` as text. Values of the wrong type are left for the schema to explain."""
    given = {name: case.get(key) for name, case in cases.items()}
    return {k: str(v).strip() for k, v in given.items() if isinstance(v, str | int | float)}


def _days(cases: Cases) -> dict[str, float | str]:
    """Each as a number of days, as an ISO date, or else as it was typed."""
    texts = {name: text.removesuffix(".0") for name, text in _texts(cases, "day").items()}
    dates = dates_of(texts.values())
    # The time of day counts only where it tells an animal's scans apart.
    moments = {(str(cases[n].get("animal", n)), dates[t]) for n, t in texts.items() if t in dates}
    is_timed = len({(animal, moment.date()) for animal, moment in moments}) < len(moments)
    days: dict[str, float | str] = {}
    for name, text in texts.items():
        number, unit = span_of(text) or (any_number(text), 1.0)
        if text in dates:
            days[name] = f"{dates[text]:%Y-%m-%d}" + f" {dates[text]:%H:%M}" * is_timed
        elif number is None:
            days[name] = text
        elif dates:
            raise InputError(
                f"the day of the case {name} is {text}, and another's is the date "
                f"{next(iter(dates))}; give dates throughout, or none"
            )
        else:  # rounded, so that 24 h is day 1
            days[name] = float(name_of(number * unit)) + 0.0
    return days
