"""A mouse of plain shapes, as an atlas and as bodies that are turned, bent and cut from it."""

from functools import cache

import numpy as np
from cts import ellipsoid
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mcfmt import Grid
from mcfmt.scene.atlas.organs import Atlas

NAMES = ("body", "bone", "lung", "heart", "liver", "spleen", "kidney", "brain")
SEEN = NAMES[:3]


def labels_at(x, y, z):
    """With x to its left, y to its tail and z to its back."""
    p = x, y, z
    trunk = ellipsoid(p, (0, 8, 0), (11, 20, 8)) | ellipsoid(p, (0, -8, 1.5), (7.5, 16, 7))
    body = (trunk | ellipsoid(p, (0, -26, 3), (5.5, 9, 5))) & (z > -6)
    spine = (np.hypot(x, z - 5.5 + y**2 / 200) < 1.2) & (abs(y) < 23)
    hips = ellipsoid((abs(x), y, z), (3.5, 20, 2), (1.2, 4, 1.5))
    shapes = {
        "brain": ellipsoid(p, (0, -26, 3.5), (3.3, 4.8, 2.6)),
        "bone": spine | hips | ellipsoid(p, (0, -26, 3.5), (4.2, 5.8, 3.5)),
        "heart": ellipsoid(p, (1.8, -11, -1), (3, 3.5, 3)),
        "lung": ellipsoid(p, (-0.3, -10, 1), (5.5, 4.5, 3.8)),
        "spleen": ellipsoid(p, (7, 5, 1), (1.8, 4, 3)),
        "kidney": ellipsoid((abs(x), y, z), (3.5, 9, 3), (2, 3.5, 2.2)),
        "liver": ellipsoid(p, (-1, -1, 0), (7, 5, 4.8)),
    }
    inside = np.select(list(shapes.values()), [NAMES.index(name) + 1 for name in shapes], 1)
    return (inside * body).astype(np.uint8)


@cache
def atlas():
    grid = Grid.covering((-12, -36, -7), (12, 29, 9), 0.6)
    return Atlas(labels_at(*np.broadcast_arrays(*grid.centres())), grid, NAMES)


def posed(turn=(0, 0, 0), *, part=(-40, 40), scale=(1, 1, 1), curl=0.0, voxel=0.7):
    """Return the true labels and their grid. `turn` is a rotation vector in degrees, `part` the
    stretch of y that is seen, and `curl` the sideways curvature in 1/mm."""
    reach = max(map(abs, part)) + 10
    grid = Grid.covering(3 * (-reach,), 3 * (reach,), voxel)
    points = np.stack(np.broadcast_arrays(*grid.centres()), axis=-1, dtype=np.float32)
    matrix = Rotation.from_rotvec(turn, degrees=True).as_matrix() / scale
    x, y, z = np.moveaxis(points @ matrix.astype(np.float32), -1, 0)
    near = (y > part[0]) & (y < part[1]) & (abs(z) < 10) & (abs(x) < 25)
    x, y, z = x[near], y[near], z[near]
    if curl:
        x, y = np.hypot(x + 1 / curl, y) - 1 / curl, np.arctan2(y, x + 1 / curl) / curl
    labels = np.zeros(grid.shape, np.uint8)
    labels[near] = labels_at(x, y, z)
    (box,) = ndimage.find_objects(labels.clip(0, 1))
    corner = tuple(side.start * voxel - reach for side in box)
    return labels[box], Grid(labels[box].shape, voxel, corner)


def seen(labels, names=SEEN):
    """What a CT shows of them or, with only the first name, a skin."""
    return np.where(labels > len(names), 1, labels).astype(np.uint8)
