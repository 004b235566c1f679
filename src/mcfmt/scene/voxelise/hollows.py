"""Hollows: voxels of label 0 within a body. Light that enters one is lost as if it had left."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcfmt.scene.volume import Labels

Places = NDArray[np.intp]  # [voxel, axis]

_SPECK = 8.0  # mm³. A closed hollow so small is no organ, and scatters like what is around it
_FOLD = 0.002  # of the body. An open hollow so small is an ear, a nostril or a fold of skin
_MOUTH = 0.2  # of the walls' area. Through a wider opening, light does leave
_CUT = 0.4  # what an opening counts for in the body's bounding box, where a scan cuts it off

_NEIGHBOURS = np.vstack([np.eye(3, dtype=np.intp), -np.eye(3, dtype=np.intp)])


class Hollows(NamedTuple):
    specks: Places
    cavities: Places
    largest: Places  # one of the cavities


def find(labels: Labels, voxel: float, carved: NDArray[np.bool_]) -> Hollows:
    """A hollow is ringed by tissue in a plane of the grid, and closed or nearly so in space.

    So lungs are found even if an airway or the end of the scan opens them. `carved` voxels are
    meant to be outside.
    """
    from scipy import ndimage

    none = np.empty((0, 3), np.intp)
    if not (boxes := ndimage.find_objects((labels > 0).view(np.uint8))):
        return Hollows(none, none, none)
    empty = np.pad(labels[boxes[0]] == 0, 1, constant_values=True)
    ringed = ringed_in_a_plane(empty) & ~np.pad(carved[boxes[0]], 1)
    if not ringed.any():
        return Hollows(none, none, none)
    places = np.argwhere(ringed)
    owner = ndimage.label(ringed)[0][ringed] - 1
    walls, mouths = np.zeros((2, owner.max() + 1))
    for step in _NEIGHBOURS:
        index = tuple((beside := places + step).T)
        is_cut = np.any((beside == 0) | (beside == np.subtract(empty.shape, 1)), axis=1)
        walls += np.bincount(owner, ~empty[index])
        mouths += np.bincount(owner, (empty[index] & ~ringed[index]) * np.where(is_cut, _CUT, 1))
    sizes = np.bincount(owner)
    is_small = sizes <= max(_SPECK / voxel**3, 2)
    is_deep = (mouths < _MOUTH * walls) & (sizes > _FOLD * np.count_nonzero(~empty))
    is_cavity = ~is_small & ((mouths == 0) | is_deep)
    places += [side.start - 1 for side in boxes[0]]
    in_cavity = is_cavity[owner]
    largest = in_cavity & (owner == np.argmax(sizes * is_cavity))
    return Hollows(places[(is_small & (mouths == 0))[owner]], places[in_cavity], places[largest])


def ringed_in_a_plane(empty: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return the empty voxels that a plane of the grid cuts off from its rim, which is empty."""
    from scipy import ndimage

    ringed = np.zeros_like(empty)
    for axis in range(3):
        for plane, found in zip(*(np.moveaxis(a, axis, 0) for a in (empty, ringed)), strict=True):
            parts, count = ndimage.label(plane)
            if count > 1:  # the first holds the plane's rim
                found |= parts > 1
    return ringed


def fill(labels: Labels, specks: Places) -> None:
    """Give each voxel of closed hollows the tissue that most of its neighbours have."""
    while len(specks):
        around = np.stack([labels[tuple((specks + step).T)] for step in _NEIGHBOURS], axis=1)
        votes = (around[:, :, None] == around[:, None, :]).sum(axis=2) * (around > 0)
        labels[tuple(specks.T)] = chosen = around[np.arange(len(around)), votes.argmax(axis=1)]
        specks = specks[chosen == 0]
