"""Means and standard errors from fixed batches of photon numbers.

The batches depend on the photon numbers alone, never on threads or devices.
"""

import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numba
import numpy as np

from mcfmt.caching import cached
from mcfmt.scene.vectors import Floats
from mcfmt.transport.kernel.records import Edges, Scores, World

# With 32 batches a standard error is itself known to 13%.
BATCHES = 32


def split(numbers: range, parts: int) -> list[range]:
    parts = min(parts, len(numbers))
    edges = [numbers.start + len(numbers) * part // parts for part in range(parts + 1)]
    return [range(start, stop) for start, stop in pairwise(edges)]


def edges_of(batches: Sequence[range]) -> Edges:
    return np.array([batches[0].start, *(batch.stop for batch in batches)], np.int64)


def sign_of(batch: int) -> int:
    return 1 - 2 * (batch % 2)


@cached
@numba.njit(nogil=True)
def _fold(scores: Scores, photons: int, sign: int, totals: Scores) -> None:
    for slot in range(len(scores)):
        score = scores[slot]
        # Most of a large tally is empty, and skipping it leaves that memory untouched.
        if score != 0:
            totals[slot, 0] += score
            totals[slot, 1] += score * score * (1 / photons)
            totals[slot, 2] += sign * score
            scores[slot] = 0


class Moments:
    """Running sums over batches S of n photons, to which any thread may add.

    `totals[slot]` holds Σ S, Σ S²/n, and Σ ±S with alternating signs.
    """

    def __init__(self, numbers: range, slots: int) -> None:
        self.batches, self.photons = split(numbers, BATCHES), len(numbers)
        self.totals = np.zeros((slots, 3))
        self._unfinished: dict[int, tuple[Scores, int]] = {}
        self._lock = threading.Lock()
        _fold(np.zeros(0), 1, 1, self.totals)  # compile before any clock starts

    def take(self, scores: Scores, batch: int, photons: int) -> None:
        """Add `photons` of a batch, which may come in pieces, and leave `scores` empty."""
        with self._lock:
            if batch in self._unfinished:
                earlier, count = self._unfinished.pop(batch)
                scores += earlier
                photons += count
            if photons == len(self.batches[batch]):
                _fold(scores, photons, sign_of(batch), self.totals)
            else:
                self._unfinished[batch] = scores.copy(), photons
                scores[:] = 0

    @property
    def sums(self) -> Floats:
        return self.totals[:, 0]

    def mean(self) -> Floats:
        return self.sums / self.photons

    def stderr(self) -> Floats:
        """From Σ S²/n − (Σ S)²/N over B batches, whose mean is (B − 1) σ² for any sizes n."""
        spread = np.maximum(self.totals[:, 1] - self.sums**2 / self.photons, 0)
        return np.sqrt(spread / (max(len(self.batches) - 1, 1) * self.photons))

    def noise(self) -> Floats:
        """Half the difference of the odd and even batches: a sample of the mean's own error."""
        surplus = sum(sign_of(batch) * len(numbers) for batch, numbers in enumerate(self.batches))
        return (self.totals[:, 2] - surplus * self.mean()) / self.photons


class Run(NamedTuple):
    """What a device is given: a world, and the batches to trace in it."""

    world: World
    moments: Moments
