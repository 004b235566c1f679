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

from mcfmt.scene.ct.morphology import dilated, pieces
from mcfmt.scene.ct.units import AIR, GAS, Field
from mcfmt.scene.vectors import Floats

_LAYERS = 3  # a bed may carry a mat
_THICKEST = 1.2  # of the radius of the body
_ROUNDS = 16  # of averaging normals with their neighbours, which reach about 1 mm
_SMOOTH = 0.95  # what is left of their length on a cylinder of radius 3 mm
_LEAST_AREA = 600  # of a sheet: 50 mm²
_EVEN = 1.2  # the range of its thickness
_DENSE = 1.15  # beyond any soft tissue
_RIM = 7  # the width of a face that its crease hides
_BORNE = 0.15  # of the body
_FREE, _MOSTLY = 0.08, 0.6  # shares of a face
_AGREEING = 5  # rays
_AROUND = 3
_POCKET = 0.05  # of all that is solid. A hollow bed holds more air
_RAYS = 3000  # for each face
_STRAIGHT = 0.06  # the sine by which a normal may lean along the bed


def without_bed(density: Field, radius: float) -> Field:
    """`density` is 0 in air and 1 in water. `radius` is the body's."""
    # With air all round, a bed has a far face also where the scan ends within it.
    density, most = np.pad(density, _AROUND), _THICKEST * radius
    numbers, sizes = pieces(density <= 0.5)
    is_pocket = ((sizes > 0) & (sizes < _POCKET * np.count_nonzero(numbers == 0)))[numbers]
    gas, density[is_pocket] = density[is_pocket], 1  # or the wall over gas would pass for a sheet
    for _ in range(_LAYERS):
        faces = [(*face, _thickness(density, *face, most)) for face in _faces(density.clip(0, 1))]
        if not (sheets := [(*face, own) for *face, own in faces if own is not None]):
            break
        for sheet in sheets:
            _peel(density, *sheet)
    density[is_pocket] = np.minimum(density[is_pocket], gas)
    return density[(slice(_AROUND, -_AROUND),) * 3]


def ledge_of(share: Field) -> Floats | None:
    """Return a place on a straight face with much of the body before it, as an animal has none."""
    body = np.argwhere(share[::3, ::3, ::3] > 0.5) * 3
    for points, normals in _faces(share):
        middle = np.argmin(np.linalg.norm(points - points.mean(axis=0), axis=1))
        before = np.mean((points[middle] - body) @ normals[middle] > 3)
        if before > _BORNE and _axes(normals):
            return points[middle]
    return None


def _axes(normals: Floats) -> list[Floats]:
    """Return those along which a face is straight, of its own likeliest and the scanner's."""
    axes = [np.linalg.eigh(normals.T @ normals)[1][:, 0], *np.eye(3)]
    return [axis for axis in axes if np.mean(np.abs(normals @ axis) < _STRAIGHT) > 0.8]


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
    is_cut = (places[kept] < _AROUND) | (places[kept] >= np.subtract(share.shape, _AROUND))
    owners, found = 2 * owners + is_cut.any(axis=1), []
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


def _thickness(density: Field, points: Floats, normals: Floats, most: float) -> Floats | None:
    """Return that of the bed behind each point of a face, if there is one."""
    every = len(points) // _RAYS + 1
    rays = _along(density, points[::every], normals[::every], most)
    # Blur widens a dense sheet, whose true face lies at half its own density.
    within = np.arange(rays.shape[1]) <= 2 * _crossing(rays - 0.5)[:, None]
    depths = _crossing(rays - np.maximum(np.max(rays * within, axis=1, keepdims=True), 1) / 2)
    depths[np.where(within, 1, rays).min(axis=1) > 1 - GAS / AIR] = np.inf  # lung, or no end
    # Skin may lie evenly over gas, a lung or the skull, but it is not straight along any axis.
    axes, (depth, part) = _axes(normals), _commonest(depths)
    if part * len(points) >= _LEAST_AREA and part > (_FREE if axes else _MOSTLY):
        return _thinned(
            points, points[::every], np.where(depths < depth + _EVEN, depths, np.inf), axes, depth
        )
    # A cradle that the animal fills is nowhere free, but may be denser.
    peak = np.median(rays[:, :8], axis=0).max()
    depth, part = _commonest(_crossing(rays - (peak + 1) / 2))
    return np.full(len(points), depth) if axes and peak > _DENSE and part > _MOSTLY else None


def _commonest(depths: Floats) -> tuple[float, float]:
    """Return the finite depth on which most rays agree, and their share."""
    ends = np.sort(depths[np.isfinite(depths)])
    if not (counts := np.searchsorted(ends, ends + _EVEN, "right") - np.arange(len(ends))).size:
        return 0.0, 0.0
    return float(np.median(ends[counts.argmax() :][: counts.max()])), counts.max() / len(depths)


def _thinned(
    points: Floats, starts: Floats, depths: Floats, axes: list[Floats], usual: float
) -> Floats:
    """Return the `usual` thickness, or less along a groove. Rays from `starts` found `depths`."""
    starts, depths = starts[np.isfinite(depths)], depths[np.isfinite(depths)]

    def seen_along(axis: Floats, places: Floats) -> Floats:
        nearest = KDTree(np.cross(starts, axis)).query(np.cross(places, axis), _AGREEING)[1]
        return np.median(depths[nearest], axis=1)

    if not axes:
        return np.full(len(points), usual)
    seen = seen_along(min(axes, key=lambda a: np.abs(seen_along(a, starts) - depths).sum()), points)
    return np.where(seen < usual - _EVEN, seen, usual)


def _peel(density: Field, points: Floats, normals: Floats, thickness: Floats) -> None:
    """Empty what lies behind a face and its rim, as far as `thickness`."""
    near = np.zeros(density.shape, bool)
    for depth in np.arange(0, thickness.max() + 1):
        places = np.rint(points + np.minimum(depth, thickness)[:, None] * normals).astype(int)
        near[*np.clip(places, 0, np.subtract(density.shape, 1)).T] = True
    places = np.argwhere(dilated(near, _RIM) & (density > 0))
    nearest = KDTree(points).query(places)[1]
    depths = np.einsum("ij,ij->i", places - points[nearest], normals[nearest])
    left = np.where(depths > -0.7, np.maximum(0.5 + (depths - thickness[nearest]) / 2, 0), np.inf)
    density[*places.T] = np.minimum(density[*places.T], left)
