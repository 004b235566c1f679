"""Finish a body that was found from its skin."""

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import point
from mcfmt.scene.volume import Labels
from mcfmt.scene.voxelise import hollows

_CRUMB = 0.05  # of the largest piece


def solid(labels: Labels, grid: Grid) -> tuple[Labels, Grid]:
    """Drop loose crumbs, give hollows the label 1, and crop the grid to what is left."""
    from scipy import ndimage

    numbers, count = ndimage.label(labels)
    if not count:
        raise InputError(f"voxels of {grid.voxel:g} mm miss the body; give a smaller voxel")
    sizes = np.bincount(numbers[labels > 0])
    kept = (sizes > _CRUMB * sizes.max())[numbers]
    (box,) = ndimage.find_objects(kept.view(np.uint8))
    labels = (labels * kept)[box].astype(np.uint8)
    found = hollows.find(labels, grid.voxel, np.zeros(labels.shape, bool))
    labels[*np.vstack([found.specks, found.cavities]).T] = 1
    low = np.add(grid.origin, [side.start * grid.voxel for side in box]).round(9)
    return labels, Grid(labels.shape, grid.voxel, point("low", low))
