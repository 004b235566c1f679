"""What a run tells its user: job logs and warnings."""

import logging
import logging.handlers
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mcfmt.errors import InputError
from mcfmt.progress import to_stderr

_library = logging.getLogger("mcfmt")
_told: Counter[str] = Counter()
_MOST_OF_A_KIND = 3


def _is_news(record: logging.LogRecord) -> bool:
    """Warnings, the device and unused pairs, but not the same from each of a thousand jobs."""
    if record.levelno < logging.WARNING and not record.name.endswith((".devices", ".measurements")):
        return False
    if _told[record.getMessage()]:
        return False
    _told.update({record.getMessage(), record.msg})
    if _told[record.msg] == _MOST_OF_A_KIND + 1:
        to_stderr(f"{record.levelname}: more of this kind are in logs/ and in the report")
    return _told[record.msg] <= _MOST_OF_A_KIND


def tell(warnings: Iterable[str]) -> None:
    for warning in warnings:
        if not _told[warning]:
            _told[warning] += 1
            to_stderr(f"WARNING: {warning}")


def once_each() -> Callable[[logging.LogRecord], bool]:
    """A filter for a command that reads a file more than once."""
    seen: Counter[str] = Counter()

    def is_first(record: logging.LogRecord) -> bool:
        seen[record.getMessage()] += 1
        return seen[record.getMessage()] == 1

    return is_first


@contextmanager
def job_log(path: str) -> Iterator[None]:
    """Send this thread's messages to a rule's log, and its warnings to the terminal too."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    thread = threading.get_ident()
    to_file, to_terminal = logging.FileHandler(path, "w", "utf-8"), logging.StreamHandler()
    to_file.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
    to_terminal.setFormatter(logging.Formatter("%(levelname)s: %(message)s"))
    to_terminal.addFilter(lambda record: record.thread == thread and _is_news(record))
    _library.setLevel(logging.INFO)
    for handler in (to_file, to_terminal):
        handler.addFilter(lambda record: record.thread == thread)
        _library.addHandler(handler)
    start = time.monotonic()
    try:
        yield
        _library.info("took %.2f s", time.monotonic() - start)
    except Exception as error:
        _library.removeHandler(to_terminal)  # whoever catches the error shows it
        _library.error("%s", error, exc_info=not isinstance(error, InputError))
        raise
    finally:
        for handler in (to_file, to_terminal):
            _library.removeHandler(handler)
        to_file.close()


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        to_stderr(f"error: {error}")
        raise SystemExit(2) from None


def suggest_threads() -> None:
    to_stderr(
        "note: unless Snakemake runs with --force-use-threads --scheduler greedy, as mcfmt's own "
        "profile does, each light job costs about 3 s more"
    )


def reassure() -> None:
    to_stderr("stopped early: finished files are kept, so run the same command again to go on")


@contextmanager
def collected_warnings() -> Iterator[Callable[[], list[str]]]:
    """Give a function that lists this thread's warnings so far, each once."""
    thread, handler = threading.get_ident(), logging.handlers.BufferingHandler(10**6)
    handler.setLevel(logging.WARNING)
    handler.addFilter(lambda record: record.thread == thread)
    _library.addHandler(handler)
    try:
        yield lambda: list(dict.fromkeys(record.getMessage() for record in handler.buffer))
    finally:
        _library.removeHandler(handler)
