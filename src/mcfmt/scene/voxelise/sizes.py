"""The voxels and bins that suit light in a body of a given size."""

import math

import numpy as np

from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats, point
from mcfmt.scene.volume import Labels, check_size

_LEAST, _MOST = 1500, 70_000  # mm³ that get 0.5 mm: from a mouse's head to an obese mouse


def suited_voxel(volume: float) -> float:
    """Return 0.5 mm for a mouse of `volume` mm³, doubled or halved for other bodies."""
    doublings = math.log2(volume / min(max(volume, _LEAST), _MOST)) / 3
    return 0.5 * 2.0 ** math.copysign(math.ceil(abs(doublings)), doublings)


def suited_binning(labels: Labels, grid: Grid) -> int:
    """Return the voxels along a bin of twice the suited voxel."""
    volume = max(int(np.count_nonzero(labels)), 1) * grid.voxel**3
    return max(round(2 * suited_voxel(volume) / grid.voxel), 1)


def grid_around(points: Floats, voxel: float) -> Grid:
    """Return the least grid around [point, xyz] whose faces lie at whole multiples of `voxel`."""
    low = np.floor(points.min(axis=0) / voxel + 1e-6) * voxel
    high = np.maximum(points.max(axis=0), low + voxel)
    grid = Grid.covering(point("low", low.round(9) + 0.0), point("high", high), voxel)
    check_size(grid)
    return grid
