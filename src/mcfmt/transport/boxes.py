"""Boxes of voxels with one label and one bin, through which a step may pass without stopping.

Bins are cut into blocks, and blocks into boxes. A table with an entry for each voxel would not fit
the processor's caches, so each block lists only its boxes, and a voxel's is found by search.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from mcfmt.caching import cached
from mcfmt.scene.volume import LARGEST_LABEL, Labels
from mcfmt.transport.binning import Binning, Integers
from mcfmt.transport.kernel.boxes import (
    AT_ONCE,
    BEHIND_SHIFT,
    DIGIT_BITS,
    EIGHTS,
    LABEL_SHIFT,
    LAST_PLACE,
)
from mcfmt.transport.kernel.records import BLOCK, Boxes

_SIDE = 5  # the most voxels along a block; a larger one would take long to search
# In mm. A box has one weight window, which must still follow the light.
_WIDEST = 1.3

NO_BOXES = Boxes(*(np.zeros(0, kind) for kind in (*[np.uint64] * 3, BLOCK, np.uint32)))


class Partition(NamedTuple):
    boxes: Boxes
    centres: NDArray[np.float32]  # in voxels from the origin


def block_side(binning: Binning) -> int:
    """In voxels: equal parts of a bin."""
    most = min(max(int(_WIDEST / binning.voxel), 1), _SIDE)
    return -(-binning.factor // -(-binning.factor // most))


def partition(labels: Labels, binning: Binning, of_bins: NDArray[np.int32]) -> Partition:
    """`labels` has a rim, and `of_bins` is as in `Binning.assign`."""
    walls, codes, stride = list[Integers](), list[NDArray[np.uint64]](), 1
    for axis in (2, 1, 0):
        index = np.arange(labels.shape[axis])
        starts = (index - 1 - binning.start[axis]) % binning.factor % block_side(binning) == 0
        starts[[0, 1, -1]] = True
        walls.insert(0, np.append(index[starts], len(index)))
        block = np.cumsum(starts) - 1
        place = index - walls[0][block]
        probe = (LAST_PLACE - place | place << BEHIND_SHIFT) << DIGIT_BITS * axis
        codes.insert(0, (block * stride << 32 | probe).astype(np.uint64))
        stride *= len(walls[0]) - 1
    codes[0] += np.uint64(EIGHTS | LARGEST_LABEL << LABEL_SHIFT)
    firsts, table, centres = _fill(labels, *walls)
    blocks = np.empty(firsts.shape, BLOCK)
    corners = ((wall[:-1] - 1).clip(0, wall[-1] - 3) for wall in walls)
    blocks["first"], blocks["slot"] = firsts, binning.slots_at(np.ix_(*corners), of_bins)
    x, y, z = codes
    return Partition(Boxes(x, y, z, blocks.ravel(), np.pad(table, (0, AT_ONCE))), centres)


@numba.njit
def _survey(block: Labels) -> tuple[int, bool]:
    """Its voxels of tissue, and whether all have one label."""
    tissue = others = 0
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            for k in range(block.shape[2]):
                tissue += block[i, j, k] != 0
                others += block[i, j, k] != block[0, 0, 0]
    return tissue, others == 0


@numba.njit
def _is_free(free: Labels, label: int, x: tuple, y: tuple, z: tuple) -> bool:
    for i in range(x[0], x[1]):
        for j in range(y[0], y[1]):
            for k in range(z[0], z[1]):
                if free[i, j, k] != label:
                    return False
    return True


@numba.njit
def _take(free: Labels, i: int, j: int, k: int) -> tuple[int, int, int]:
    """Grow a box from this voxel, along each axis in turn, and clear it. Returns its far corner."""
    label, p, q, r, size = free[i, j, k], i + 1, j + 1, k + 1, 0
    while size != p + q + r:
        size = p + q + r
        r += _is_free(free, label, (i, p), (j, q), (r, r + 1))
        q += _is_free(free, label, (i, p), (q, q + 1), (k, r))
        p += _is_free(free, label, (p, p + 1), (j, q), (k, r))
    free[i:p, j:q, k:r] = 0
    return p, q, r


@numba.njit
def _packed(label: int, low: tuple, high: tuple) -> int:
    box = LARGEST_LABEL - label << LABEL_SHIFT
    for axis in range(3):
        box |= (LAST_PLACE + 1 - high[axis] | low[axis] << BEHIND_SHIFT) << DIGIT_BITS * axis
    return box


@cached
@numba.njit(nogil=True)
def _fill(labels: Labels, x: Integers, y: Integers, z: Integers) -> tuple[Any, Any, Any]:
    """Each block's first box, the boxes, and their centres.

    The outside is a box as large as the block, after all others. Empty blocks share box 0.
    """
    firsts = np.zeros((len(x) - 1, len(y) - 1, len(z) - 1), np.uint32)
    free = np.zeros((_SIDE + 1, _SIDE + 1, _SIDE + 1), np.uint8)
    outside = _packed(0, (0, 0, 0), (_SIDE, _SIDE, _SIDE)), 0, 0, 0
    boxes = [outside]  # with twice their centres
    for a, b, c in np.ndindex(firsts.shape):
        block = labels[x[a] : x[a + 1], y[b] : y[b + 1], z[c] : z[c + 1]]
        tissue, alike = _survey(block)
        if tissue == 0:
            continue
        firsts[a, b, c], (u, v, w) = len(boxes), (2 * x[a] - 2, 2 * y[b] - 2, 2 * z[c] - 2)
        if alike:
            p, q, r = block.shape
            boxes.append((_packed(block[0, 0, 0], (0, 0, 0), (p, q, r)), u + p, v + q, w + r))
            continue
        for i, j, k in np.ndindex(block.shape):
            free[i, j, k] = block[i, j, k]
        for i, j, k in np.ndindex(block.shape):
            if free[i, j, k]:
                p, q, r = _take(free, i, j, k)
                box = _packed(block[i, j, k], (i, j, k), (p, q, r))
                boxes.append((box, u + i + p, v + j + q, w + k + r))
        if tissue < block.size:
            boxes.append(outside)
    rows = np.array(boxes)
    return firsts, rows[:, 0].astype(np.uint32), (rows[:, 1:] / 2).astype(np.float32)
