"""Bring optodes onto the surface of the body, and refuse those that cannot work."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mcfmt.errors import InputError, concerning
from mcfmt.scene.grid import ROUNDING
from mcfmt.scene.optodes import (
    Ball,
    Beam,
    Detector,
    Disk,
    Fibre,
    Gaussian,
    Isotropic,
    Optode,
    names_of,
    role_of,
)
from mcfmt.scene.vectors import Floats, Vector, point, show, transverse_axes
from mcfmt.scene.volume import Volume

logger = logging.getLogger(__name__)

# In voxels. Voxelising a smooth surface can bury a tip that touched it by about this much.
BURIAL_ALLOWANCE = 2.0
# A wide beam misses the body if none of so many rays meets it. MCX gives up after as many.
_RAYS = 1000
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))

AnyOptode = TypeVar("AnyOptode", bound=Optode)


def is_embedded(optode: Optode) -> bool:
    return isinstance(optode, Isotropic) or (isinstance(optode, Beam) and optode.embedded)


def place(volume: Volume, optode: AnyOptode) -> AnyOptode:
    """The optode, moved along its axis onto the surface unless it is embedded."""
    if isinstance(optode, Ball) or is_embedded(optode):
        placed = optode
    else:
        assert isinstance(optode, Beam | Detector)
        placed = replace(optode, position=surface_point(volume, optode, BURIAL_ALLOWANCE))
    index = surrounding_index(volume, placed)
    if isinstance(placed, Fibre | Detector) and placed.na is not None and placed.na > index:
        raise InputError(f"na is {placed.na:g}; give at most {index:g}, the index around the tip")
    return placed


def place_all(volume: Volume, optodes: Sequence[AnyOptode]) -> tuple[AnyOptode, ...]:
    """Place each optode, and report those that moved or can see nothing."""
    placed = []
    for name, optode in zip(names_of(optodes), optodes, strict=True):
        with concerning(f"{role_of(optode)} {name}"):
            placed.append(place(volume, optode))
        before, after = optode.position, placed[-1].position
        if distance := math.dist(before, after):
            move = f"{distance:.3g} mm along its axis, from {show(before)} to {show(after)}"
            logger.warning("%s %s was moved %s on the surface", role_of(optode), name, move)
        if isinstance(optode, Ball) and not _touches_surface(volume, optode):
            logger.warning(
                "detector %s at %s mm touches no surface of the body, so it reads zero; "
                "move it, or raise its radius",
                name,
                show(before),
            )
    return tuple(placed)


def surrounding_index(volume: Volume, optode: Optode) -> float:
    """The refractive index of the medium into which the optode shines first."""
    if not is_embedded(optode):
        return volume.n_outside
    here = volume.grid.coordinates(optode.position)
    if isinstance(optode, Beam):
        nudges = np.sign([optode.direction])
    else:
        nudges = np.array(list(itertools.product((1, -1), repeat=3)))
    label = int(volume._labels_at(here + ROUNDING / 2 * nudges).max())
    if label == 0 and isinstance(optode, Disk | Gaussian):
        distance_to_body(volume, optode)  # its rays are carried there
        return volume.n_outside
    if label == 0:
        raise InputError(
            f"position {show(optode.position)} is not in tissue; move it into the body"
        )
    return volume.media[label].n


def distance_to_tissue(volume: Volume, position: Vector, direction: Vector) -> float:
    """The mm along a ray to the first tissue; zero if the ray starts in it."""
    if math.isinf(distance := _first_tissue(volume, position, direction)):
        raise _miss("ray", position, direction)
    return distance


def distance_to_body(volume: Volume, beam: Disk | Gaussian, within: float = math.inf) -> float:
    """The mm along a wide beam's axis to tissue or, if there is none `within` so many, along the
    shortest of its rays."""
    if (distance := _first_tissue(volume, beam.position, beam.direction)) < within:
        return distance
    # A spiral on which each ray stands for an equal share of the light.
    share, angle = (np.arange(_RAYS) + 0.5) / _RAYS, np.arange(_RAYS) * _GOLDEN_ANGLE
    if isinstance(beam, Disk):
        radius = beam.radius * np.sqrt(share)
    else:
        radius = beam.waist * np.sqrt(-np.log(share) / 2)
    offsets = (radius * [np.cos(angle), np.sin(angle)]).T @ transverse_axes(beam.direction)
    for start in beam.position + offsets:
        distance = min(distance, _first_tissue(volume, start, beam.direction))
    if math.isinf(distance):
        raise _miss("beam", beam.position, beam.direction)
    return distance


def path_in_tissue(volume: Volume, position: Vector, direction: Vector) -> tuple[Floats, list[int]]:
    """The lengths in mm and the labels of the voxels that a ray crosses before it leaves."""
    distances, labels = _segments(volume, position, np.array(direction))
    if not (count := int((labels > 0).argmin())):
        raise InputError(f"position {show(position)} is not in tissue; move it into the body")
    return np.diff(distances[: count + 1]) * volume.grid.voxel, labels[:count].tolist()


def surface_point(volume: Volume, optode: Beam | Detector, allowance: float) -> Vector:
    axis = np.array(optode.direction)
    shift = distance_to_tissue(volume, optode.position, optode.direction)
    if shift == 0:
        distances, labels = _segments(volume, optode.position, -axis)
        depth = float(distances[(labels > 0).argmin()])
        shift = -depth * volume.grid.voxel
        if depth > allowance:
            cure = " or mark it as embedded" if isinstance(optode, Beam) else ""
            raise InputError(
                f"position {show(optode.position)} lies {-shift:.3g} mm inside the body along its "
                f"axis; move it to the surface{cure}"
            )
    return point("position", optode.position + shift * axis)


def _first_tissue(volume: Volume, position: Vector, direction: Vector) -> float:
    distances, labels = _segments(volume, position, np.array(direction))
    return float(distances[(labels > 0).argmax()]) * volume.grid.voxel if labels.any() else math.inf


def _miss(light: str, position: Vector, direction: Vector) -> InputError:
    return InputError(
        f"the {light} from {show(position)} along {show(direction)} misses the body; "
        "check the position, and that the direction points into the body"
    )


def _touches_surface(volume: Volume, ball: Ball) -> bool:
    """It does if it reaches into both tissue and the outside."""
    here, radius = volume.grid.coordinates(ball.position), (ball.radius or 0) / volume.grid.voxel
    gaps = [
        np.maximum(np.abs(np.arange(size) + 0.5 - centre) - 0.5, 0)
        for size, centre in zip(volume.grid.shape, here, strict=True)
    ]
    near = np.ix_(*(gap < radius for gap in gaps))
    squares = sum(gap[index] ** 2 for gap, index in zip(gaps, near, strict=True))
    reached = volume.labels[near][squares < radius**2]
    beyond_grid = np.minimum(here, volume.grid.shape - here).min() < radius
    return bool(reached.any() and (beyond_grid or not reached.all()))


def _segments(volume: Volume, position: Vector, direction: Floats) -> tuple[Floats, np.ndarray]:
    """Cut a ray at every voxel plane: where each piece starts, in voxels, and its label."""
    start = volume.grid.coordinates(position)
    cuts = np.concatenate(
        [
            (np.arange(size + 1) - start[axis]) / direction[axis]
            for axis, size in enumerate(volume.grid.shape)
            if abs(direction[axis]) > 1e-12
        ]
    )
    begins = np.concatenate([[0], np.sort(cuts[cuts > 0])])
    lengths = np.diff(begins, append=begins[-1] + 1)
    # A ray through an edge touches voxels that it does not enter.
    begins, lengths = begins[lengths > ROUNDING], lengths[lengths > ROUNDING]
    middles = start + (begins + lengths / 2)[:, None] * direction
    return begins, volume._labels_at(middles)
