"""Optodes as weighted points, for the right-hand side of the diffusion equation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.boundary import escape, transmittance
from mcfmt.scene.medium import Medium
from mcfmt.scene.optodes import Beam, Detector, Disk, Fibre, Gaussian, Isotropic, Optode
from mcfmt.scene.placement import is_embedded, path_in_tissue, surface_point
from mcfmt.scene.vectors import Floats, transverse_axes
from mcfmt.scene.volume import Volume

# In 1/mm. Diffusion has no limit for a clear medium; this keeps its equation solvable there.
LEAST_TRANSPORT = 0.01
_SPOKES = 6


def transport_coefficient(medium: Medium) -> float:
    return max(medium.mua + medium.musp, LEAST_TRANSPORT)


def _footprint(optode: Beam | Detector, spacing: float) -> Floats:
    """Points [n, 2] across the aperture, about `spacing` apart, each with an equal share."""

    def shares(width: float) -> Floats:
        count = int(np.clip(math.ceil(width / spacing), 2, 24))
        return (np.arange(count) + 0.5) / count

    match optode:
        case Detector(side=side) if side is not None:
            steps = (shares(side) - 0.5) * side
            return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        case Detector() | Disk() | Fibre():
            inner, outer = getattr(optode, "inner_radius", 0), optode.radius or 0
            radii = np.sqrt(inner**2 + (outer**2 - inner**2) * shares(outer - inner))
        case Gaussian():
            radii = optode.waist * np.sqrt(-np.log(shares(2 * optode.waist)) / 2)
        case _:
            return np.zeros((1, 2))
    spokes = _SPOKES * math.ceil(min(radii.max() / spacing, 8))
    angles = 2 * np.pi * np.arange(spokes) / spokes
    return (radii[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])).reshape(-1, 2)


def weighted_points(
    volume: Volume, optode: Optode, spacing: float
) -> Iterator[tuple[Floats, float]]:
    """Points in mm, with weights. The optode's axis is taken as normal to the surface.

    A beam becomes isotropic light one transport length inside. A detector reads the flux that
    leaves through its area within its cone, so its adjoint source lies on the surface.
    """
    if isinstance(optode, Isotropic):
        yield np.array(optode.position), 1.0
        return
    axis, across = np.array(optode.direction), np.array(transverse_axes(optode.direction))
    offsets = _footprint(optode, spacing) @ across
    for offset in offsets:
        ray = replace(optode, position=tuple(optode.position + offset))
        try:
            start = ray.position if is_embedded(ray) else surface_point(volume, ray, math.inf)
            lengths, labels = path_in_tissue(volume, start, ray.direction)
        except InputError:
            continue  # this part of the aperture overhangs the body
        n = volume.media[labels[0]].n
        if isinstance(optode, Detector):
            sine = (optode.na or volume.n_outside) / volume.n_outside
            flux = n**2 * escape(n / volume.n_outside, sine)
            yield np.array(start), flux * optode.area / len(offsets)
            continue
        depths = np.cumsum(
            [0, *(lengths * [transport_coefficient(volume.media[k]) for k in labels])]
        )
        depth = np.interp(1, depths, np.cumsum([0, *lengths]))
        entering = 1.0 if optode.embedded else transmittance(np.ones(1), volume.n_outside / n)[0]
        yield start + depth * axis, entering / len(offsets)
