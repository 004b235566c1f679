"""Run batches of photons on the CPU's cores."""

import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from mcfmt import memory
from mcfmt.transport.batches import Moments, split
from mcfmt.transport.kernel.records import Scores, World

# Lanes run half empty while the last photons of a call finish, so calls must not be short; but
# progress and Ctrl-C wait for them.
_FEWEST_PHOTONS_A_CALL, _MOST_PHOTONS_A_CALL = 2**12, 2**17


def usable_cores() -> int:
    """The cores that this process may use, which under a scheduler is fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Cpu:
    name: str
    trace: Callable[[World, Scores, int, int], None]
    threads: int

    def prepare(self, world: World, slots: int) -> None:
        memory.require(
            8 * slots * self.threads, f"a tally on each of {self.threads} threads", "use fewer"
        )
        self.trace(world, np.zeros(0), 0, 0)

    def run(self, world: World, moments: Moments, tick: Callable[[int], None]) -> None:
        batches = moments.batches
        # Cut the batches so that every thread gets the same number of pieces.
        cuts = self.threads // math.gcd(self.threads, len(batches))
        cuts = max(1, min(cuts, len(batches[0]) // _FEWEST_PHOTONS_A_CALL))
        pieces = [(k, piece) for k, batch in enumerate(batches) for piece in split(batch, cuts)]
        own, cancelled = threading.local(), threading.Event()

        def run_piece(batch: int, numbers: range) -> None:
            if not hasattr(own, "scores"):
                own.scores = np.zeros(len(moments.totals))
            for call in split(numbers, math.ceil(len(numbers) / _MOST_PHOTONS_A_CALL)):
                if cancelled.is_set():
                    return
                self.trace(world, own.scores, call.start, call.stop)
                tick(len(call))
            moments.take(own.scores, batch, len(numbers))

        if self.threads == 1:
            for piece in pieces:
                run_piece(*piece)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                list(pool.map(run_piece, *zip(*pieces, strict=True)))
            finally:
                cancelled.set()
