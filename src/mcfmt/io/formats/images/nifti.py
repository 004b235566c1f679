"""NIfTI, whose world is RAS, in one file or a pair; and Analyze 7.5, which has no world."""

import itertools
import logging
import math
import re
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mcfmt import memory
from mcfmt.errors import InputError
from mcfmt.io.formats.images.lengths import millimetres
from mcfmt.io.formats.images.quiet import quiet
from mcfmt.scene.voxelise.resample import Image
from mcfmt.text import parsing

logger = logging.getLogger(__name__)

Transform = Literal["sform", "qform"]

PAIR = (".hdr", ".img", ".hdr.gz", ".img.gz")
_MM_BY_CODE = {1: 1e3, 3: 1e-3}  # the low three bits of xyzt_units: metres and microns


def files_of(path: Path) -> list[Path]:
    """Of a pair: the header, the voxels, and any matrix that SPM has left beside them."""
    if not (named := re.fullmatch(r"(?is)(.*)\.(hdr|img)(\.gz)?", path.name)):
        return [path]

    def beside(ending: str) -> Path:
        ending = ending.upper() if named[2].isupper() else ending
        files = [path.with_name(f"{named[1]}.{ending}{gz}") for gz in (named[3] or "", "", ".gz")]
        return path if ending == named[2] else next(filter(Path.is_file, files), files[0])

    pair = [beside("hdr"), beside("img")]
    has_matrix = beside("mat").is_file() and pair[0].is_file() and _is_analyze(pair[0])
    return pair + [beside("mat")] * has_matrix


def _header(file: Path) -> Any:
    """The header as it is written. nibabel would put 1 in place of a voxel size of 0."""
    import nibabel

    with parsing(file, "NIfTI or Analyze"), nibabel.openers.ImageOpener(str(file)) as content:
        block = content.read(540)
        kinds: Any = nibabel.Nifti2Header, nibabel.Nifti1Header, nibabel.Spm2AnalyzeHeader
        for kind in kinds:
            if kind.may_contain_header(block) or kind is kinds[-1]:
                header = kind(block[: kind.sizeof_hdr], check=False)
                if header["sizeof_hdr"] == kind.sizeof_hdr:
                    return header
        raise ValueError("it has no such header")


def _is_analyze(file: Path) -> bool:
    return _header(file).get("sform_code") is None


def has_frame(path: Path) -> bool:
    first, *others = files_of(path)
    return len(others) != 1 or not first.is_file() or not _is_analyze(first)


def stated_sides(path: Path) -> tuple[float | None, ...]:
    """The sides of an Analyze file's voxels, in mm."""
    header = _header(files_of(path)[0])
    unit = millimetres(header["vox_units"].item().decode("latin-1").strip(". \0")) or 1
    return tuple(float(f"{abs(side) * unit:.6g}") or None for side in header["pixdim"][1:4])


def require_one_frame(path: Path, *, may_move: bool) -> None:
    file = files_of(path)[0]
    if file.is_file() and (rival := _rival_of_sform(_header(file), may_move=may_move)):
        raise InputError(
            f"{path}: its sform and {rival} disagree, so programs differ on where the body lies; "
            "set transform to sform or qform, whichever your positions go by, or save it with one"
        )


def read(path: Path, transform: Transform | None = None) -> Image:
    """By the `transform` that is named, or else by the sform, the qform or pixdim."""
    files = files_of(path)
    if path.is_file() and (missing := [file for file in files if not file.is_file()]):
        raise InputError(f"{path}: is half of a pair, and {missing[0].name} is missing; add it")
    with parsing(path, "NIfTI or Analyze"), quiet("nibabel.global"):
        header = _header(files[0])
        memory.require(16 * math.prod(header.get_data_shape()), str(path), "crop or downsample it")
        image = _load(files, header)
        values = np.asarray(image.dataobj)
        if image.get_data_dtype().kind in "iu" and values.dtype.kind == "f":
            values = _unquantised(values, abs(image.dataobj.slope))
        if _is_analyze(files[0]):
            return Image(values, image.affine.copy())
        # Two codes name two worlds, such as the scanner's and an atlas's.
        has_two_worlds = header["sform_code"] != header["qform_code"]
        if not transform and (rival := _rival_of_sform(header, may_move=has_two_worlds)):
            logger.warning("%s: its sform and %s disagree; the sform was taken", path, rival)
        if header["sform_code"] and transform != "qform":
            affine = header.get_sform()
        elif not header["pixdim"][1:4].all():
            raise InputError(f"{path}: does not say how large its voxels are; set its pixdim")
        elif header["qform_code"]:
            affine = image.header.get_qform()
        else:
            logger.warning("%s: has no orientation, so its axes are taken as x, y and z", path)
            affine = np.diag([*image.header["pixdim"][1:4], 1.0])
        affine[:3] *= _MM_BY_CODE.get(int(header["xyzt_units"]) & 7, 1)
        return Image(values, affine)


def _load(files: list[Path], header: Any) -> Any:
    """nibabel finds the other half of a pair only if both are packed, or neither."""
    import nibabel

    if len(files) == 1:
        return nibabel.load(files[0])
    pairs: Any = {
        nibabel.Nifti1Header: nibabel.Nifti1Pair,
        nibabel.Nifti2Header: nibabel.Nifti2Pair,
    }
    kind = pairs.get(type(header), nibabel.Spm2AnalyzeImage)
    names = {"mat": ""} | dict(zip(("header", "image", "mat"), map(str, files), strict=False))
    return kind.from_file_map(kind.make_file_map(names))


def _rival_of_sform(header: Any, *, may_move: bool) -> str | None:
    """The field, if any, that puts a voxel more than a tenth of its side from where the sform does.

    If the body `may_move`, a qform that only turns and shifts it is no rival.
    """
    if not header.get("sform_code") or not header["pixdim"][1:4].all():
        return None
    sform, header = header.get_sform(), header.copy()
    header["pixdim"] = [np.copysign(1, header["pixdim"][0] or 1), *np.abs(header["pixdim"][1:])]
    sides, counts = np.linalg.norm(sform[:3, :3], axis=0), header["dim"][1:4]
    if not header["qform_code"]:
        drift = np.abs(header["pixdim"][1:4] - sides) * counts
        is_unset = np.all(header["pixdim"][1:4] == 1)
        return "pixdim" if np.any(drift > sides / 10) and not is_unset else None
    try:
        qform = header.get_qform()
    except ValueError:  # its quaternion is no rotation
        return "qform"
    turn = sform[:3, :3] @ np.linalg.inv(qform[:3, :3])
    if may_move and np.linalg.det(turn) > 0 and np.allclose(turn @ turn.T, np.eye(3), atol=1e-3):
        return None
    corners = np.array([(*c, 1) for c in itertools.product(*((0, n) for n in counts))])
    return "qform" if np.abs(corners @ (qform - sform).T).max() > sides.min() / 10 else None


def _unquantised(values: NDArray[Any], step: float) -> NDArray[Any]:
    """Whole numbers that were stored in steps of a slope come back up to half a step off."""
    # Plane by plane, since a CT in floats may be a GB.
    is_whole = step < 0.9 and all(np.abs(p - np.rint(p)).max() <= 0.52 * step for p in values.T)
    return np.rint(values) if is_whole else values
