"""Regular grids of cubic voxels."""

import math
from dataclasses import dataclass

import numpy as np

from mcfmt.errors import InputError, number, whole_number
from mcfmt.scene.vectors import Floats, Vector, point

# In voxels. 0.3 / 0.1 is 2.9999999999999996, and must count as 3.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Grid:
    """`shape` voxels of side `voxel` mm, indexed [x, y, z]; `origin` is the corner of voxel 0."""

    shape: tuple[int, int, int]
    voxel: float
    origin: Vector = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        if len(self.shape) != 3:
            raise InputError(f"shape is {self.shape}; give three sizes, [x, y, z]")
        shape = tuple(whole_number("shape", size, least=1) for size in self.shape)
        object.__setattr__(self, "shape", shape)
        object.__setattr__(self, "voxel", number("voxel", self.voxel, above=0))
        object.__setattr__(self, "origin", point("origin", self.origin))

    @classmethod
    def covering(cls, low: Vector, high: Vector, voxel: float) -> "Grid":
        """The smallest grid that starts at `low` and reaches `high`."""
        voxel = number("voxel", voxel, above=0)
        nx, ny, nz = (math.ceil((b - a) / voxel - ROUNDING) for a, b in zip(low, high, strict=True))
        return cls((nx, ny, nz), voxel, low)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def affine(self) -> Floats:
        """From an index to that voxel's centre, as a 4 × 4 matrix."""
        matrix = np.diag([self.voxel] * 3 + [1.0])
        matrix[:3, 3] = np.add(self.origin, self.voxel / 2)
        return matrix

    def edges(self, axis: int) -> Floats:
        return self.origin[axis] + self.voxel * np.arange(self.shape[axis] + 1)

    def centres(self) -> tuple[Floats, Floats, Floats]:
        """The x, y and z of the voxel centres, shaped to broadcast over the grid."""
        x, y, z = (self.edges(axis)[:-1] + self.voxel / 2 for axis in range(3))
        return x[:, None, None], y[None, :, None], z[None, None, :]

    def coordinates(self, position: Vector | Floats) -> Floats:
        """A world position in voxels from the origin, exactly whole where it lies on a face."""
        exact = (np.asarray(position) - self.origin) / self.voxel
        whole = np.round(exact)
        return np.where(np.abs(exact - whole) < ROUNDING, whole, exact) + 0.0
