"""Seek dye outside the regions, in what the last fit leaves unexplained."""

import numpy as np
from scipy import ndimage

from mcfmt.inference import priors
from mcfmt.inference.state import Region, State
from mcfmt.scene.shapes import Mask, Sphere
from mcfmt.scene.vectors import point

_PROBES, _CANDIDATES = 32, 100
_RADIUS = 3.0  # of a stray's region, in bins or mm


def stray_region(state: State, random: np.random.Generator) -> Mask | None:
    """A ball around the bin whose dye would stand out most, if any does."""
    errors, forward, volume = state.linear.covariance, state.forward, state.scan.volume
    grid, cells = forward.grid, [region.cells for region in state.regions]
    matches = forward.rmatvec(errors.solve(errors.centred(state.scan.data.values)))
    taken = sum((each.in_bins for each in cells), np.zeros(grid.size))
    matches[taken > forward.tissue.ravel() / 2] = 0
    # Random probes only choose the candidates, whose errors are then exact.
    probes = errors.solve(errors.draw(random, _PROBES))
    spread = np.sqrt(sum(forward.rmatvec(probe) ** 2 for probe in probes.T))
    bins = np.argsort(matches / (spread + 1e-300))[-_CANDIDATES:]
    columns = np.transpose([forward @ np.eye(1, grid.size, each)[0] for each in bins])
    scores = matches[bins] / np.sqrt(np.abs(np.sum(columns * errors.solve(columns), 0)) + 1e-300)
    index = np.array(np.unravel_index(bins[scores.argmax()], grid.shape))
    if scores.max() < priors.STRAY:
        return None
    centre = point("stray", grid.origin + (index + 0.5) * grid.voxel)
    ball = Sphere(centre, _RADIUS * max(grid.voxel, 1)).contains(*volume.grid.centres())
    return ball & (volume.labels > 0) & ~np.any([each.mask for each in cells], axis=0)


def of_misplaced_organs(state: State, region: Region) -> float:
    """The dye that a region would gain if the brightest tissue within reach lay there instead."""
    scan, cells = state.scan, region.cells
    distances = ndimage.distance_transform_edt(~cells.mask, cells.fine.voxel)
    near = np.isin(scan.labels, state.labels[distances < scan.uncertain.organs])
    brightest = state.levels[near & ~np.isin(scan.labels, scan.fixed)].max(initial=0)
    return float(np.maximum(brightest - state.levels, 0) @ state.tissues_in(region).sum(axis=1))
