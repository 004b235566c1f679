"""Morphology of masks on cubic voxels. Radii are in voxels, and nothing ends at a mask's faces."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from mcfmt.scene.shapes import Mask


def dilated(mask: Mask, radius: float) -> Mask:
    """Return what lies within `radius` of the mask, which is under 11.

    The squared distance is found axis by axis, in bytes: for a ball this is many times as fast as
    `binary_dilation` or a whole distance map.
    """
    squared = np.where(mask, np.uint8(0), np.uint8(127))
    for axis in range(3):
        before, after = np.moveaxis(squared.copy(), axis, 0), np.moveaxis(squared, axis, 0)
        for step in range(1, int(radius) + 1):
            np.minimum(after[step:], before[:-step] + step**2, out=after[step:])
            np.minimum(after[:-step], before[step:] + step**2, out=after[:-step])
    return squared <= radius**2


def eroded(mask: Mask, radius: float) -> Mask:
    return ~dilated(~mask, radius)


def opened(mask: Mask, radius: float) -> Mask:
    return dilated(eroded(mask, radius), radius)


def closed(mask: Mask, radius: float) -> Mask:
    """What lies beyond the faces counts as empty here, so that no gap to a face is filled."""
    rim = int(radius) + 1
    return eroded(dilated(np.pad(mask, rim), radius), radius)[rim:-rim, rim:-rim, rim:-rim]


def pieces(mask: Mask) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """Return each voxel's connected piece, and each piece's size. Piece 0, the rest, has none."""
    numbers, count = ndimage.label(mask)
    return numbers, np.bincount(numbers[mask], minlength=count + 1)


def bounds(mask: Mask, margin: ArrayLike = 0) -> tuple[slice, ...]:
    """Return the box around a mask that is not empty."""
    (box,) = ndimage.find_objects(mask.view(np.uint8))
    sides = zip(box, np.broadcast_to(margin, 3), strict=True)
    return tuple(slice(max(side.start - more, 0), side.stop + more) for side, more in sides)
