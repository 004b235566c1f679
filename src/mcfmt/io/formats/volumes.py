"""3-D images: NIfTI, Analyze, NRRD, MetaImage, DICOM, MATLAB, NumPy and TIFF in; NIfTI out."""

import gzip
import logging
import math
from contextlib import nullcontext, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mcfmt.atomic import replacing
from mcfmt.errors import InputError
from mcfmt.io.formats.images import dicom, metaimage, nifti, nrrd, tiff, tiff_spacing
from mcfmt.io.formats.images.tiff_spacing import UNSTATED, Sides
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Vector
from mcfmt.scene.voxelise.resample import Image
from mcfmt.tables import matlab
from mcfmt.text import parsing

logger = logging.getLogger(__name__)

World = Literal["LPS", "RAS"]

NIFTI, METAIMAGE, NRRD = (".nii", ".nii.gz"), (".mha", ".mhd"), (".nrrd", ".nhdr")
_NUMPY = (".npy", ".npz")


def is_kind(path: str | Path, endings: tuple[str, ...]) -> bool:
    return str(path).lower().endswith(endings)


def _format(path: Path) -> ModuleType | None:
    """The reader of a format that places its voxels in a world."""
    if path.is_dir():
        # Either kind may have a preview of the other beside it.
        return dicom if len(dicom.files_of(path)) >= max(len(tiff.in_folder(path)), 1) else None
    if is_kind(path, (".img",)) and dicom.is_dicom(path):
        return dicom
    for endings, reader in ((NIFTI + nifti.PAIR, nifti), (METAIMAGE, metaimage), (NRRD, nrrd)):
        if is_kind(path, endings):
            return reader
    is_bare = is_kind(path, (".mat", *_NUMPY, *tiff.ENDINGS))
    return dicom if not is_bare and dicom.is_dicom(path) else None


def world_of(path: Path) -> World | None:
    """None for a file without a frame of its own."""
    if (reader := _format(path)) is nifti:
        return "RAS" if nifti.has_frame(path) else None
    return "LPS" if reader else None


def files_of_image(path: Path) -> list[Path]:
    """Every file that is read, as far as those that are here tell."""
    if not (reader := _format(path)) and path.is_dir() and not tiff.in_folder(path):
        return [path]
    return (reader or tiff).files_of(path)


def require_one_frame(path: Path, *, may_move: bool) -> None:
    """Refuse a file whose header places it in two ways; if it `may_move`, only in two shapes."""
    if _format(path) is nifti:
        nifti.require_one_frame(path, may_move=may_move)


def read_image(
    path: Path,
    *,
    variable: str | None = None,
    spacing: Vector | None = None,
    voxel: float | None = None,
    origin: Vector | None = None,
    world: World | None = None,
    transform: nifti.Transform | None = None,
) -> Image:
    """A file without a frame of its own takes `origin`, and `spacing`, its own or else `voxel`.

    One with a frame is turned into `world`, if that is given.
    """
    reader = _format(path)
    if transform and reader is not nifti:
        raise InputError(f"{path}: is not NIfTI; remove transform")
    if reader and (reader not in (nrrd, nifti) or reader.has_frame(path)):
        if spacing or origin or variable:
            raise InputError(f"{path}: has its own frame; remove spacing, origin and variable")
        image = nifti.read(path, transform) if transform else reader.read(path)
        values, affine = image.values, image.affine
        affine[:2] *= -1 if world not in (None, world_of(path)) else 1
    else:
        values, stated = _bare(path, variable, spacing)
        sides = _sides(path, stated, spacing, voxel)
        affine = np.diag([*sides, 1.0])
        affine[:3, 3] = np.add(origin or 0, np.divide(sides, 2))
    if values.ndim > 3 and math.prod(values.shape[3:]) == 1:
        values = values.reshape(values.shape[:3])
    if values.ndim != 3 or values.dtype.kind not in "buif":
        raise InputError(
            f"{path}: holds {values.dtype} of shape {values.shape}; give one 3-D image"
            + ", without channels or time points" * (values.ndim > 3)
        )
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError(f"{path}: its spacing or orientation is degenerate; mend its header")
    return Image(values, affine)


def _bare(path: Path, variable: str | None, spacing: Vector | None) -> tuple[NDArray[Any], Sides]:
    if is_kind(path, (".mat",)):
        return np.asarray(matlab.read_array(path, variable)), UNSTATED
    if is_kind(path, _NUMPY):
        with parsing(path, "a NumPy array"):
            found = np.load(path, allow_pickle=False)
            if isinstance(found, np.ndarray):
                return found, UNSTATED
            if variable not in found and (variable or len(found) != 1):
                raise InputError(f"{path}: holds the arrays {list(found)}; name one as variable")
            return found[variable or next(iter(found))], UNSTATED
    if is_kind(path, NRRD):
        return nrrd.read(path).values, UNSTATED
    if is_kind(path, nifti.PAIR):
        return nifti.read(path).values, nifti.stated_sides(path)
    if path.is_dir() and not tiff.in_folder(path):
        raise InputError(f"{path}: holds no TIFF or DICOM file; name the folder of the slices")
    if is_kind(path, tiff.ENDINGS) or path.is_dir():
        values, stated = tiff.read_slices(path).T, UNSTATED
        with suppress(InputError) if spacing else nullcontext():
            stated = tiff_spacing.stated(path)
        return values, stated
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    raise InputError(
        f"{path}: unknown ending; give .nii, .hdr, .nrrd, .mha, .mhd, .dcm, .mat, .npy or .tif"
    )


def _shown(sides: Sides) -> str:
    return " × ".join(f"{side:g}" if side else "?" for side in sides)


def _sides(path: Path, own: Sides, spacing: Vector | None, voxel: float | None) -> list[float]:
    def agrees(sides: Vector) -> bool:
        return all(math.isclose(a, b, rel_tol=1e-3) for a, b in zip(own, sides, strict=True) if a)

    if spacing:
        if not agrees(spacing):
            logger.warning(
                "%s: states voxels of %s mm, but the study's spacing of %s mm was taken",
                path,
                _shown(own),
                _shown(spacing),
            )
        return list(spacing)
    if all(own):
        return [side for side in own if side]
    if voxel and agrees((voxel, voxel, voxel)) and 0 not in own:
        return [voxel] * 3
    if any(own):
        raise InputError(f"{path}: gives its voxels only as {_shown(own)} mm; give spacing")
    raise InputError(f"{path}: does not say how large its voxels are; give spacing")


def write_nifti(
    path: str | Path,
    values: NDArray[Any],
    grid: Grid,
    description: str,
    *,
    lps: bool = False,
    seconds: float | None = None,
) -> None:
    """`lps` says that the world is LPS, whose x and y run against NIfTI's.

    `seconds` is the step of a fourth axis. Labels stay bytes, and all else becomes float32.
    """
    import nibabel

    affine = grid.affine()
    affine[:2] *= -1 if lps else 1
    image: Any = nibabel.Nifti1Image(
        values if values.dtype == np.uint8 else values.astype(np.float32), affine
    )
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header["descrip"] = description.encode()[:79]
    image.header.set_xyzt_units("mm", "usec" if seconds else None)
    if seconds:
        image.header["pixdim"][4] = seconds * 1e6
    data = image.to_bytes()
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(data, 1, mtime=0) if is_kind(path, (".gz",)) else data)
