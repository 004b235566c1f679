"""A DICOM series through SimpleITK, given as its folder or as one of its files."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.errors import InputError
from mcfmt.io.formats.images import itk
from mcfmt.scene.resample import Image
from mcfmt.scene.vectors import Floats

logger = logging.getLogger(__name__)

ENDINGS = (".dcm", ".dicom", ".ima")
_MODALITY, _DESCRIPTION, _SERIES = "0008|0060", "0008|103e", "0020|000e"
_GEOMETRY = {
    "ImagePositionPatient": ("0020|0032", 3),
    "ImageOrientationPatient": ("0020|0037", 6),
    "PixelSpacing": ("0028|0030", 2),
}

Series = dict[Path, Any]  # each file's reader


def is_dicom(file: Path) -> bool:
    """Scanners often give their files no ending."""
    if file.suffix.lower() in ENDINGS:
        return True
    try:
        with file.open("rb") as content:
            return content.read(132)[128:] == b"DICM"
    except OSError:
        return False


def files_of(path: Path) -> list[Path]:
    """Every DICOM file of the folder, since only their headers tell which belong together."""
    folder = path if path.is_dir() else path.parent
    found = [
        file
        for file in sorted(folder.glob("*"))
        if file.name[0] != "." and file.name.upper() != "DICOMDIR" and file.is_file()
        if file != path and is_dicom(file)
    ]
    return found if path.is_dir() else [path, *found]


def read(path: Path) -> Image:
    series = _chosen_series(path)
    file, first = next(iter(series.items()))
    if itk.tag(first, _MODALITY) == "SEG":
        raise InputError(f"{file}: is a DICOM segmentation object; export it as NRRD or NIfTI")
    itk.require_memory(first, path, len(series))
    if any(map(_has_frames, series.values())):
        if len(series) > 1:
            raise InputError(f"{path}: its series holds several volumes; name the file of one")
        image = _load(file, first)
        logger.warning(
            "%s: the places of its single frames are not read, so they are taken as evenly "
            "spaced, with voxels of %s mm",
            file,
            " × ".join(f"{side:g}" for side in image.spacing),
        )
        return image
    order, affine = _stacked(path, series)
    return Image(np.concatenate([_load(f, series[f]).values for f in order], axis=2), affine)


def _open(file: Path) -> Any:
    with itk.reading(file, "DICOM"):
        return itk.open_header(file, "GDCMImageIO")


def _load(file: Path, reader: Any) -> Image:
    with itk.reading(file, "DICOM"):
        return itk.load(reader)


def _has_frames(reader: Any) -> bool:
    return reader.GetSize()[2] > 1


def _chosen_series(path: Path) -> Series:
    named = None if path.is_dir() else _open(path)
    if named and _has_frames(named):
        return {path: named}
    by_id: dict[str, Series] = {}
    unread = []
    for file in files_of(path):
        try:
            reader = _open(file)
        except InputError:
            unread.append(file.name)
            continue
        by_id.setdefault(itk.tag(reader, _SERIES), {})[file] = reader
    if unread:
        logger.warning(
            "%s: left out %d DICOM files without a readable image, such as %s",
            path,
            len(unread),
            unread[0],
        )
    if named:
        return by_id[itk.tag(named, _SERIES)]
    # A lone picture, such as a scout view, is no rival to a volume.
    volumes = [s for s in by_id.values() if len(s) > 1 or _has_frames(*s.values())]
    if len(volumes) == 1:
        return volumes[0]
    if not volumes:
        raise InputError(f"{path}: holds no DICOM series of several slices; check the path")
    choices = (
        f"{file.name} ({itk.tag(reader, _DESCRIPTION) or 'unnamed'}, {len(series)} files)"
        for series in volumes[:8]
        for file, reader in list(series.items())[:1]
    )
    raise InputError(
        f"{path}: holds {len(volumes)} DICOM series; name a file of one: {', '.join(choices)}"
    )


def _numbers(series: Series, name: str) -> Floats:
    """A row for each slice. ITK would put a default in place of a missing tag."""
    (key, count), rows = _GEOMETRY[name], []
    for file, reader in series.items():
        try:
            rows.append(np.array(itk.tag(reader, key).split("\\"), float).reshape(count))
        except ValueError:
            raise InputError(f"{file}: has no valid {name}; export the series again") from None
    return np.array(rows)


def _stacked(path: Path, series: Series) -> tuple[list[Path], Floats]:
    """The files in the order of their places, and the affine, which a tilted gantry shears."""
    if len(series) == 1:
        raise InputError(f"{path}: is one slice; put the rest of its series in the same folder")
    places, axes, pixels = (_numbers(series, name) for name in _GEOMETRY)
    sizes = np.array([reader.GetSize() for reader in series.values()])
    if any(np.ptp(rows, axis=0).max() > 1e-3 for rows in (axes, pixels / pixels.max(), sizes)):
        raise InputError(f"{path}: its slices differ in size or orientation; keep one stack")
    across, down = axes[0].reshape(2, 3)
    order = np.argsort(places @ np.cross(across, down), kind="stable")
    files, places = [*map(list(series).__getitem__, order)], places[order]
    gaps = np.linalg.norm(np.diff(places, axis=0), axis=1)
    if gaps[k := gaps.argmin()] <= 1e-3 * gaps.max():
        raise InputError(
            f"{path}: {files[k].name} and {files[k + 1].name} lie at the same place; "
            "keep one copy, echo or time point"
        )
    step, usual = (places[-1] - places[0]) / len(gaps), np.sort(gaps)[(len(gaps) - 1) // 2]
    even = places[0] + np.outer(np.arange(len(places)), step)
    if np.linalg.norm(places - even, axis=1).max() > usual / 10:
        k = np.abs(gaps - usual).argmax()
        raise InputError(
            f"{path}: its slices are uneven: {files[k].name} and {files[k + 1].name} lie "
            f"{gaps[k]:.4g} mm apart, and others {usual:.4g}; add the missing ones, or resample it"
        )
    # PixelSpacing gives the distance between rows first.
    columns = np.column_stack([across * pixels[0, 1], down * pixels[0, 0], step, places[0]])
    return files, np.vstack([columns, (0, 0, 0, 1)])
