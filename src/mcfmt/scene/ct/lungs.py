"""Tell a body's lungs from the gas in its gut. Lengths are in voxels of 0.3 mm.

Lung is broad, and darker than fat throughout. Gas is as dark as air wherever it is broad.
"""

import numpy as np
from scipy import ndimage

from mcfmt.scene.ct.morphology import closed, dilated, eroded, opened, pieces
from mcfmt.scene.ct.units import GAS, SOFT, Field
from mcfmt.scene.shapes import Mask

_BRONCHUS = 2.5  # the radius above which air is a pocket of gas
_BLUR = 3.0  # how far the rim of such a pocket looks like lung
_BROAD = 3.0
_LEAST_SIZE = 750  # 20 mm³
_BETWEEN = 10  # the widest gap between two lobes
_ALIKE = 150.0  # HU between two lobes


def lungs_of(field: Field, body: Mask, threshold: float) -> Mask:
    """`field` is in HU, and lung lies below `threshold`."""
    within = eroded(body, 1.5)
    within &= ~dilated(opened(body & (field < GAS), _BRONCHUS), _BLUR)
    dark = within & (field < threshold)
    numbers, sizes = pieces(opened(dark, 1.8))
    cores = np.where(eroded(dark, _BROAD), numbers, 0)
    broad = np.flatnonzero(np.bincount(cores.ravel(), minlength=len(sizes)) * (sizes > _LEAST_SIZE))
    levels = {k: float(ndimage.median(field, cores, k)) for k in broad}
    if not (lobes := [k for k in broad if GAS < levels[k] < threshold - 50]):
        return np.zeros_like(body)
    largest = max(lobes, key=lambda k: sizes[k])
    beside = numbers[dilated(numbers == largest, _BETWEEN)]
    lobes = [k for k in lobes if k in beside and abs(levels[k] - levels[largest]) < _ALIKE]
    # Its edge lies halfway to the tissue around it, and vessels belong to it.
    edge = max(threshold, (levels[largest] + SOFT) / 2)
    return closed(dilated(np.isin(numbers, lobes), 3) & within & (field < edge), 1.5)
