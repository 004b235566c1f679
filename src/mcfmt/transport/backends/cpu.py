"""Run batches of photons on the CPU's cores."""

import math
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcfmt import memory
from mcfmt.transport.backends.pace import Pace
from mcfmt.transport.batches import Moments, Run, edges_of, split
from mcfmt.transport.kernel.records import Edges, Scores, World

# Lanes run half empty while the last photons of a lot finish, so lots must not be small; but
# photons that miss the body take no step, so only the end of a lot pauses a run of those.
_FEWEST_PHOTONS_A_LOT, _MOST_PHOTONS_A_LOT = 2**12, 2**17
# So small batches share a lot, up to so many photons, and so many slots in all their tallies.
_PHOTONS_TOGETHER, _SLOTS_TOGETHER = 2**11, 2**20
# Progress and Ctrl-C wait for a call. At most, it is long enough for its own cost to vanish.
_CALL_SECONDS, _FIRST_CALL, _LARGEST_CALL = 0.1, 16, 2**17


def usable_cores() -> int:
    """The cores that this process may use, which under a scheduler is fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Cpu:
    name: str
    trace: Callable[[World, Scores, Edges, Pace], Iterator[int]]
    threads: int

    def block_size(self, world: World) -> int:
        return 1

    def held(self) -> AbstractContextManager["Cpu"]:
        return nullcontext(self)

    def each(self, run: Callable[[int], Any], count: int) -> Generator[Any, None, None]:
        yield from map(run, range(count))

    def prepare(self, world: World) -> None:
        slots = int(world.layout.size)
        memory.require(
            8 * slots * self.threads, f"a tally on each of {self.threads} threads", "use fewer"
        )
        next(self.trace(world, np.zeros((1, 0)), np.zeros(2, np.int64), Pace(1, _CALL_SECONDS)))

    def run(self, block: Sequence[Run], tick: Callable[[int], None]) -> float:
        return sum(self._run(*each, tick) for each in block)

    def _run(self, world: World, moments: Moments, tick: Callable[[int], None]) -> float:
        batches, slots = moments.batches, len(moments.totals)
        # Cut the batches so that every thread gets the same number of pieces.
        cuts = self.threads // math.gcd(self.threads, len(batches))
        cuts = max(1, min(cuts, len(batches[0]) // _FEWEST_PHOTONS_A_LOT))
        pieces = [(k, piece) for k, batch in enumerate(batches) for piece in split(batch, cuts)]
        limits = _PHOTONS_TOGETHER // len(batches[0]), _SLOTS_TOGETHER // slots
        together = max(1, min(*limits, len(pieces) // self.threads))
        count = self.threads * math.ceil(len(pieces) / (together * self.threads))
        groups = [pieces[part.start : part.stop] for part in split(range(len(pieces)), count)]
        own, cancelled = threading.local(), threading.Event()

        def run_group(group: list[tuple[int, range]]) -> float:
            start = time.thread_time()
            if cancelled.is_set():
                return 0
            if not hasattr(own, "scores"):
                own.scores = np.zeros((together, slots))
                own.pace = Pace(_FIRST_CALL, _CALL_SECONDS, most=_LARGEST_CALL)
            edges = edges_of([piece for _, piece in group])
            numbers = range(edges[0], edges[-1])
            for lot in split(numbers, math.ceil(len(numbers) / _MOST_PHOTONS_A_LOT)):
                for done in self.trace(
                    world, own.scores, edges.clip(lot.start, lot.stop), own.pace
                ):
                    if cancelled.is_set():
                        return 0
                    if done:
                        tick(done)
            for scores, (batch, piece) in zip(own.scores, group, strict=False):
                moments.take(scores, batch, len(piece))
            return time.thread_time() - start

        if self.threads == 1:
            return sum(map(run_group, groups))
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                return sum(pool.map(run_group, groups)) / self.threads
            finally:
                cancelled.set()
