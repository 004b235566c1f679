"""The one exception that means "the input is wrong", and helpers to raise it well."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the field and the cure."""


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Prefix any InputError raised inside with the file or field that it concerns."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


def reworded(text: str, words: Mapping[str, str]) -> str:
    """With other words in place of these, but for those in quotes or within a name."""
    pattern = rf"(?<![\w'“])({'|'.join(words)})(?=s?\b)"
    return re.sub(pattern, lambda found: words[found[1]], text)


def number(
    name: str,
    value: object,
    *,
    above: float | None = None,
    least: float | None = None,
    most: float | None = None,
) -> float:
    """Return `value` as a finite float within the given bounds, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} is {value!r}; give a finite number")
    result = float(value)
    if above is not None and result <= above:
        raise InputError(f"{name} is {result:g}; give a number above {above:g}")
    if least is not None and result < least:
        raise InputError(f"{name} is {result:g}; give at least {least:g}")
    if most is not None and result > most:
        raise InputError(f"{name} is {result:g}; give at most {most:g}")
    return result


def whole_number(name: str, value: object, *, least: int, most: int = 2**63 - 1) -> int:
    """Return `value` as an int within the given bounds. Floats such as 1e6 are accepted."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"{name} is {value!r}; give a whole number")
    result = int(value)
    if not least <= result <= most:
        bound = f"at least {least}" if result < least else f"at most {most}"
        raise InputError(f"{name} is {result}; give {bound}")
    return result
