"""The body within its skin: with its lungs and gas, and without loose parts.

Lengths are in voxels of 0.3 mm.
"""

import numpy as np
from scipy import ndimage

from mcfmt.errors import InputError
from mcfmt.scene.ct.averaging import STEP
from mcfmt.scene.ct.morphology import closed, dilated, eroded, opened, pieces
from mcfmt.scene.ct.units import AIR, GAS, Field
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats, Vector, show
from mcfmt.scene.voxelise import hollows

_NECK = 4.2  # the radius of what is too thin to hold a part to the body: tubing, a marker's foot
_AIRWAY = 2.3  # the radius of a windpipe
_LUNG, _METAL = 0.75, 2.8  # the greatest density of the one, and the least of the other
_RIVAL = 0.4  # of the largest piece. Another so large may be the one that is meant


def body_of(density: Field, affine: Floats, inside: Vector | None) -> Mask:
    """Return the largest thick piece, or the one around the point `inside`.

    `density` is 0 in air and 1 in water.
    """
    solid = density > 0.5
    # A lung may be darker than the skin's threshold, and open through an airway or a cut.
    ringed = hollows.ringed_in_a_plane(np.pad(~solid, 1, constant_values=True))[1:-1, 1:-1, 1:-1]
    solid |= ringed & opened((density > 1 - GAS / AIR) & (density < _LUNG), 1.5)
    solid |= _gas_pockets(solid)
    core = _chosen(eroded(solid, _NECK), affine, inside)
    core &= density < _METAL  # a marker blooms, and so seems to have a broad foot
    return closed(solid & dilated(core, _NECK + 1.5), _AIRWAY)


def _gas_pockets(solid: Mask) -> Mask:
    """Return the hollows that lie amid thick tissue, unlike those of a tube or a nose cone."""
    empty = np.zeros_like(solid)
    found = hollows.find(solid.view(np.uint8), STEP, carved=empty)
    empty[*found.cavities.T] = True
    if found.cavities.size:
        thick, amid = opened(solid, _NECK), np.zeros_like(solid)
        for axis in range(3):
            ahead = np.logical_or.accumulate(np.flip(thick, axis), axis)
            amid |= np.logical_or.accumulate(thick, axis) & np.flip(ahead, axis)
        numbers, sizes = pieces(empty)
        empty = (np.bincount(numbers[empty & amid], minlength=len(sizes)) > 0.6 * sizes)[numbers]
    empty[*found.specks.T] = True
    return empty


def _chosen(cores: Mask, affine: Floats, inside: Vector | None) -> Mask:
    numbers, sizes = pieces(cores)
    if not sizes.any():
        raise InputError("shows no body, only thin parts; check the file, or thresholds.skin")
    if inside is not None:
        index = np.rint(np.linalg.solve(affine, [*inside, 1])[:3]).astype(int)
        around = numbers[tuple(slice(max(k - 6, 0), max(k + 7, 0)) for k in index)]
        if not around.any():
            raise InputError(f"inside: {show(inside)} lies in no body; give a point in the trunk")
        return numbers == np.bincount(around[around > 0]).argmax()
    if len(rivals := np.flatnonzero(sizes > _RIVAL * sizes.max())) > 1:
        centres = ndimage.center_of_mass(cores, numbers, rivals)
        places = " and ".join(show((affine @ [*centre, 1])[:3].round(1)) for centre in centres)
        raise InputError(
            f"shows {len(rivals)} bodies, around {places}; set inside to a point in the one to keep"
        )
    return numbers == sizes.argmax()
