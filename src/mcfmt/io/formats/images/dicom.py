"""A DICOM series, given as its folder or as one of its files.

pydicom reads the headers, since ITK puts defaults in place of tags that it misses. ITK reads the
pixels, since it unpacks every compression.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt import memory
from mcfmt.errors import InputError
from mcfmt.io.formats.images import dicom_places, itk
from mcfmt.io.formats.images.dicom_places import Series, count_frames
from mcfmt.io.formats.images.quiet import quiet
from mcfmt.scene.voxelise.resample import Image
from mcfmt.text import parsing

ENDINGS = (".dcm", ".dicom", ".ima")
_PIXELS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_UNDEFINED = 0xFFFFFFFF  # the length of compressed pixels


def is_dicom(file: Path) -> bool:
    """Scanners often give their files no ending."""
    if file.suffix.lower() in ENDINGS:
        return True
    try:
        with file.open("rb") as content:
            return content.read(132)[128:] == b"DICM"
    except OSError:
        return False


def _beside(path: Path) -> list[Path]:
    found = sorted((path if path.is_dir() else path.parent).glob("*"))
    return [f for f in found if f.name[0] != "." and f.name.upper() != "DICOMDIR" and f.is_file()]


def files_of(path: Path) -> list[Path]:
    """Every DICOM file of the folder, since only their headers tell which belong together."""
    found = [file for file in _beside(path) if file != path and is_dicom(file)]
    return found if path.is_dir() else [path, *found]


def read(path: Path) -> Image:
    with quiet("pydicom"):
        series = _chosen_series(path)
        if any(header.get("Modality") == "SEG" for header in series.values()):
            raise InputError(f"{path}: is a DICOM segmentation object; export it as NRRD or NIfTI")
        count = sum(count_frames(own) * own.Rows * own.Columns for own in series.values())
        memory.require(16 * count, str(path), "crop or downsample it")
        order, affine = dicom_places.stacked(path, series)
    frames = [frame for file in series for frame in _pixels(file).swapaxes(0, 2)]
    return Image(np.stack([frames[k] for k in order]).swapaxes(0, 2), affine)


def _pixels(file: Path) -> Any:
    with itk.reading(file, "DICOM"):
        return itk.load(itk.open_header(file, "GDCMImageIO")).values


def _header(file: Path) -> Any:
    """None for a sound file that holds no image, such as a dose report."""
    import pydicom

    with parsing(file, "DICOM"):
        header: Any = pydicom.dcmread(file, defer_size=4096, force=True)
        for key in filter(header.__contains__, _PIXELS):
            raw = header.get_item(key, keep_deferred=True)
            is_plain = raw.length != _UNDEFINED and not _is_deflated(header)
            if is_plain and raw.value_tell + raw.length > file.stat().st_size:
                raise ValueError("it is cut short")
            if header.Rows and header.Columns and count_frames(header):
                return header
        kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
        if not (kind and header) or "Image Storage" in kind.name or "Rows" in header:
            raise ValueError("it is empty, damaged or cut short")
    return None


def _is_deflated(header: Any) -> bool:
    return "Deflated" in getattr(header.file_meta.get("TransferSyntaxUID"), "name", "")


def _chosen_series(path: Path) -> Series:
    named = None if path.is_dir() else _header(path)
    if named is None and not path.is_dir():
        raise InputError(f"{path}: holds no image; name a slice, or the folder")
    if named and count_frames(named) > 1 and "ConcatenationUID" not in named:
        return {path: named}
    by_id: dict[str, Series] = {}
    for file in files_of(path):
        if header := _header(file):
            by_id.setdefault(header.get("SeriesInstanceUID"), {})[file] = header
    series = by_id[named.get("SeriesInstanceUID")] if named else _only_volume(path, by_id)
    # A slice without an ending that was copied badly is known only by its name.
    forms = {re.sub(r"\d+", "#", file.name) for file in series}
    for file in _beside(path):
        if re.sub(r"\d+", "#", file.name) in forms and not is_dicom(file):
            raise InputError(f"{file}: is named like a slice, but empty or damaged; copy it again")
    return series


def _only_volume(path: Path, by_id: dict[str, Series]) -> Series:
    # A lone picture, such as a scout view, is no rival to a volume.
    volumes = [own for own in by_id.values() if sum(map(count_frames, own.values())) > 1]
    if len(volumes) == 1:
        return volumes[0]
    if not volumes:
        raise InputError(f"{path}: holds no DICOM series of several slices; check the path")
    choices = (
        f"{file.name} ({header.get('SeriesDescription') or 'unnamed'}, {len(series)} files)"
        for series in volumes[:8]
        for file, header in list(series.items())[:1]
    )
    raise InputError(
        f"{path}: holds {len(volumes)} DICOM series; name a file of one: {', '.join(choices)}"
    )
