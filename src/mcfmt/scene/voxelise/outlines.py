"""A flat outline with a thickness, as of an animal between two plates."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats, Vector, point
from mcfmt.scene.voxelise.sizes import grid_around, suited_voxel


@dataclass(frozen=True, eq=False)
class Polygon:
    """`corners` are [corner, 2], in mm to the right and down."""

    corners: Floats

    @property
    def area(self) -> float:
        (u, v), (next_u, next_v) = self.corners.T, np.roll(self.corners, -1, axis=0).T
        return float(abs(np.sum(u * next_v - next_u * v))) / 2

    def contains(self, u: Floats, v: Floats) -> Mask:
        inside = np.zeros(np.broadcast_shapes(u.shape, v.shape), bool)
        for (a, b), (c, d) in zip(self.corners, np.roll(self.corners, -1, axis=0), strict=True):
            if b != d:
                inside ^= ((b > v) != (d > v)) & (u < a + (v - b) * (c - a) / (d - b))
        return inside


@dataclass(frozen=True, eq=False)
class Picture:
    """`mask` is [row, column], with its middle at zero and pixels of side `pixel` mm."""

    mask: Mask
    pixel: float

    @classmethod
    def of(cls, values: NDArray[Any], pixel: float) -> "Picture":
        """Take what is bright, with its holes. Its edge may be soft."""
        from scipy.ndimage import binary_fill_holes

        if not values.max() > 0:
            raise InputError("is black throughout; paint the body white")
        share = values / values.max()
        mask = share > 0.5
        if np.sum((share > 0.1) & (share < 0.9)) > 0.2 * mask.sum():
            raise InputError("is no mask, since much of it is grey; paint the body white on black")
        if mask[np.ix_([0, -1], [0, -1])].all() and not mask.all():
            raise InputError("is white around the body; paint the body white on black")
        return cls(binary_fill_holes(mask), pixel)

    @property
    def corners(self) -> Floats:
        index = np.argwhere(self.mask)
        ends = np.array([index.min(axis=0), index.max(axis=0) + 1])
        return (ends - np.divide(self.mask.shape, 2))[:, ::-1] * self.pixel

    @property
    def area(self) -> float:
        return float(self.mask.sum()) * self.pixel**2

    def contains(self, u: Floats, v: Floats) -> Mask:
        from scipy.ndimage import map_coordinates

        rows, columns = self.mask.shape
        places = np.broadcast_arrays(
            v / self.pixel + (rows - 1) / 2, u / self.pixel + (columns - 1) / 2
        )
        share = map_coordinates(self.mask, places, np.float32, order=1, mode="grid-constant")
        return share > 0.5


def extruded(
    outline: Polygon | Picture, thickness: float, centre: Vector, axes: Floats, voxel: float | None
) -> tuple[Mask, Grid]:
    """`axes` has the rows right, down and onward. The outline lies in the plane through `centre`.

    The voxels' faces start at that plane, and by default the thickness is a whole number of them.
    """
    voxel = voxel or thickness / math.ceil(
        thickness / suited_voxel(outline.area * thickness) - 1e-6
    )
    spans = (
        *zip(outline.corners.min(axis=0), outline.corners.max(axis=0), strict=True),
        (0, thickness),
    )
    grid = grid_around(np.array(list(itertools.product(*spans))) @ axes, voxel)
    u, v, depth = (
        sum((a * x for a, x in zip(axis, grid.centres(), strict=True) if a), np.zeros((1, 1, 1)))
        for axis in axes
    )
    inside = outline.contains(u, v) & (depth > 0) & (depth < thickness)
    return inside, Grid(grid.shape, voxel, point("centre", np.add(grid.origin, centre)))
