"""Bring a mask from any grid onto a body's voxels."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats, point
from mcfmt.scene.voxelise.resample import Image

_MOST_SAMPLES = 4  # along a voxel's side
_THIN = 0.75  # a part is thin if it fills no voxel nearby by this much
_SLACK = 1e-3  # headers hold float32


@dataclass(frozen=True, eq=False)
class VoxelMask:
    """Some of a body's voxels. `grid` is a box around them, so that a cohort's take little room."""

    values: Mask
    grid: Grid

    def on(self, grid: Grid) -> Mask:
        return Image(self.values, self.grid.affine()).sampled(grid)

    def mask(self, anatomy: Anatomy) -> Mask:
        return self.on(anatomy.grid)


def cropped(mask: Image) -> Image:
    """To the box around what is not zero."""
    filled = [np.flatnonzero(mask.values.any(axis=rest)) for rest in ((1, 2), (0, 2), (0, 1))]
    shift = np.eye(4)
    shift[:3, 3] = [index[0] for index in filled]
    box = tuple(slice(index[0], index[-1] + 1) for index in filled)
    return Image(mask.values[box], mask.affine @ shift)


def volume_of(mask: Image) -> float:
    """In mm³."""
    return float(np.count_nonzero(mask.values) * abs(np.linalg.det(mask.affine[:3, :3])))


def resampled(mask: Image, grid: Grid) -> VoxelMask | None:
    """The voxels of `grid` whose centres lie in a mask, or None if it lies beyond them all.

    A speck or a rim may hold no centre. It keeps the voxels that it fills most.
    """
    from scipy.ndimage import maximum_filter

    mask = cropped(mask)
    low, high = grid.coordinates(mask.bounds)
    first, last = np.maximum(np.floor(low), 0), np.minimum(np.ceil(high), grid.shape)
    if np.any(first >= last):
        return None
    nx, ny, nz = (last - first).astype(int)
    box = Grid((nx, ny, nz), grid.voxel, point("corner", grid.origin + first * grid.voxel))
    shares = _shares(mask, box)
    fullest = maximum_filter(shares, 3)
    values = mask.sampled(box) | ((fullest < _THIN) & (shares > fullest / 2))
    if not values.any():  # it fell between the samples
        centre = mask.affine[:3] @ [*np.argwhere(mask.values)[0], 1]
        index = np.floor(box.coordinates(centre)).astype(int)
        if np.any((index < 0) | (index >= box.shape)):
            return None
        values[tuple(index)] = True
    return VoxelMask(values, box)


def _shares(mask: Image, grid: Grid) -> Floats:
    """The share of each voxel that the mask fills."""
    binned = _binned(mask, np.ceil(grid.voxel / _MOST_SAMPLES / mask.spacing - _SLACK).astype(int))
    count = math.ceil(grid.voxel / binned.spacing.min() - _SLACK)
    steps = grid.voxel * ((np.arange(count) + 0.5) / count - 0.5)
    shares = np.zeros(grid.shape)
    for offset in itertools.product(steps, repeat=3):
        moved = Grid(grid.shape, grid.voxel, point("corner", np.add(grid.origin, offset)))
        shares += binned.sampled(moved) / count**3
    return shares


def _binned(mask: Image, factors: np.ndarray) -> Image:
    """The means over blocks of voxels."""
    factors = np.maximum(factors, 1)
    padded = np.pad(mask.values, [(0, rest) for rest in -np.array(mask.values.shape) % factors])
    blocks = padded.reshape(np.column_stack([padded.shape // factors, factors]).ravel())
    to_fine = np.diag([*factors, 1.0])
    to_fine[:3, 3] = (factors - 1) / 2
    return Image(blocks.mean(axis=(1, 3, 5), dtype=np.float32), mask.affine @ to_fine)
