"""Fill a closed surface of triangles with voxels."""

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats, show

Integers = NDArray[np.intp]

_CANDIDATES_AT_ONCE = 500_000
_ASIDE = 1e-5 * np.sqrt([2, 3, 5])  # voxels, so that no ray meets an edge exactly


def require_closed(vertices: Floats, faces: Integers) -> None:
    """Refuse a surface with a rim: an edge that an odd number of triangles share."""
    ends = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    edges, counts = np.unique(ends @ [len(vertices), 1], return_counts=True)
    if (rim := edges[counts % 2 == 1]).size:
        raise InputError(
            f"is not closed: {rim.size:,} edges border a hole, one at "
            f"{show(vertices[rim[0] // len(vertices)])}; close it, as MeshLab's Close Holes does"
        )


def filled(vertices: Floats, faces: Integers, grid: Grid) -> Mask:
    """Return the voxels whose centres lie within any of its shells, whichever way they face."""
    from scipy import sparse

    joined = sparse.coo_array(
        (np.ones(2 * len(faces)), (faces[:, [0, 0]].ravel(), faces[:, 1:].ravel())),
        shape=(len(vertices),) * 2,
    )
    shells = sparse.csgraph.connected_components(joined, directed=False)[1][faces[:, 0]]
    corners = ((vertices - grid.origin) / grid.voxel - 0.5 + _ASIDE)[faces]
    owners, i, j, heights = _crossings(corners)
    # A ray along z enters and leaves each shell in turn.
    order = np.lexsort((heights, j, i, shells[owners]))
    nx, ny, nz = grid.shape
    steps = np.zeros((nx, ny, nz + 1), np.int16)
    k = np.clip(np.ceil(heights[order]), 0, nz).astype(np.intp)
    np.add.at(steps, (i[order], j[order], k), np.resize([1, -1], len(order)))
    return np.cumsum(steps, axis=2, dtype=np.int16)[..., :-1] > 0


def _crossings(corners: Floats) -> tuple[Integers, Integers, Integers, Floats]:
    """Return the triangle, x, y and z wherever one is met by a line along z at whole x and y."""
    first = np.ceil(corners[..., :2].min(axis=1)).astype(np.intp)
    extents = np.floor(corners[..., :2].max(axis=1)).astype(np.intp) - first + 1
    counts = extents.prod(axis=1)
    ends, found = np.cumsum(counts), []
    for start in range(0, int(ends[-1]) + 1, _CANDIDATES_AT_ONCE):
        candidate = np.arange(start, min(start + _CANDIDATES_AT_ONCE, ends[-1]))
        owner = np.searchsorted(ends, candidate, side="right")
        place = np.divmod(candidate - (ends - counts)[owner], extents[owner, 1])
        i, j = first[owner].T + place
        x, y = corners[owner, :, 0] - i[:, None], corners[owner, :, 1] - j[:, None]
        areas = x[:, [1, 2, 0]] * y[:, [2, 0, 1]] - x[:, [2, 0, 1]] * y[:, [1, 2, 0]]
        met = np.all(areas > 0, axis=1) | np.all(areas < 0, axis=1)
        heights = np.sum(areas[met] * corners[owner[met], :, 2], axis=1) / areas[met].sum(axis=1)
        found.append((owner[met], i[met], j[met], heights))
    owners, i, j, heights = map(np.concatenate, zip(*found, strict=True))
    return owners, i, j, heights
