"""Which bin each voxel scores in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from mcfmt.caching import cached
from mcfmt.scene.grid import Grid
from mcfmt.scene.region import lattice
from mcfmt.scene.volume import Labels

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Binning:
    """A region's bins, of which only those with tissue in them are tallied."""

    voxel: float
    start: Integers
    factor: int
    along: tuple[Integers, ...]  # for each axis, the bin of each voxel's index, or −1
    counts: NDArray[np.int32]  # of voxels of tissue, with the region's shape
    filled: NDArray[np.intp]  # flat indices

    @classmethod
    def of(cls, labels: Labels, fine: Grid, region: Grid) -> "Binning":
        (start, factor), counts = lattice(fine, region), np.zeros(region.shape, np.int32)
        along = []
        for size, first, count in zip(fine.shape, start, region.shape, strict=True):
            bins = (np.arange(size) - first) // factor
            along.append(np.where((bins >= 0) & (bins < count), bins, -1))
        _count(labels, *along, counts)
        return cls(fine.voxel, start, factor, tuple(along), counts, np.flatnonzero(counts))

    def assign(self, labels: Labels, of_bins: NDArray[np.int32], slots: NDArray[np.int32]) -> None:
        """Set `slots`, which has a rim, in tissue. The last of `of_bins` is for no bin."""
        _assign(labels, *self.along, self._spread(of_bins), of_bins[-1], slots)

    def _spread(self, of_bins: NDArray[np.int32]) -> NDArray[np.int32]:
        slots = np.zeros(self.counts.shape, np.int32)
        slots.ravel()[self.filled] = of_bins[:-1]
        return slots

    def slots_at(self, voxels: Sequence[Integers], of_bins: NDArray[np.int32]) -> NDArray[np.int32]:
        """As `assign` gives to the voxels with these three indices."""
        x, y, z = (bins[index] for bins, index in zip(self.along, voxels, strict=True))
        return np.where((x | y | z) < 0, of_bins[-1], self._spread(of_bins)[x, y, z])


@cached
@numba.njit(nogil=True)
def _count(labels: Labels, x: Integers, y: Integers, z: Integers, counts: NDArray) -> None:
    for i in range(len(x)):
        for j in range(len(y)):
            for k in range(len(z)):
                if labels[i, j, k] and (x[i] | y[j] | z[k]) >= 0:
                    counts[x[i], y[j], z[k]] += 1


@cached
@numba.njit(nogil=True)
def _assign(
    labels: Labels, x: Integers, y: Integers, z: Integers, bins: NDArray, other: int, slots: NDArray
) -> None:
    for i in range(len(x)):
        for j in range(len(y)):
            for k in range(len(z)):
                if labels[i, j, k]:
                    within = (x[i] | y[j] | z[k]) >= 0
                    slots[i + 1, j + 1, k + 1] = bins[x[i], y[j], z[k]] if within else other
