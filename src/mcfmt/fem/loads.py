"""Optodes as weighted points, for the right-hand side of the diffusion equation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.boundary import escape, transmittance
from mcfmt.scene.medium import Medium
from mcfmt.scene.optodes import Optode
from mcfmt.scene.placement import surface_point
from mcfmt.scene.rays import path_in_tissue
from mcfmt.scene.vectors import Floats, transverse_axes
from mcfmt.scene.volume import Volume

# In 1/mm. Diffusion has no limit for a clear medium; this keeps its equation solvable there.
LEAST_TRANSPORT = 0.01


def transport_coefficient(medium: Medium) -> float:
    return max(medium.mua + medium.musp, LEAST_TRANSPORT)


def weighted_points(
    volume: Volume, optode: Optode, spacing: float, *, as_beam: bool = False
) -> Iterator[tuple[Floats, float]]:
    """Points in mm, with weights. The optode's axis is taken as normal to the surface.

    A beam becomes isotropic light one transport length inside. A detector reads the flux that
    leaves through its area within its cone, so its adjoint source lies on the surface, unless it
    is taken `as_beam`.
    """
    if optode.axis is None:
        yield np.array(optode.position), 1.0
        return
    axis, across = np.array(optode.axis), np.array(transverse_axes(optode.axis))
    offsets = optode.profile.points(spacing) @ across
    for offset in offsets:
        ray = replace(optode, position=tuple(optode.position + offset))
        try:
            start = ray.position if ray.embedded else surface_point(volume, ray, math.inf)
            lengths, labels = path_in_tissue(volume, start, optode.axis)
        except InputError:
            continue  # this part of the aperture overhangs the body
        n = volume.media[labels[0]].n
        if optode.role == "detector" and not as_beam:
            flux = n**2 * escape(n / volume.n_outside, optode.max_sine(volume.n_outside))
            yield np.array(start), flux * optode.area / len(offsets)
            continue
        depths = np.cumsum(
            [0, *(lengths * [transport_coefficient(volume.media[k]) for k in labels])]
        )
        depth = np.interp(1, depths, np.cumsum([0, *lengths]))
        entering = 1.0 if optode.embedded else transmittance(np.ones(1), volume.n_outside / n)[0]
        yield start + depth * axis, entering / len(offsets)
