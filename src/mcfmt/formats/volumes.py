"""3-D images: NIfTI, MetaImage, MATLAB, NumPy and TIFF in, and NIfTI out."""

import gzip
import logging
import math
import re
import zlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mcfmt import memory
from mcfmt.atomic import replacing
from mcfmt.errors import InputError
from mcfmt.formats import matlab, tiff
from mcfmt.formats.text import parsing, read_bytes, read_text
from mcfmt.scene.grid import Grid
from mcfmt.scene.resample import Image
from mcfmt.scene.vectors import Floats, Vector

logger = logging.getLogger(__name__)

World = Literal["LPS", "RAS"]

NIFTI, METAIMAGE = (".nii", ".nii.gz"), (".mha", ".mhd")
_MM = {"meter": 1e3, "micron": 1e-3}
_META_TYPES = {
    "MET_CHAR": "i1", "MET_UCHAR": "u1", "MET_SHORT": "i2", "MET_USHORT": "u2",
    "MET_INT": "i4", "MET_UINT": "u4", "MET_LONG": "i4", "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8", "MET_ULONG_LONG": "u8", "MET_FLOAT": "f4", "MET_DOUBLE": "f8",
}  # fmt: skip


def is_kind(path: str | Path, endings: tuple[str, ...]) -> bool:
    return str(path).lower().endswith(endings)


def world_of(path: Path) -> World | None:
    """None for a file without a frame of its own."""
    return "LPS" if is_kind(path, METAIMAGE) else "RAS" if is_kind(path, NIFTI) else None


def files_of_image(path: Path) -> list[Path]:
    if is_kind(path, (".mhd",)) and path.is_file():
        name = re.search(r"ElementDataFile *= *(?!LOCAL)(\S.*?)\s*$", read_text(path), re.M)
        return [path, path.parent / name[1]] if name else [path]
    return tiff.files_of(path)


def read_image(
    path: Path,
    *,
    variable: str | None = None,
    spacing: Vector | None = None,
    voxel: float | None = None,
    origin: Vector | None = None,
) -> Image:
    """A file without a frame of its own takes `spacing`, or else `voxel`, and `origin`."""
    if is_kind(path, NIFTI + METAIMAGE):
        if spacing or origin or variable:
            raise InputError(f"{path}: has its own frame; remove spacing, origin and variable")
        values, affine = _nifti(path) if is_kind(path, NIFTI) else _metaimage(path)
    else:
        values, own = _bare(path, variable)
        if not (sides := spacing or own or (voxel and (voxel,) * 3)):
            raise InputError(f"{path}: does not say how large its voxels are; give spacing")
        affine = np.diag([*sides, 1.0])
        affine[:3, 3] = np.add(origin or 0, np.divide(sides, 2))
    if values.ndim > 3 and math.prod(values.shape[3:]) == 1:
        values = values.reshape(values.shape[:3])
    if values.ndim != 3 or values.dtype.kind not in "buif":
        raise InputError(
            f"{path}: holds {values.dtype} of shape {values.shape}; give one 3-D image"
        )
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine) < 4:
        raise InputError(f"{path}: its spacing or orientation is degenerate; mend its header")
    return Image(values, affine)


def _bare(path: Path, variable: str | None) -> tuple[NDArray[Any], Vector | None]:
    if is_kind(path, (".mat",)):
        return np.asarray(matlab.read_array(path, variable)), None
    if is_kind(path, (".npy", ".npz")):
        with parsing(path, "a NumPy array"):
            found = np.load(path, allow_pickle=False)
            if isinstance(found, np.ndarray):
                return found, None
            if variable not in found and (variable or len(found) != 1):
                raise InputError(f"{path}: holds the arrays {list(found)}; name one as variable")
            return found[variable or next(iter(found))], None
    if is_kind(path, tiff.ENDINGS) or path.is_dir():
        return tiff.read_frames(path).T, tiff.spacing(path)
    raise InputError(f"{path}: unknown ending; give .nii, .mha, .mhd, .mat, .npy or .tif")


def _nifti(path: Path) -> tuple[NDArray[Any], Floats]:
    import nibabel

    with parsing(path, "NIfTI"):
        image: Any = nibabel.load(path)
        memory.require(16 * math.prod(image.shape), str(path), "crop or downsample it")
        header, affine = image.header, image.affine.copy()
        if not (header["sform_code"] or header["qform_code"]):
            logger.warning("%s: has no orientation, so its axes are taken as x, y and z", path)
            affine = np.diag([*header.get_zooms()[:3], 1.0])
        affine[:3] *= _MM.get(header.get_xyzt_units()[0], 1)
        return np.asarray(image.dataobj), affine


def _metaimage(path: Path) -> tuple[NDArray[Any], Floats]:
    with parsing(path, "MetaImage"):
        raw = read_bytes(path)
        if not (end := re.search(rb"ElementDataFile *= *([^\r\n]*)(\r?\n|$)", raw)):
            raise InputError(f"{path}: ElementDataFile is missing; give a MetaImage")
        header = dict(
            re.findall(r"(\w+) *= *(.*?)\s*$", raw[: end.start()].decode("latin-1"), re.M)
        )

        def numbers(default: str, *keys: str) -> Floats:
            return np.array(next((header[k] for k in keys if k in header), default).split(), float)

        def is_set(*keys: str) -> bool:
            return any(header.get(key, "").lower() == "true" for key in keys)

        shape = [int(size) for size in header["DimSize"].split()]
        if len(shape) != 3 or header.get("ElementNumberOfChannels", "1") != "1":
            raise InputError(f"{path}: DimSize is {shape}; give a 3-D image of one channel")
        memory.require(16 * math.prod(shape), str(path), "crop or downsample it")
        name = end[1].decode().strip()
        data = raw[end.end() :] if name == "LOCAL" else read_bytes(path.parent / name)
        order = ">" if is_set("BinaryDataByteOrderMSB", "ElementByteOrderMSB") else "<"
        dtype = np.dtype(order + _META_TYPES[header["ElementType"]])
        skip = int(header.get("HeaderSize", 0))
        data = data[-dtype.itemsize * math.prod(shape) if skip < 0 else skip :]
        values = np.frombuffer(zlib.decompress(data) if is_set("CompressedData") else data, dtype)
        # Each three numbers are the direction of one of the file's axes.
        axes = numbers("1 0 0 0 1 0 0 0 1", "TransformMatrix", "Rotation", "Orientation")
        affine = np.eye(4)
        affine[:3, :3] = axes.reshape(3, 3).T * numbers("1 1 1", "ElementSpacing", "ElementSize")
        affine[:3, 3] = numbers("0 0 0", "Offset", "Origin", "Position")
        return values[: math.prod(shape)].reshape(shape, order="F"), affine


def write_nifti(
    path: str | Path,
    values: Floats,
    grid: Grid,
    description: str,
    *,
    lps: bool = False,
    seconds: float | None = None,
) -> None:
    """`lps` says that the world is MetaImage's, whose x and y run against NIfTI's.

    `seconds` is the step of a fourth axis.
    """
    import nibabel

    affine = grid.affine()
    affine[:2] *= -1 if lps else 1
    image: Any = nibabel.Nifti1Image(values.astype(np.float32), affine)
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header["descrip"] = description.encode()[:79]
    image.header.set_xyzt_units("mm", "usec" if seconds else None)
    if seconds:
        image.header["pixdim"][4] = seconds * 1e6
    data = image.to_bytes()
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(data, 1, mtime=0) if is_kind(path, (".gz",)) else data)
