"""NIfTI, whose world is RAS."""

import itertools
import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcfmt import memory
from mcfmt.scene.resample import Image
from mcfmt.scene.vectors import Floats
from mcfmt.text import parsing

logger = logging.getLogger(__name__)

_MM_BY_CODE = {1: 1e3, 3: 1e-3}  # the low three bits of xyzt_units: metres and microns


def read(path: Path) -> Image:
    import nibabel

    with parsing(path, "NIfTI"):
        image: Any = nibabel.load(path)
        memory.require(16 * math.prod(image.shape), str(path), "crop or downsample it")
        header, affine = image.header, image.affine.copy()
        if header["sform_code"]:
            if rival := _rival_of_sform(header, affine):
                logger.warning(
                    "%s: its sform and %s disagree, so other programs may place it elsewhere; "
                    "the sform was taken",
                    path,
                    rival,
                )
        elif not header["qform_code"]:
            logger.warning("%s: has no orientation, so its axes are taken as x, y and z", path)
            affine = np.diag([*header["pixdim"][1:4], 1.0])
        affine[:3] *= _MM_BY_CODE.get(int(header["xyzt_units"]) & 7, 1)
        values = np.asarray(image.dataobj)
        if image.get_data_dtype().kind in "iu" and values.dtype.kind == "f":
            values = _unquantised(values, abs(image.dataobj.slope))
        return Image(values, affine)


def _rival_of_sform(header: Any, sform: Floats) -> str | None:
    """The field, if any, by which a voxel would lie more than a tenth of its side elsewhere."""
    sides, counts = np.linalg.norm(sform[:3, :3], axis=0), header["dim"][1:4]
    if not header["qform_code"]:
        drift = np.abs(header["pixdim"][1:4] - sides) * counts
        return "pixdim" if np.any(drift > sides / 10) else None
    try:
        qform = header.get_qform()
    except ValueError:  # its quaternion is no rotation
        return "qform"
    corners = np.array([(*c, 1) for c in itertools.product(*((0, n) for n in counts))])
    return "qform" if np.abs(corners @ (qform - sform).T).max() > sides.min() / 10 else None


def _unquantised(values: NDArray[Any], step: float) -> NDArray[Any]:
    """Whole numbers that were stored in steps of a slope come back up to half a step off."""
    whole = np.rint(values)
    is_whole = step < 0.9 and np.abs(values - whole).max() <= 0.52 * step
    return whole if is_whole else values
