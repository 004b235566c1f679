"""Optodes as weighted points, for the right-hand side of the diffusion equation."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mcfmt.errors import InputError
from mcfmt.scene.cameras.camera import Camera
from mcfmt.scene.cameras.sight import seen_points
from mcfmt.scene.grid import ROUNDING
from mcfmt.scene.medium import Medium
from mcfmt.scene.optodes import Lamp, Optode, Pattern
from mcfmt.scene.rays import path_in_tissue
from mcfmt.scene.surface.boundary import escape, transmittance
from mcfmt.scene.surface.incidence import crossings, just_within
from mcfmt.scene.surface.normals import faces_of
from mcfmt.scene.surface.placement import surface_point
from mcfmt.scene.vectors import Floats, point, transverse_axes
from mcfmt.scene.volume import Volume

# In 1/mm. Diffusion has no limit for a clear medium; this keeps its equation solvable there.
LEAST_TRANSPORT = 0.01
_STEP = 0.25  # in voxels


def transport_coefficient(medium: Medium) -> float:
    return max(medium.mua + medium.musp, LEAST_TRANSPORT)


def transport(mua: Floats, musp: Floats, g: Floats) -> Floats:
    """1 / 3D = μs′ + α μa, with which diffuse light fades as transport's does where blood absorbs
    too much for α = 1 (Ripoll et al., J. Opt. Soc. Am. A 22, 546, 2005)."""
    second = np.maximum(musp * (1 + g.clip(0)) + mua, LEAST_TRANSPORT)
    return np.maximum(musp + mua * (1 - 0.8 * (musp + mua) / second), LEAST_TRANSPORT)


def weighted_points(
    volume: Volume, optode: Optode, spacing: float, *, as_beam: bool = False
) -> Iterator[tuple[Floats, float]]:
    """Points in mm, with weights. Except for a pattern, the axis is taken as normal to the surface.

    A beam becomes isotropic light one transport length inside. A detector reads the flux that
    leaves through its area within its cone, so its adjoint source lies on the surface, unless it
    is taken `as_beam`.
    """
    if isinstance(optode, Pattern):
        yield from zip(*_pattern_points(volume, optode, spacing), strict=True)
        return
    if isinstance(optode, Lamp):
        raise InputError("diffusion cannot model this kind of MCX source; use Monte Carlo")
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


def _pattern_points(volume: Volume, pattern: Pattern, spacing: float) -> tuple[Floats, Floats]:
    """A wide field meets a curved body at every angle, so each ray is refracted on its own."""
    (down, right), (places, shares) = pattern.axes, pattern.tiles(spacing)
    # A projector is a camera whose light goes the other way.
    axes = point("right", right), point("down", down)
    projector = Camera(pattern.position, *axes, pixel=1, distance=pattern.distance)
    if pattern.embedded:
        starts, ways = projector.rays((0, 0), places)
    else:
        starts, ways = seen_points(volume, projector, (0, 0), places)
    here = just_within(volume, starts, ways)
    labels = volume._labels_at(np.nan_to_num(here, nan=-1))
    lit = labels > 0
    here, ways, shares, labels = here[lit], ways[lit], shares[lit], labels[lit]
    if pattern.embedded:
        shares /= shares.sum()  # all of its power starts in tissue
    else:
        ratios = volume.n_outside / _by_label(volume, lambda medium: medium.n)[labels]
        normals = faces_of(volume).normals_between(*crossings(volume, starts[lit], ways))
        cosines = np.maximum(np.sum(ways * normals, axis=1), ROUNDING)
        shares *= transmittance(cosines, ratios)  # type: ignore[arg-type]
        bent = np.sqrt(np.maximum(1 - ratios**2 * (1 - cosines**2), 0)) - ratios * cosines
        ways = ratios[:, None] * ways + bent[:, None] * normals
    return volume.grid.origin + _sunk(volume, here, ways) * volume.grid.voxel, shares


def _sunk(volume: Volume, starts: Floats, ways: Floats) -> Floats:
    """In voxels: one transport length along each ray, or where it leaves before that."""
    rates = _by_label(volume, transport_coefficient) * volume.grid.voxel
    here, left, rays = starts.copy(), np.ones(len(starts)), np.arange(len(starts))
    while len(rays):
        rate = rates[volume._labels_at(here[rays])]
        steps = np.minimum(left[rays] / rate, _STEP)
        ahead = here[rays] + steps[:, None] * ways[rays]
        inside = volume._labels_at(ahead) > 0
        here[rays[inside]] = ahead[inside]
        left[rays] -= steps * rate
        rays = rays[inside & (steps == _STEP)]
    return here


def _by_label(volume: Volume, quantity: Callable[[Medium], float]) -> Floats:
    table = np.ones(max(volume.media) + 1)
    table[list(volume.media)] = [quantity(medium) for medium in volume.media.values()]
    return table
