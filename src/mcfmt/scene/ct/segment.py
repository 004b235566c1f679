"""Tell a CT's body, bone and lung from the air, the bed and loose parts."""

import numpy as np
from scipy import ndimage

from mcfmt.scene.ct.morphology import dilated, eroded, opened, pieces
from mcfmt.scene.grid import Grid
from mcfmt.scene.volume import Labels
from mcfmt.scene.voxelise import hollows
from mcfmt.scene.voxelise.resample import Image


def segment(image: Image, voxel: float) -> tuple[Labels, Grid]:
    """Return the labels 1 for body, 2 for bone and 3 for lung."""
    grid = image.covering(voxel)
    smooth = ndimage.gaussian_filter(image.values.astype(np.float32), 0.3 * voxel / image.spacing)
    to_index = np.linalg.inv(image.affine) @ grid.affine()
    values = ndimage.affine_transform(
        smooth, to_index, output_shape=grid.shape, order=1, mode="nearest"
    )
    solid = values > -500
    solid |= hollows._ringed(np.pad(~solid, 1, constant_values=True))[1:-1, 1:-1, 1:-1]
    numbers, sizes = pieces(eroded(solid, 1.25 / voxel))
    body = solid & dilated(numbers == sizes.argmax(), 1.25 / voxel + 1)
    labels = body.astype(np.uint8)
    labels[body & (values > 300)] = 2
    labels[opened(eroded(body, 1) & (values < -250), 1)] = 3
    return labels, grid
