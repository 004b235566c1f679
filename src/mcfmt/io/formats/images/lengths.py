"""Units of length, as image headers spell them."""

import re

_PREFIXES = {
    "": 1e3, "d": 100, "deci": 100, "c": 10, "centi": 10, "m": 1, "milli": 1,
    "u": 1e-3, "μ": 1e-3, "micro": 1e-3, "n": 1e-6, "nano": 1e-6, "p": 1e-9, "pico": 1e-9,
    "da": 1e4, "h": 1e5, "k": 1e6,
}  # fmt: skip
INCH = 25.4
_MM = {
    **{p + m: mm for p, mm in _PREFIXES.items() for m in ("m", "meter", "metre")},
    "micron": 1e-3, "å": 1e-7, "angstrom": 1e-7, "thou": INCH / 1000, "pt": INCH / 72,
    "li": INCH / 12, "in": INCH, "inch": INCH, "inche": INCH, "ft": 12 * INCH, "yd": 36 * INCH,
}  # fmt: skip


def millimetres(unit: str) -> float | None:
    """The unit's length, if it is known."""
    # ImageJ writes what is not ASCII as \u00B5. Folding the case also makes that sign a Greek mu.
    spelt = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), unit)
    return _MM.get(spelt.strip().casefold().removesuffix("s"))
