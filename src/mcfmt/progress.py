"""Progress and time left, as plain lines that suit both a terminal and a cluster's log."""

import sys
import time
from collections.abc import Callable


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


class Progress:
    """Call it with (done, total). Work that ends within `interval` seconds stays silent."""

    def __init__(
        self, unit: str, *, interval: float = 5.0, write: Callable[[str], None] = to_stderr
    ) -> None:
        self._unit, self._interval, self._write = unit, interval, write
        self._start = self._last = time.monotonic()

    def __call__(self, done: int, total: int, remark: str = "") -> None:
        now = time.monotonic()
        if now - self._last < self._interval or not 0 < done < total:
            return
        self._last = now
        left = duration((now - self._start) * (total - done) / done)
        self._write(
            f"{done:,} of {total:,} {self._unit} ({done / total:.0%}), about {left} left{remark}"
        )
