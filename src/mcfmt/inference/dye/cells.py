"""A region as a few hundred cells, each a part of one bin or of several."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from mcfmt.errors import InputError
from mcfmt.inference.dye.lump import Lump
from mcfmt.inference.priors import TEXTURE_LENGTH
from mcfmt.operators.model import ForwardModel
from mcfmt.scene.grid import Grid
from mcfmt.scene.region import integrate
from mcfmt.scene.shapes import Mask, Shape
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume

Indices = NDArray[np.intp]


def mask_of(region: Shape | ArrayLike, volume: Volume, grid: Grid) -> Mask:
    """A region's voxels of tissue. Some must lie in `grid`, where dye is sought."""
    contains = getattr(region, "contains", None)
    mask = contains(*volume.grid.centres()) if contains else np.asarray(region)
    if mask.dtype != bool or mask.shape != volume.grid.shape:
        raise InputError(f"give a shape, or a boolean array of the shape {volume.grid.shape}")
    if not (mask := mask & (volume.labels > 0)).any():
        raise InputError("holds no voxel of the body; move or enlarge it, with lengths in mm")
    if not integrate(mask, volume.grid, grid).any():
        raise InputError("lies outside the box in which dye is sought; enlarge that")
    return mask


def clustered(points: Floats, side: float, most: int) -> tuple[Indices, float]:
    """Each point's cube, and their side: the least multiple of `side` that needs only `most`."""
    size = side
    while True:
        cubes = np.floor((points - points.min(axis=0)) / size + 1e-6)
        occupied, which = np.unique(cubes, axis=0, return_inverse=True)
        if len(occupied) <= most:
            return which.ravel(), size
        size += side


@dataclass(frozen=True, eq=False)
class Cells:
    """`mask` and `body` lie on `fine`, the body's voxels; the bins are those of `grid`."""

    mask: Mask
    body: Mask
    fine: Grid
    grid: Grid
    most: int

    def _per_bin(self, values: NDArray) -> Floats:
        return integrate(values, self.fine, self.grid).ravel()

    @cached_property
    def in_bins(self) -> Floats:
        """The region's mm³ in each bin."""
        return self._per_bin(self.mask)

    @cached_property
    def _bins(self) -> Indices:
        return np.flatnonzero(self.in_bins)

    @cached_property
    def _clusters(self) -> tuple[Indices, float]:
        index = np.transpose(np.unravel_index(self._bins, self.grid.shape))
        return clustered(index * self.grid.voxel, self.grid.voxel, self.most)

    def _per_cell(self, per_bin: Floats) -> Floats:
        return np.bincount(self._clusters[0], per_bin[self._bins]).astype(float)

    @cached_property
    def volumes(self) -> Floats:
        return self._per_cell(self.in_bins)

    @cached_property
    def centres(self) -> Floats:
        sums = [self._per_cell(self._per_bin(self.mask * axis)) for axis in self.fine.centres()]
        return np.transpose(sums) / self.volumes[:, None]

    @cached_property
    def lump(self) -> Lump:
        depths = self._per_cell(self._per_bin(self._depths * self.mask)) / self.volumes
        return Lump.over(self.centres, self.volumes, depths, self._clusters[1])

    @property
    def _depths(self) -> Floats:
        """Each voxel's distance from the rest of the body. The skin is no border."""
        rest = self.body & ~self.mask
        return ndimage.distance_transform_edt(~rest, self.fine.voxel) * rest.any()

    @cached_property
    def field(self) -> Floats:
        """[cell, cell]: it turns standard normals into a rough field of unit variance."""
        distances = np.linalg.norm(self.centres[:, None] - self.centres, axis=2)
        return np.linalg.cholesky(np.exp(-distances / TEXTURE_LENGTH))

    def within(self, other: "Cells") -> Floats:
        """The share of each cell that lies in another region too."""
        if other is self:
            return np.ones(len(self.volumes))
        if not (both := self.mask & other.mask).any():
            return np.zeros(len(self.volumes))
        return self.share_of(both)

    def share_of(self, voxels: Mask) -> Floats:
        """The share of each cell that these voxels fill."""
        return self._per_cell(self._per_bin(self.mask & voxels)) / self.volumes

    def image(self, amounts: Floats, tissue: Floats) -> Floats:
        """The flat yield, as a mean over each bin's `tissue`, of these amounts in the cells."""
        image, bins = np.zeros(self.grid.size), self._bins
        spread = (amounts / self.volumes)[self._clusters[0]]
        image[bins] = spread * self.in_bins[bins] / tissue.ravel()[bins]
        return image

    def columns(self, model: ForwardModel) -> Floats:
        """[row, cell]: the data from a unit amount in each cell."""
        units = np.eye(len(self.volumes))
        return model._of_each(self.image(unit, model.tissue) for unit in units)
