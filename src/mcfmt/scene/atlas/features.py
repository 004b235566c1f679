"""What a body and the atlas are compared by: the skin's place, and how dense bone and lung are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Labels

Singles = NDArray[np.float32]

LANDMARKS = ("bone", "lung")
# In mm. Limbs, ears and tail lie anyhow, so what is thinner than twice `_LIMB` is left out.
_VOXEL, _MARGIN, _LIMB = 0.6, 5.0, 2.5
# A face is flat if this many mm² lie within a voxel of one plane, and face the same way.
_FLAT, _PARALLEL = 40.0, 0.96


@dataclass(frozen=True, eq=False)
class Field:
    """Values on a grid, with channels along the last axis. Beyond it they stay as at its edge."""

    values: Singles
    grid: Grid

    def _cells(self, points: Floats) -> Singles:
        origin, shape = np.array([self.grid.origin, self.grid.shape], np.float32)
        cells = (points.astype(np.float32) - origin) / self.grid.voxel - 0.5
        return np.asarray(cells.clip(0, shape - 1.001))

    def _rows(self, cells: NDArray[Any]) -> NDArray[np.int32]:
        whole, (_, ny, nz) = cells.astype(np.int32), self.grid.shape
        return (whole[..., 0] * ny + whole[..., 1]) * nz + whole[..., 2]

    def nearest(self, points: Floats) -> Singles:
        table = self.values.reshape(self.grid.size, -1)
        return table.take(self._rows(self._cells(points) + 0.5), axis=0)

    def at(self, points: Floats) -> tuple[Singles, Singles]:
        """Trilinear values, and their gradients along a new last axis."""
        cells, (_, ny, nz) = self._cells(points), self.grid.shape
        corners = np.tensordot([ny * nz, nz, 1], np.indices((2, 2, 2)), 1)
        rows = np.add.outer(corners, self._rows(cells))
        values = self.values.reshape(self.grid.size, -1).take(rows, axis=0)
        slopes: list[Singles] = []
        for share in np.moveaxis(cells - np.floor(cells), -1, 0)[..., None]:
            slopes = [low + share * (high - low) for low, high in slopes]
            slopes.append(values[1] - values[0])
            values = values[0] + share * slopes[-1]
        return values, np.stack(slopes, axis=-1) / self.grid.voxel


@dataclass(frozen=True, eq=False)
class Samples:
    """Points on the skin, each for `area` mm², and within the body, each for `volume` mm³."""

    skin: Floats
    normals: Floats
    flat: Mask
    area: float
    inner: Floats
    densities: Singles
    volume: float


def _thinned(points: Floats, spacing: float) -> NDArray[np.intp]:
    """Of each cube of this side, the point that is nearest to its centre."""
    cells = points / spacing
    order = np.argsort(np.linalg.norm(cells % 1 - 0.5, axis=1), kind="stable")
    keys = np.floor(cells[order] - np.floor(cells.min(axis=0))) @ [1e6, 1e3, 1]
    return order[np.unique(keys, return_index=True)[1]]


class Features:
    """A body on voxels of about 0.6 mm, with air all round."""

    def __init__(self, labels: Labels, grid: Grid, names: Sequence[str]) -> None:
        (box,) = ndimage.find_objects((labels > 0).view(np.uint8))
        labels, step = labels[box], max(1, round(_VOXEL / grid.voxel))
        voxel = step * grid.voxel
        margin = int(np.ceil(_MARGIN / voxel))

        def shares(mask: Mask) -> Singles:
            blocks = np.pad(mask, [(0, -size % step) for size in mask.shape])
            blocks = blocks.reshape([n for size in blocks.shape for n in (size // step, step)])
            return np.pad(blocks.mean(axis=(1, 3, 5), dtype=np.float32), margin)

        self.body = shares(labels > 0)
        self.landmarks = [
            shares(np.array([False, *(name == landmark for name in names)])[labels])
            for landmark in LANDMARKS
        ]
        self.shown = np.array([landmark in names for landmark in LANDMARKS])
        x, y, z = (
            start + part.start * grid.voxel - margin * voxel
            for start, part in zip(grid.origin, box, strict=True)
        )
        self.grid = Grid(self.body.shape, voxel, (x, y, z))
        self._grain = max(voxel, _VOXEL)
        solid = self.body >= 0.5
        deep = self._distance(solid) > _LIMB
        self.trunk = solid & (self._distance(~deep) <= _LIMB + voxel) if deep.any() else deep
        self._densities: dict[float, Field] = {}

    def _distance(self, mask: Mask) -> Floats:
        return np.asarray(ndimage.distance_transform_edt(mask, self.grid.voxel))

    def _blurred(self, values: NDArray[Any], blur: float) -> Singles:
        sigma = blur / self.grid.voxel
        return np.asarray(ndimage.gaussian_filter(values, sigma, output=np.float32, truncate=3))

    def points(self, mask: Mask) -> Floats:
        return (np.argwhere(mask) + 0.5) * self.grid.voxel + self.grid.origin

    @cached_property
    def height(self) -> Field:
        """How far above the skin, in mm."""
        half = np.where(self.trunk, 0.5, -0.5) * self.grid.voxel
        height = self._distance(~self.trunk) - self._distance(self.trunk) + half
        return Field(self._blurred(height, self._grain)[..., None], self.grid)

    def densities(self, blur: float) -> Field:
        """The roots of bone's and lung's shares of the tissue nearby: a rib then counts beside
        the spine, and a cut changes little."""
        if blur not in self._densities:
            tissue = self._blurred(self.body, blur).clip(0.3)
            roots = [np.sqrt(self._blurred(each, blur) / tissue) for each in self.landmarks]
            self._densities[blur] = Field(np.stack(roots, axis=-1), self.grid)
        return self._densities[blur]

    @cached_property
    def _skin(self) -> tuple[Floats, Floats]:
        points = self.points(self.trunk & ~ndimage.binary_erosion(self.trunk))
        heights, slopes = (each[:, 0] for each in self.height.at(points))
        normals = slopes / np.linalg.norm(slopes, axis=1, keepdims=True).clip(1e-6)
        return points - heights[:, None] * normals, normals

    def samples(self, spacing: float, blur: float) -> Samples:
        points, normals = self._skin
        # A voxel of a slanted surface stands for more than its face.
        total = float(np.sum(self.grid.voxel**2 / np.abs(normals).max(axis=1).clip(0.5)))
        kept = _thinned(points, spacing)
        some = slice(None, None, 1 + len(points) // 1500)
        skin, facing = points[kept], normals[kept]
        apart = facing @ points[some].T - np.sum(facing * skin, axis=1, keepdims=True)
        level = (np.abs(apart) < self._grain) & (facing @ normals[some].T > _PARALLEL)
        flat = total * level.mean(axis=1) > _FLAT

        corner = np.add(self.grid.origin, spacing / 2)
        counts = np.multiply(self.grid.shape, self.grid.voxel / spacing).astype(int)
        inner = corner + spacing * np.indices(counts.tolist()).reshape(3, -1).T
        inner = inner[self.height.nearest(inner)[:, 0] < 0]
        densities = self.densities(blur).at(inner)[0]
        return Samples(skin, facing, flat, total / len(kept), inner, densities, spacing**3)
