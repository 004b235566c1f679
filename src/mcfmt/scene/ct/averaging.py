"""Bring a CT of any size onto the cubic voxels on which it is segmented."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from mcfmt.errors import InputError
from mcfmt.scene.ct.morphology import bounds
from mcfmt.scene.ct.units import SKIN, Field, Thresholds, Units
from mcfmt.scene.vectors import Floats
from mcfmt.scene.voxelise.resample import Image

STEP = 0.3  # mm in a mouse. The other files give their lengths in these voxels
_RADII = 4.0, 16.0  # mm. The ball that fits in a mouse; other bodies get voxels in proportion
_MOST_VOXELS = 16e6
_SAMPLES = 72  # along each axis, for a first look
_NOISE = 45.0  # HU, at which no soft tissue passes for bone or lung


class Averaged(NamedTuple):
    """`image` is in HU, along the CT's own axes. `radius` is its thickest part's, in voxels."""

    image: Image
    units: Units
    radius: float


def averaged(ct: Image, thresholds: Thresholds) -> Averaged:
    """Average the part around the body, one slice at a time so that the CT is never copied."""
    if min(ct.values.shape) < 4:
        raise InputError(f"has the shape {ct.values.shape}; give a whole volume")
    order = np.argsort(-np.abs(ct.values.strides), kind="stable")
    values, affine, spacing = (
        ct.values.transpose(order),
        ct.affine[:, [*order, 3]],
        ct.spacing[order],
    )
    picks = [np.linspace(0, n - 1, min(n, _SAMPLES)).round().astype(int) for n in values.shape]
    sample = values[np.ix_(*picks)]
    units = Units.of(sample, thresholds)
    pitch = spacing * np.subtract(values.shape, 1) / np.subtract(sample.shape, 1)
    box, radius = _around_the_body(units.hounsfield(sample), pitch)
    first = np.array([pick[side][0] for pick, side in zip(picks, box, strict=True)])
    ends = np.array([pick[side][-1] + 1 for pick, side in zip(picks, box, strict=True)])
    lengths = (ends - first) * spacing
    step = max(STEP * radius / np.clip(radius, *_RADII), np.cbrt(lengths.prod() / _MOST_VOXELS))
    shape = np.maximum(np.rint(lengths / step).astype(int), 1)
    across, down, along = map(_weights, ends - first, shape)
    part = values[tuple(map(slice, first, ends))]
    slices = np.array([(along @ (down @ units.hounsfield(each)).T).T.ravel() for each in part])
    ratios = (ends - first) / shape
    to_index = np.diag([*ratios, 1.0])
    to_index[:3, 3] = first + (ratios - 1) / 2
    field = _quiet((across @ slices).reshape(shape))
    return Averaged(Image(field, affine @ to_index), units, radius / step)


def _around_the_body(sample: Field, pitch: Floats) -> tuple[tuple[slice, ...], float]:
    """Return the box of the thick parts and the bed near them, and the greatest radius in mm."""
    solid = sample > SKIN
    depth = ndimage.distance_transform_edt(np.pad(ndimage.binary_closing(solid) | solid, 1), pitch)
    depth = depth[1:-1, 1:-1, 1:-1]
    if not (radius := float(depth.max())):
        raise InputError("shows nothing but air; check the file, or lower thresholds.skin")
    near = bounds(depth > radius / 3, np.ceil(2 * radius / pitch).astype(int))
    matter = np.zeros_like(solid)
    matter[near] = solid[near]
    return bounds(matter, np.ceil(radius / 4 / pitch).astype(int) + 1), radius


def _weights(old: int, new: int) -> Any:
    """Return the [new, old] matrix that averages finer voxels and interpolates coarser ones."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    weights = np.maximum(1 - np.abs(np.arange(old) - centres[:, None]) / max(old / new, 1), 0)
    return sparse.csr_array(weights / weights.sum(axis=1, keepdims=True), dtype=np.float32)


def _quiet(field: Field) -> Field:
    """Smooth a noisy CT, and leave the edges of a good one as they are."""
    for _ in range(4):
        if _noise(field) < _NOISE:
            break
        field = ndimage.gaussian_filter(field, 0.7, mode="nearest")
    return field


def _noise(field: NDArray[Any]) -> float:
    """Return the SD within tissue, from voxels that lie too far apart to share their noise."""
    apart = field[::4, ::4, ::4]
    steps = np.diff(apart, axis=0)[(apart[1:] > SKIN) & (apart[:-1] > SKIN)]
    return float(np.median(np.abs(steps))) / 0.954 if steps.size else 0.0
