"""Bring an image with any spacing and orientation onto cubic voxels along the world's axes."""

import itertools
import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats, point
from mcfmt.scene.volume import check_size

logger = logging.getLogger(__name__)

# In voxels. Headers hold float32, and a centre that lies on an old face must fall to the same side
# of it in the world however the file's axes run.
_SLACK = 1e-3
_TERRACED = 1.5


@dataclass(frozen=True, eq=False)
class Image:
    """`affine` (4 × 4) takes an index of `values` to that voxel's centre in mm."""

    values: NDArray[Any]
    affine: Floats

    @property
    def spacing(self) -> Floats:
        lengths = np.linalg.norm(self.affine[:3, :3], axis=0)
        return np.array([float(f"{length:.6g}") for length in lengths])

    @property
    def extent(self) -> Floats:
        """The length in mm, along each of its own axes, of what is not zero."""
        filled = (np.flatnonzero(self.values.any(axis=rest)) for rest in ((1, 2), (0, 2), (0, 1)))
        return self.spacing * [np.ptp(index) + 1 if index.size else 0 for index in filled]

    @property
    def bounds(self) -> Floats:
        """The low and the high corner of the box that holds it, in mm."""
        corners = np.array(list(itertools.product(*((-0.5, n - 0.5) for n in self.values.shape))))
        world = corners @ self.affine[:3, :3].T + self.affine[:3, 3]
        return np.array([world.min(axis=0), world.max(axis=0)])

    def covering(self, voxel: float | None = None) -> Grid:
        """By default with the image's finest spacing."""
        voxel = voxel or float(self.spacing.min())
        low, high = self.bounds
        low, high = low.round(4) + 0.0, high - 50 * _SLACK * voxel
        grid = Grid.covering(point("low", low), point("high", high), voxel)
        check_size(grid)
        return grid

    def sampled(self, grid: Grid, beyond: float = 0) -> NDArray[Any]:
        """The nearest value at each of the grid's centres, or the value for `beyond` the image."""
        from scipy.ndimage import affine_transform

        to_world = grid.affine()
        to_world[:3, 3] += _SLACK * grid.voxel
        to_index = np.linalg.inv(self.affine) @ to_world
        options = {"output_shape": grid.shape, "order": 0, "mode": "grid-constant"}
        return affine_transform(self.values, to_index, cval=beyond, **options)

    def tell_if_resampled(self, grid: Grid, subject: object) -> None:
        oblique = np.count_nonzero(np.abs(self.affine[:3, :3]) > 1e-4 * grid.voxel) > 3
        if oblique or not np.allclose(self.spacing, grid.voxel, rtol=1e-5):
            logger.info(
                "%s: its %svoxels of %s mm were resampled to cubes of %g mm, by nearest neighbour",
                subject,
                "oblique " if oblique else "",
                " × ".join(f"{length:g}" for length in self.spacing),
                grid.voxel,
            )

    def tell_if_terraced(self, grid: Grid, subject: object) -> None:
        """Steps of two voxels or more along two axes look like a box's edges."""
        if (middle := float(np.median(self.spacing))) > _TERRACED * grid.voxel:
            logger.warning(
                "%s: on voxels of %g mm its steps count as edges, and are not smoothed; "
                "for a curved body, set anatomy.voxel to %g or more",
                subject,
                grid.voxel,
                middle,
            )
