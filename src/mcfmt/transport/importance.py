"""Weight windows that follow the light, found from the anatomy alone.

Diffuse light falls as e^(−τ), where τ is the least ∫ κ ds from where it enters and κ is the
tissue's attenuation. Windows that fall likewise keep about as many photons at every depth.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from mcfmt.caching import cached
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import LARGEST_LABEL, Volume
from mcfmt.transport.kernel import records, rng, source_digest
from mcfmt.transport.kernel.apertures import emit
from mcfmt.transport.kernel.maths import OPTIONS
from mcfmt.transport.kernel.thread import PHOTON
from mcfmt.transport.kernel.voxels import NOWHERE, find_entry

# The window's edges, over the weight at its centre. From 1.5 up, a split makes two or more.
LOWER_EDGE, UPPER_EDGE = 0.4, 2.0
# Windows stop falling here, at 6 × 10⁻⁶. Each further unit would cost as much as the first.
DEEPEST = 12.0
# Sideways, τ grows more slowly by this share, which keeps the effort near the emitter's axis.
LEAN = 0.4

_FEWEST_CELLS, _MOST_CELLS = 40_000, 400_000
_RAYS = 1024
_STEPS = np.array([s for s in itertools.product((-1, 0, 1), repeat=3) if any(s)])
_LEVELS_A_UNIT = records.LEVELS_AN_OCTAVE / math.log(2)


@dataclass(frozen=True, eq=False)
class AttenuationMap:
    """How fast light fades, on cells of `factor`³ voxels, with one more cell on every side."""

    shape: tuple[int, int, int]  # in voxels
    factor: int
    rates: Floats  # κ times the cell's side
    wanted: NDArray[np.bool_] | None  # where light is tallied, unless that is everywhere

    @classmethod
    def of(cls, volume: Volume, bins: tuple[NDArray[np.int64], ...]) -> "AttenuationMap":
        """Along each axis, `bins` is −1 where nothing is tallied."""
        size, rates = volume.grid.size, np.zeros(LARGEST_LABEL + 1, np.float32)
        factor = max(min(_factor(size, _FEWEST_CELLS), 3), _factor(size, _MOST_CELLS))
        # Diffusion's rate where scattering dominates, and Beer's where there is none.
        for label, medium in volume.media.items():
            rates[label] = math.sqrt(medium.mua * (medium.mua + 3 * medium.musp))
        totals = np.zeros((*(-(-np.array(volume.grid.shape) // factor) + 2), 3), np.float32)
        _sum_cells(volume.labels, rates, *bins, factor, totals)
        sums, counts, tallied = np.moveaxis(totals, 3, 0).copy()
        # No light crosses the outside, but windows next to it must carry on smoothly.
        mean = np.full_like(sums, sums.sum() / counts.sum())
        np.divide(sums, counts, mean, where=counts > 0)
        wanted = None if (tallied == counts).all() else tallied > 0
        return cls(volume.grid.shape, factor, mean * np.float32(factor * volume.grid.voxel), wanted)

    def with_windows(
        self, world: records.World, centres: Floats | None, *, roulette: bool
    ) -> records.World:
        """`centres` are those of the world's boxes, if it has any."""
        _entries(world, np.zeros(1, PHOTON), cells := np.zeros(_RAYS, np.int64))
        voxels = np.unravel_index(cells[cells > 0], np.add(self.shape, 2))
        entries = tuple((index - 1) // self.factor + 1 for index in voxels)
        depth = np.full(self.rates.shape, np.inf, np.float32)
        depth[entries] = 0
        emitter = world.apertures[0]
        lean = 0 if emitter["isotropic"] else LEAN
        self._spread(depth, lambda length: length - lean * (length - _STEPS @ emitter["axis"]))
        depth = np.minimum(depth, DEEPEST)
        if self.wanted is not None:
            # Elsewhere a photon is worth what it may still bring to the tallied voxels.
            worth = np.where(self.wanted, -depth, np.float32(np.inf))
            self._spread(worth, lambda length: length)
            depth = np.minimum(depth, worth[entries].max(initial=0) - worth)
        coarse = np.maximum(depth, 0) * np.float32(_LEVELS_A_UNIT)
        if centres is None:
            _refine(coarse, self.factor, levels := np.zeros(np.add(self.shape, 2), np.uint8))
        else:
            _sample(coarse, self.factor, centres, levels := np.zeros(len(centres), np.uint8))
        return world._replace(
            levels=levels.ravel(),
            roulette_below=np.float32(LOWER_EDGE) if roulette else world.roulette_below,
            survivor=np.float32(1),
            split_above=np.float32(UPPER_EDGE),
        )

    def _spread(self, values: Floats, cost: Callable[[Floats], Floats]) -> None:
        costs = np.maximum(cost(np.linalg.norm(_STEPS, axis=1)), 0).astype(np.float32)
        _relax(values, self.rates, _STEPS @ values.strides // values.itemsize, costs)
        values[...] = np.pad(values[1:-1, 1:-1, 1:-1], 1, "edge")


def prepare(world: records.World) -> None:
    """Compile, so that timings hold the work alone."""
    cells = np.zeros((3, 3, 3), np.float32)
    _entries(world, np.zeros(1, PHOTON), np.zeros(0, np.int64))
    _relax(cells, cells, np.zeros(0, np.int64), np.zeros(0, np.float32))
    _refine(cells, 1, cells.astype(np.uint8))
    _sample(cells, 1, cells[0, :0], np.zeros(0, np.uint8))


def _factor(voxels: int, cells: int) -> int:
    return math.ceil((voxels / cells) ** (1 / 3))


@cached
@numba.njit(nogil=True)
def _sum_cells(
    labels: Any, rates: Floats, x: Any, y: Any, z: Any, factor: int, totals: Floats
) -> None:
    """For each cell: the sum of the rates, and the counts of tissue and of tallied tissue."""
    cells = np.arange(max(labels.shape)) // factor + 1
    for i in range(labels.shape[0]):
        for j in range(labels.shape[1]):
            line = totals[cells[i], cells[j]]
            for k in range(labels.shape[2]):
                if labels[i, j, k]:
                    line[cells[k], 0] += rates[labels[i, j, k]]
                    line[cells[k], 1] += 1
                    line[cells[k], 2] += (x[i] | y[j] | z[k]) >= 0


@cached
@numba.njit(nogil=True)
def _relax(values: Floats, attenuation: Floats, hops: NDArray[np.int64], costs: Floats) -> None:
    """Lower each cell to a neighbour's value plus the step from there, in alternating sweeps.

    The first half of `hops` lead back in memory, and the second forward.
    """
    nx, ny, nz = values.shape
    flat, rates, half = values.ravel(), attenuation.ravel(), len(hops) // 2
    for sweep in range(6):
        way, first = (1, half) if sweep % 2 == 0 else (-1, 0)
        for i in range(1, nx - 1):
            for j in range(1, ny - 1):
                for k in range(1, nz - 1):
                    cell = (i * ny + j) * nz + k
                    cell = np.uint64(cell if way > 0 else len(flat) - 1 - cell)
                    least = flat[cell]
                    for step in range(first, first + half):
                        before = np.uint64(np.int64(cell) - hops[step])
                        rate = np.float32(0.5) * (rates[cell] + rates[before])
                        least = min(least, flat[before] + rate * costs[step])
                    flat[cell] = least


@cached
@numba.njit(nogil=True)
def _refine(coarse: Floats, factor: int, levels: NDArray[np.uint8]) -> None:
    """Interpolate linearly from the cells' centres to the voxels'. Both arrays have a rim."""
    places = (np.arange(max(levels.shape)) - 0.5) / factor + 0.5
    lower, share = places.astype(np.uint64), (places % 1).astype(np.float32)
    line = np.empty(coarse.shape[2], np.float32)
    for i in range(1, levels.shape[0] - 1):
        near, far = coarse[lower[i]], coarse[lower[i] + np.uint64(1)]
        for j in range(1, levels.shape[1] - 1):
            a, b = lower[j], lower[j] + np.uint64(1)
            for k in range(len(line)):
                low = near[a, k] + share[i] * (far[a, k] - near[a, k])
                high = near[b, k] + share[i] * (far[b, k] - near[b, k])
                line[k] = low + share[j] * (high - low)
            for k in range(1, levels.shape[2] - 1):
                low, high = line[lower[k]], line[lower[k] + np.uint64(1)]
                levels[i, j, k] = low + share[k] * (high - low) + np.float32(0.5)


@cached
@numba.njit(nogil=True)
def _sample(coarse: Floats, factor: int, points: Floats, levels: NDArray[np.uint8]) -> None:
    """As `_refine`, at points that are given in voxels."""
    for row, point in enumerate(points):
        x, y, z = point[0] / factor + 0.5, point[1] / factor + 0.5, point[2] / factor + 0.5
        level = 0.5
        for i in range(int(x), int(x) + 2):
            for j in range(int(y), int(y) + 2):
                for k in range(int(z), int(z) + 2):
                    share = (1 - abs(x - i)) * (1 - abs(y - j)) * (1 - abs(z - k))
                    level += share * coarse[i, j, k]
        levels[row] = level


def _compile(digest: str) -> Callable[..., None]:
    @cached
    @numba.njit(nogil=True, **OPTIONS)
    def entries(world: records.World, photons: Any, cells: NDArray[np.int64]) -> None:
        digest  # noqa: B018 (a closure's contents are part of Numba's cache key)
        photon, emitter = photons[0], world.apertures[0]
        for ray in range(len(cells)):
            rng.seed(photon, np.uint64(0), np.uint64(ray))
            point, direction = emit(photon, world)
            cell, _, axis = find_entry(world, point, direction, emitter.embedded != 0)
            cells[ray] = 0 if axis == NOWHERE else cell

    return entries


_entries = _compile(source_digest())
