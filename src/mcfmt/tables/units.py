"""Units as a table's headers and notes spell them."""

import re
from collections.abc import Iterable, Iterator

from mcfmt.tables.cells import plain

LENGTH = {"mm": 1.0, "cm": 10.0, "m": 1e3, "mum": 1e-3, "um": 1e-3}
PER_LENGTH = {
    form.format(unit): 1 / size
    for unit, size in LENGTH.items()
    for form in ("1/{}", "/{}", "{}-1", "per{}", "inv{}", "{}")  # the last as in mua/cm
}
_METRE = r"m[eè]t(?:er|re|ro|ri)[sn]?"
_SYMBOLS = {
    rf"mill?[ií]{_METRE}": "mm",
    rf"[cz]ent[ií]{_METRE}|cms": "cm",
    rf"mi[ck]r[oó]{_METRE}|microns?": "um",
    _METRE: "m",
    "inverse|reciprocal": "inv",
    "decibels?": "db",
    r"o\.d\.?": "od",
    "px": "pixels",
    "per ?cent(?:ages?)?|pct": "%",
}


def _word(pattern: str) -> str:
    """Not inside another word, though perhaps beside a digit or an underscore."""
    return rf"(?<![^\W\d_])(?:{pattern})(?![^\W\d_])"


_WORDS = {re.compile(_word(words)): symbol for words, symbol in _SYMBOLS.items()}
_LOGS = (
    r"db(?:[mwvc]|mv|uv|fs)?|log[ _]?(?:10|2|e)|ln|lg|od|optical density|absorbance"
    "|nepers?|bels?"
)
# What makes light other than linear.
SCALE = re.compile(
    _word(rf"{_LOGS}|(?:natural )?log(?:arithm\w*)?|attenuation|np|rel(?:ative)?") + "|[%‰]"
)
# In a note, "log", "m", "in" and "%" have other meanings too.
_AS_UNIT = r"(?:\bin |[(\[]|(?:units?|scale)[ :=|]{{1,4}})(?P<unit>{})(?= *(?:$|[)\],;.|]))"
_SCALE_IN_NOTE = re.compile(
    _word(rf"{_LOGS}|logarithm\w*|natural log")
    + r"|\blog(?=\(|[ _-]?(?:scale|transform|unit|of|base|value|fluo|emis|exc|inten|count|ampl))"
    + r"|(?<=\bin )(?:%|log\b)|%(?= of)|(?<=[^\d ] )%$|(?<=[,:|] )log$|"
    + _AS_UNIT.format("%|log")
)
_LENGTH_IN_NOTE = re.compile(
    _word("cm|mum|um|inch(?:es)?|zoll|pouces?|(?<=in )(?:d?m|voxels|pixels)")
    + r"|\b(?:voxel|pixel)(?= (?:coord|ind|unit|position))"
    + r"|^m(?=[ |]+m\b)|(?:(?<=\bin )|(?<=units of ))0[.,]0*1 ?mm(?= *(?:$|[)\],;.|]))"
    + r"|\b(?:od|db)(?= ?(?:/|per ) ?mm)"
    + r"|(?:(?<=1/)|(?<=per ))m\b|\bm(?=\^?-1)|"
    + _AS_UNIT.format("d?m|in|voxels?|pixels?")
)
_SUBJECT = re.compile(
    r"unit|scale|grid|value|data|position|coord|xyz|optode|optic|propert|coeff|mua|mus"
    r"|fluo|emis|excit|intens|signal|sigma"
)
_PLACES = re.compile(r"position|coord|xyz|optode")


def with_symbols(text: str) -> str:
    for words, symbol in _WORDS.items():
        text = words.sub(symbol, text)
    return text


def compact(unit: str) -> str:
    return re.sub(r"[\s^_{}()\[\]]", "", unit)


def _mentions(pattern: re.Pattern[str], notes: Iterable[str]) -> Iterator[re.Match[str]]:
    """Those that may be of the table's numbers, unlike "200 µm fibres" or "gain (dB): 20"."""
    for note in dict.fromkeys(notes):
        text = with_symbols(plain(note))
        general, scaled = _SUBJECT.search(text), re.search("unit|scale|grid", text)
        for found in pattern.finditer(text):
            before, after = _around(found)
            unit = _unit(found)
            amount = re.search(r"\d[ -]?$", before) and not (scaled or unit.startswith("log"))
            setting = re.match(r"[)\]]?[ :=|]*\d", after) and (not general or unit == "od")
            # LN is a lymph node too, and OD a right eye.
            marked = before.endswith(("in ", "(", "[")) or after.startswith(
                ("(", "/", " of", " per")
            )
            initials = unit in ("ln", "lg", "od") and not (general or marked or text == unit)
            if not (amount or setting or initials):
                yield found


def _unit(found: re.Match[str]) -> str:
    return found["unit"] or found[0]


def _around(found: re.Match[str]) -> tuple[str, str]:
    start, end = found.span("unit" if found["unit"] else 0)
    return found.string[max(start - 6, 0) : start], found.string[end : end + 12]


def other_length_in(notes: Iterable[str], inverse: bool) -> str | None:
    """A unit other than mm that the notes give to lengths or, if `inverse`, to coefficients."""
    for found in _mentions(_LENGTH_IN_NOTE, notes):
        before, after = _around(found)
        per = re.search(r"(1 ?/|\bper|\binv) ?$", before) or re.match(r"[ ^({]*-1", after)
        if not re.match(r"\^?[23]", after) and (
            inverse if per else not inverse or not _PLACES.search(found.string)
        ):
            return _unit(found)
    return None


def scales_in(notes: Iterable[str]) -> list[str]:
    return [_unit(found) for found in _mentions(_SCALE_IN_NOTE, notes)]
