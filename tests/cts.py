"""Made-up CTs of a mouse of simple shapes, with their truth. It lies along z, belly to -y."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mcfmt.scene.voxelise.resample import Image

BELLY = -8.0  # where it lies on a flat bed, which flattens it


def ellipsoid(p, centre, radii):
    return sum(((a - c) / r) ** 2 for a, c, r in zip(p, centre, radii, strict=True)) < 1


def bed_of(kind, p, thickness):
    """Return the bed, and the room that it leaves the animal."""
    x, y, _ = p
    if kind in ("flat", "plates", "hollow", "mat"):
        room = (y > BELLY) & ((y < 8) | (kind != "plates"))
        height = np.maximum(BELLY - y, y - 8 if kind == "plates" else -1)
        bed = (abs(x) < 16) & (height > 0) & (height < thickness)
        if kind == "hollow":
            bed |= (abs(np.hypot(x, y - 4) - 19.5) < 0.5) & (y < BELLY)
        if kind == "mat":
            bed |= (abs(x) < 19) & (height >= thickness) & (height < thickness + 1.5)
        return bed, room
    if kind == "block":  # with a groove
        room = (np.hypot(x, y - BELLY - 14) < 14) | (y > -4)
        return (abs(x) < 16) & (y > BELLY - 4) & ~room, room
    if kind in ("curved", "tube"):
        radius = 14 if kind == "curved" else 11.8
        height = np.hypot(x, y - BELLY - radius) - radius
        return (height > 0) & (height < thickness) & ((y < 1) | (kind == "tube")), height < 0
    return np.zeros_like(x + y, bool), np.ones_like(x + y, bool)


def truth_at(p, bed=None):
    """Return the labels 1 for body, 2 for bone and 3 for lung."""
    x, y, z = p
    body = ellipsoid(p, (0, 0, 0), (12, 10, 30)) | ellipsoid(p, (0, -1, 30), (6.5, 6, 12))
    body = body & bed_of(bed, p, 1)[1]
    lung = ellipsoid(p, (4.6, 1, 12), (4, 4.5, 6)) | ellipsoid(p, (-4.6, 1, 12), (4, 4.5, 6))
    spine = (np.hypot(x, y - 6 + z**2 / 200) < 1.3) & (abs(z) < 24)
    return np.select([~body, spine, lung], [0, 2, 3], 1).astype(np.uint8)


def hounsfield_at(p, bed, thickness, density, lung, clutter):
    x, y, z = p
    labels = truth_at(p, bed)
    values = np.float32([-1000, 40, 1100, lung])[labels]
    values[(labels == 1) & ellipsoid(p, (0, 0, -20), (9, 8, 5))] = -190  # fat
    gas = ellipsoid(p, (5, 1, 2.2), (3.5, 3.5, 3.4))  # the stomach, just below a lung
    gas = gas | ellipsoid(p, (-7.4, 0, -6), (3.2, 3.5, 6))  # under a thin wall
    gas = gas | (np.hypot(np.hypot(x - 2, z + 10) - 4, y + 3) < 1.1)  # a loop of gut
    airway = (
        np.hypot(np.minimum(abs(x), abs(abs(x) - (20 - z).clip(0, 4)) + 9 * (z > 20)), y) < 0.55
    )
    values[(gas | (airway & (z > 16))) & (labels > 0)] = -1000
    values[np.broadcast_to(bed_of(bed, p, thickness)[0], values.shape)] = density
    if clutter:
        tubing = abs(np.hypot(x - 9.4, y - 8.2) - 0.9) < 0.4
        cone = (abs(np.hypot(x, y + 1) - 6.2 + (z - 36) / 4) < 0.5) & (abs(z - 42) < 8)
        cone = cone | ((np.hypot(x, y + 1) < 3) & (abs(z - 50) < 0.5))
        values[(tubing | cone) & (labels == 0)] = 100
        values[ellipsoid(p, (-4, 10.3, 0), (1, 1, 1))] = 20000  # a steel marker on the skin
    return values


def scan(
    bed=None,
    *,
    thickness=2.0,
    density=40,
    lung=-500,
    clutter=False,
    spacing=(0.4, 0.4, 0.4),
    low=(-20, -17.2, -12),
    high=(20, 19, 20),
    turn=(0, 0, 0),
    noise=30,
    blur=0.25,
    seed=0,
):
    """Return the CT, and a function from a grid to its true labels.

    The animal and its bed are turned within the scanner by the rotation vector `turn`, in degrees.
    """
    shape = np.rint(np.subtract(high, low) / spacing).astype(int)
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = np.add(low, np.divide(spacing, 2))
    matrix = Rotation.from_rotvec(turn, degrees=True).as_matrix().T

    def turned(p):
        return [np.float32(sum(m * a for m, a in zip(row, p, strict=True))) for row in matrix]

    index = np.indices(shape, sparse=True)
    p = turned([k * s + o for k, s, o in zip(index, spacing, affine[:3, 3], strict=True)])
    values = hounsfield_at(p, bed, thickness, density, lung, clutter)
    values = ndimage.gaussian_filter(values, np.divide(blur, spacing), mode="nearest")
    values += noise * np.random.default_rng(seed).standard_normal(shape, np.float32)

    def truth(grid):
        centres = grid.centres()
        ends = zip(centres, low, np.add(low, shape * spacing), strict=True)
        a, b, c = ((own > start) & (own < end) for own, start, end in ends)
        return truth_at(turned(centres), bed) * (a & b & c)

    return Image(values.round().astype(np.int16), affine), truth


def dice(a, b):
    return 2 * np.sum(a & b) / (a.sum() + b.sum())
