"""Keep compiled calls short. Nothing interrupts one: not Ctrl-C, and not a report of progress."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_FASTEST_GROWTH = 16


@dataclass
class Pace:
    """The `size` of the next call, in any unit of work, so that it takes about `seconds`."""

    size: int
    seconds: float
    least: int = 1
    most: int = 2**31

    @contextmanager
    def timing(self, size: int) -> Iterator[None]:
        began = time.perf_counter()
        yield
        fitting = size * self.seconds / (time.perf_counter() - began)
        self.size = max(self.least, int(min(fitting, _FASTEST_GROWTH * self.size, self.most)))
