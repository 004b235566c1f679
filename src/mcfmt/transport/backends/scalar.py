"""The GPU thread's body on one CPU core: the baseline of the speed-up table, and the way to test
the GPU's logic at full statistical power without a GPU."""

from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from mcfmt.caching import cached
from mcfmt.transport.backends.pace import Pace
from mcfmt.transport.kernel import source_digest
from mcfmt.transport.kernel.maths import OPTIONS
from mcfmt.transport.kernel.records import Edges, Scores, World
from mcfmt.transport.kernel.thread import PHOTON, Quorum, tickets_for, walk_photons

_ALONE = Quorum()


def _compile(digest: str) -> Callable[..., None]:
    @cached
    @numba.njit(nogil=True, **OPTIONS)
    def trace(
        photons: Any, world: World, scores: Scores, edges: Edges, tickets: Any, last: int
    ) -> None:
        digest  # noqa: B018 (a closure's contents are part of Numba's cache key)
        walk_photons(photons[0], world, scores, edges, tickets, last, _ALONE)

    return trace


_trace = _compile(source_digest())


def trace(world: World, scores: Scores, edges: Edges, pace: Pace) -> Iterator[int]:
    """As `lanes.trace`, but the pace counts whole photons."""
    world, photons, start = world.with_scratch(1), np.zeros(1, PHOTON), int(edges[0])
    while True:
        stop = min(start + pace.size, int(edges[-1]))
        own = edges.clip(start, stop)
        with pace.timing(stop - start):
            _trace(photons, world, scores, own, np.zeros(1, np.uint32), tickets_for(own))
        yield stop - start
        if (start := stop) == edges[-1]:
            return
