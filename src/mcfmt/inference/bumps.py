"""A smooth random field, as a sum of Gaussian bumps on a lattice."""

from collections.abc import Iterator

import numpy as np

from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats


def bumps(grid: Grid, inside: Mask, spacing: float, least: float = 0.3) -> Iterator[Floats]:
    """Those that exceed `least` somewhere `inside`. With standard normal weights, they sum to a
    field of unit variance whose correlation falls to 0.6 over `spacing`."""
    profiles = []
    for axis in map(np.ravel, grid.centres()):
        count = int(np.ptp(axis) / spacing) + 2
        nodes = axis.mean() + spacing * (np.arange(count) - (count - 1) / 2)
        bells = np.exp(-(((axis - nodes[:, None]) / spacing) ** 2))
        profiles.append(bells * (bells > 0.01) / np.linalg.norm(bells, axis=0))
    for i, j, k in np.ndindex(*map(len, profiles)):
        bump = profiles[0][i][:, None, None] * profiles[1][j][:, None] * profiles[2][k]
        if np.any(inside & (bump > least)):
            yield bump
