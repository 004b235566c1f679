"""The body's surface, and what detectors collect of the light that leaves through it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError
from mcfmt.scene.boundary import escape
from mcfmt.scene.optodes import Detector
from mcfmt.scene.rays import path_in_tissue
from mcfmt.scene.vectors import Floats, Vector, show, unit_vector
from mcfmt.scene.volume import Volume

# A distant detector meets too few photons to count them, so the light around it stands in. These
# are the standard deviations in mm of ever wider patches, and the error at which one will do.
# Wider ones are biased by a mouse's curvature and organs.
_WIDTHS, _ENOUGH = (0.4, 0.6, 0.9, 1.35), 0.04
# A patch over which the light varies so much that its logarithm needs more correction is no guide.
_LARGEST_CHANGE = 0.5
_FARTHEST_FROM_SURFACE, _SMOOTHING = 3.0, 1.5  # mm


@dataclass(frozen=True, eq=False)
class Surface:
    """The outside voxels that touch tissue, as flat indices of the volume with a rim of one."""

    volume: Volume
    cells: NDArray[np.intp]

    @classmethod
    def of(cls, volume: Volume) -> "Surface":
        inside = np.pad(volume.labels > 0, 1)
        touching = np.zeros(inside.shape, bool)
        for axis, way in itertools.product(range(3), (1, -1)):
            touching |= np.roll(inside, way, axis)
        return cls(volume, np.flatnonzero(touching & ~inside))

    def collected(self, escaped: Floats, detectors: Sequence[Detector]) -> Floats:
        """The fraction [source, detector] that placed detectors see.

        `escaped[source]` holds the mean and the variance of what left through each cell. The result
        is the flux at a detector, times its area, times the share of diffuse light in its cone.
        If `escaped` has the gate as a last axis, so has the result.
        """
        from scipy.spatial import KDTree

        if escaped.ndim == 4:
            gates = np.moveaxis(escaped, 3, 1)
            found = self.collected(gates.reshape(-1, *gates.shape[2:]), detectors)
            return np.moveaxis(found.reshape(*gates.shape[:2], -1), 1, 2)
        volume, grid = self.volume, self.volume.grid
        index = np.transpose(np.unravel_index(self.cells, np.add(grid.shape, 2))) - 0.5
        steps = np.vstack([np.eye(3), -np.eye(3)])
        faces = volume._labels_at(index[:, None] + steps) > 0
        areas, inward = faces.sum(axis=1) * grid.voxel**2, faces @ steps
        tree = KDTree(centres := grid.origin + index * grid.voxel)
        found = np.empty((len(escaped), len(detectors)))
        for column, detector in enumerate(detectors):
            centre = detector.position - np.multiply(detector.direction, grid.voxel / 2)
            radius = detector.radius or math.sqrt(detector.area / math.pi)
            near = np.array(tree.query_ball_point(centre, 3 * max(_WIDTHS[-1], radius, grid.voxel)))
            # The far side of a thin body is near too, and far brighter.
            near = near[inward[near] @ detector.direction > 0]
            patch = escaped[:, :, near], areas[near], centres[near] - centre
            flux = _flux(*patch, radius, detector.inner_radius, grid.voxel)
            label = path_in_tissue(volume, detector.position, detector.direction)[1][0]
            ratio = volume.media[label].n / volume.n_outside
            cone = escape(ratio, detector.max_sine(volume.n_outside))
            found[:, column] = flux * detector.area * cone / escape(ratio)
        return found


def _flux(
    escaped: Floats, areas: Floats, offsets: Floats, radius: float, hole: float, voxel: float
) -> Floats:
    """For each source, the mean over a disk, from the narrowest patch that has enough light."""
    light, variance = escaped[:, 0], escaped[:, 1]
    distances = np.linalg.norm(offsets, axis=1)
    if hole:
        share = np.clip(np.minimum(radius - distances, distances - hole) / voxel + 0.5, 1e-9, 1)
        return light @ share / (areas @ share)
    least = max(radius, voxel) / 2  # a Gaussian with the disk's second moment
    flux, settled = np.zeros(len(light)), np.zeros(len(light), bool)
    for width in (least, *(each for each in _WIDTHS if each > least)):
        share = np.exp(-((distances / width) ** 2) / 2) + 1e-30
        total, change = light @ share, np.zeros(len(light))
        if width > least:
            # In the surface's plane: along the two main axes of the patch.
            flat = offsets @ np.linalg.eigh((offsets.T * share * areas) @ offsets)[1][:, 1:] / width
            change = _log_density(light * share, flat) - _log_density((areas * share)[None], flat)
        usable = ~settled & (np.abs(change) < _LARGEST_CHANGE)
        flux[usable] = (total / (areas @ share))[usable] * np.exp(change[usable])
        settled |= np.sqrt(variance @ share**2) < _ENOUGH * total
    return flux


def _log_density(weights: Floats, points: Floats) -> Floats:
    """At the origin, of the Gaussian that has each row's mean and covariance over 2-D points."""
    weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    mean = weights @ points
    squares = weights @ (points[:, :, None] * points[:, None]).reshape(-1, 4)
    spread = squares.reshape(-1, 2, 2) - mean[:, :, None] * mean[:, None] + 0.01 * np.eye(2)
    distance = np.sum(mean * np.linalg.solve(spread, mean[:, :, None])[:, :, 0], axis=1)
    return -(np.log(np.linalg.det(spread)) + distance) / 2


def inward_normal(volume: Volume, position: Vector) -> Vector:
    """At the surface nearest to a point: the way to the centre of the tissue around it."""
    from scipy.ndimage import binary_erosion

    grid = volume.grid
    radius = max(_SMOOTHING / grid.voxel, 3)
    reach = math.ceil(_FARTHEST_FROM_SURFACE / grid.voxel + radius) + 2
    here = grid.coordinates(position)
    offsets = np.moveaxis(np.indices((2 * reach + 1,) * 3), 0, -1) - reach
    centres = np.floor(here) + 0.5 + offsets
    inside = volume._labels_at(centres) > 0
    skin = centres[inside & ~binary_erosion(inside, border_value=1)]
    distances = np.linalg.norm(skin - here, axis=1) * grid.voxel
    if distances.min(initial=np.inf) > _FARTHEST_FROM_SURFACE + grid.voxel:
        raise InputError(
            f"{show(position)} has no direction, and no surface within "
            f"{_FARTHEST_FROM_SURFACE:g} mm; check its units, or add the columns dx, dy and dz"
        )
    apart = centres[inside] - skin[distances.argmin()]
    return unit_vector("the normal", apart[np.linalg.norm(apart, axis=1) <= radius].sum(axis=0))
