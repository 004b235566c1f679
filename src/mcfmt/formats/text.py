"""Read users' text files, whichever editor or system saved them."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcfmt.errors import InputError


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def read_text(path: Path) -> str:
    raw = read_bytes(path)
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors="replace")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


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
