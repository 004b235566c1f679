"""Take the bed out of a CT, also where it touches the animal and is as dense.

A bed is a sheet of even thickness: flat, curved, a tube, or the wall of a hollow one. Its far face
runs on smoothly under the animal, while the skin meets it in a crease. So each smooth face that is
in part a sheet's is peeled off by that sheet's thickness. Lengths are in voxels of 0.3 mm.
"""

import itertools
from typing import Any

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from mcfmt.scene.ct.morphology import dilated
from mcfmt.scene.ct.units import Field
from mcfmt.scene.vectors import Floats

_LAYERS = 3  # a bed may carry a mat
_THICKEST = 0.8  # of the radius of the body
_ROUNDS = 16  # of averaging normals with their neighbours, which reach about 1 mm
_SMOOTH = 0.95  # what is left of their length on a cylinder of radius 3 mm
_LEAST_AREA = 600  # of a sheet: 50 mm²
_EVEN = 1.2  # the range of its thickness
_DENSE = 1.15  # beyond any soft tissue
_RAYS = 3000  # for each face
_STRAIGHT = 0.12  # the sine by which a normal may lean along the bed


def without_bed(density: Field, radius: float) -> Field:
    """`density` is 0 in air and 1 in water. `radius` is the body's."""
    density, most = density.copy(), _THICKEST * radius
    for _ in range(_LAYERS):
        faces = _faces(np.minimum(density, 1))
        sheets = [(*face, own) for face in faces if (own := _thickness(density, *face, most))]
        if not sheets:
            break
        for sheet in sheets:
            _peel(density, *sheet)
    return density


def _faces(share: Field) -> list[tuple[Floats, Floats]]:
    """Return the points and inward normals of each large part of the surface without a crease."""
    solid = share > 0.5
    places = np.argwhere(dilated(solid, 1) & ~solid)
    smooth = np.pad(ndimage.gaussian_filter(share, 0.8, mode="nearest"), 1, mode="edge")
    slopes = np.column_stack(
        [
            smooth[*(places + 1 + step).T] - smooth[*(places + 1 - step).T]
            for step in np.eye(3, dtype=int)
        ]
    )
    normals, joined = _unit(slopes), _neighbours(places, share.shape)
    counts = joined.sum(axis=1)[:, None]
    for _ in range(_ROUNDS):
        normals = joined @ normals / counts
    kept = np.flatnonzero(np.linalg.norm(normals, axis=1) > _SMOOTH)
    if not kept.size:
        return []
    owners = connected_components(joined[kept][:, kept], directed=False)[1]
    found = []
    for owner in np.flatnonzero(np.bincount(owners) >= _LEAST_AREA):
        own = kept[owners == owner]
        points, inward = places[own], _unit(normals[own])
        depths = _crossing(0.5 - _along(share, points, inward, 2))
        is_met = np.isfinite(depths)
        found.append((points[is_met] + (depths[is_met, None] * inward[is_met]), inward[is_met]))
    return [face for face in found if len(face[0]) >= _LEAST_AREA]


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def _neighbours(places: Any, shape: tuple[int, ...]) -> Any:
    """Return the matrix that joins each place to itself and to those that touch it."""
    numbers = np.full(np.add(shape, 2), -1, np.int32)
    flat = np.ravel_multi_index(tuple(places.T + 1), numbers.shape)
    numbers.flat[flat] = np.arange(len(places))
    steps = np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ numbers.strides // 4
    beside = np.column_stack([numbers.ravel()[flat + step] for step in steps])
    starts = np.append(0, np.cumsum(np.sum(beside >= 0, axis=1)))
    return sparse.csr_array((np.ones(starts[-1], np.float32), beside[beside >= 0], starts))


def _along(share: Field, points: Floats, directions: Floats, length: float) -> Floats:
    """Return [ray, step] at every half voxel."""
    steps = np.arange(0, length + 0.5, 0.5)
    places = points.T[:, :, None] + directions.T[:, :, None] * steps
    return ndimage.map_coordinates(share, places, order=1, mode="nearest")


def _crossing(values: Floats) -> Floats:
    """Return where each of those rays first falls below zero; infinity if it never does."""
    falls = (values[:, :-1] >= 0) & (values[:, 1:] < 0)
    rays, step = np.arange(len(values)), falls.argmax(axis=1)
    before, after = values[rays, step], values[rays, step + 1]
    return np.where(
        falls.any(axis=1), (step + before / np.maximum(before - after, 1e-9)) / 2, np.inf
    )


def _thickness(density: Field, points: Floats, normals: Floats, most: float) -> float | None:
    """Return that of the bed behind a face, if there is one."""
    every = len(points) // _RAYS + 1
    rays = _along(density, points[::every], normals[::every], most)
    # Skin may lie evenly over gas, a lung or the skull, but it is not straight along any axis.
    axis = np.linalg.eigh(normals.T @ normals)[1][:, 0]
    is_straight = np.mean(np.abs(normals @ axis) < _STRAIGHT) > 0.8
    free = _even_depths(rays)
    if len(free) * every >= _LEAST_AREA and len(free) / len(rays) > (0.08 if is_straight else 0.6):
        return float(np.median(free))
    # A cradle that the animal fills is nowhere free, but may be denser.
    usual = np.median(rays, axis=0)
    if is_straight and usual.max() > max(_DENSE, usual[-1] + 0.1):
        return float(_crossing(usual[None] - (usual.max() + usual[-1]) / 2)[0])
    return None


def _even_depths(rays: Floats) -> Floats:
    """Return the depths at which rays come out into the air again: the most that agree."""
    # Blur widens a dense sheet, whose true face lies at half its own density.
    within = np.arange(rays.shape[1]) <= 2 * _crossing(rays - 0.5)[:, None]
    rays, within = rays[~within[:, -1]], within[~within[:, -1]]
    depths = _crossing(rays - np.maximum(np.max(rays * within, axis=1, keepdims=True), 1) / 2)
    depths = np.sort(depths[np.isfinite(depths)])
    counts = np.searchsorted(depths, depths + _EVEN, "right") - np.arange(len(depths))
    return depths[counts.argmax() :][: counts.max()] if len(depths) else depths


def _peel(density: Field, points: Floats, normals: Floats, thickness: float) -> None:
    """Empty what lies straight behind a face, as far as `thickness`."""
    near = np.zeros(density.shape, bool)
    for depth in np.arange(0, thickness + 1):
        places = np.rint(points + depth * normals).astype(int)
        near[*np.clip(places, 0, np.subtract(density.shape, 1)).T] = True
    places = np.argwhere(dilated(near, 1.8) & (density > 0))
    nearest = KDTree(points).query(places)[1]
    depths = np.einsum("ij,ij->i", places - points[nearest], normals[nearest])
    left = np.where(depths > -2, np.maximum(0.5 + (depths - thickness) / 2, 0), np.inf)
    density[*places.T] = np.minimum(density[*places.T], left)
