"""Read users' text files, whichever editor or system saved them."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcfmt.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    # Symbols such as µ and ° score as noise, so in a short table the scores mislead: the threshold
    # is loose, and Unicode comes first.
    if not (found := from_bytes(read_bytes(path), cp_isolation=_ENCODINGS, threshold=1.0)):
        raise InputError(f"{path}: is not text in a known encoding; save it as UTF-8")
    return str(min(found, key=lambda match: match.encoding == "cp1252"))


def name_key(name: str) -> str:
    """Equal for names that differ only as a spreadsheet may change them: in case, or 01 and 1."""
    text = unicodedata.normalize("NFKC", name).strip().casefold()
    return re.sub(r"(?<![\d.])0+(?=\d)", "", re.sub(r"^(\d+)[.,]0+$", r"\1", text))


def natural_order(name: str) -> str:
    """A key for sorting by which S2 comes before S10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower())


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Around a library that reads a user's file, since each has its own ways to fail."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).splitlines()[0][:100] if str(error) else type(error).__name__
        raise InputError(f"{path}: cannot be read as {kind} ({cause}); save it again") from None
