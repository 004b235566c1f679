"""What a camera's pixels see of the body, binned into square detectors."""

import math
from dataclasses import dataclass

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.optodes import Detector, check_count
from mcfmt.scene.rays import first_tissue
from mcfmt.scene.vectors import Floats, Vector, point, unit_vector
from mcfmt.scene.volume import Volume

# In a bin: its centre, and then its corners, just inside so that one on the body's edge counts.
_PROBES = np.array([(0.5, 0.5), (1e-3, 1e-3), (1e-3, 0.999), (0.999, 1e-3), (0.999, 0.999)])


@dataclass(frozen=True)
class View:
    """A camera in one pose, looking along `right` × `down`: the ways in which its columns and rows
    count up. `centre` appears in the middle of the frame, where a pixel's side is `pixel` mm."""

    centre: Vector
    right: Vector
    down: Vector
    pixel: float
    binning: int
    na: float

    def __post_init__(self) -> None:
        for name in ("right", "down"):
            object.__setattr__(self, name, unit_vector(name, getattr(self, name)))
        if not math.isclose(np.dot(self.right, self.down), 0, abs_tol=0.01):
            raise InputError("right and down are not perpendicular; correct one")

    def rays(self, grid: Grid, frame: tuple[int, ...], places: Floats) -> tuple[Floats, Floats]:
        """Where the lines of sight start, and their directions. The view is orthographic.

        `places[..., 2]` are rows and columns, in bins from the corner of a `frame` of pixels.
        """
        right, down = np.array(self.right), np.array(self.down)
        axis = np.cross(right, down)
        # Rays start in front of the whole volume, wherever along the view `centre` lies.
        clear = np.linalg.norm(np.subtract(self.centre, grid.origin)) + sum(grid.shape) * grid.voxel
        corner = self.centre - clear * axis - self.pixel / 2 * (frame @ np.array([down, right]))
        across = places[..., :1] * down + places[..., 1:] * right
        starts = corner + self.pixel * self.binning * across
        return starts, np.broadcast_to(axis, starts.shape)

    def detectors(
        self, volume: Volume, frame: tuple[int, ...], prefix: str
    ) -> dict[tuple[int, int], Detector]:
        """By (row, column), for the bins whose centre and four corners all see the body."""
        rows, columns = (size // self.binning for size in frame)
        check_count(rows * columns)
        places = np.moveaxis(np.indices((rows, columns)), 0, -1)[:, :, None] + _PROBES
        starts, ways = self.rays(volume.grid, frame, places)
        found, side = {}, self.pixel * self.binning
        for row, column in np.ndindex(rows, columns):
            start, way = starts[row, column], ways[row, column]
            distances = (first_tissue(volume, *ray) for ray in zip(start, way, strict=True))
            if math.isfinite(to_centre := next(distances)) and all(map(math.isfinite, distances)):
                hit = point("hit", start[0] + to_centre * way[0])
                name = f"{prefix}r{row + 1}c{column + 1}"
                found[row, column] = Detector(hit, way[0], side=side, na=self.na, name=name)
        if not found:
            raise InputError("no bin lies wholly on the body; check centre, right, down and pixel")
        return found

    def binned(self, frame: Floats) -> Floats:
        k = self.binning
        rows, columns = (size // k for size in frame.shape)
        return frame[: rows * k, : columns * k].reshape(rows, k, columns, k).sum(axis=(1, 3))
