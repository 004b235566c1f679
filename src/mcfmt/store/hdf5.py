"""What all our HDF5 files share: a kind, a format version, units, and an atomic write."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mcfmt.atomic import replacing
from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.medium import Medium

FORMAT_VERSION = 1
FLUENCE, FRACTION = "1/mm^2", "1"
_MEDIUM = np.dtype([(field.name, "f8") for field in fields(Medium)])


@contextmanager
def writing(path: str | Path, kind: str) -> Iterator[h5py.File]:
    # Built in memory, because the HDF5 library does not recover from a write that fails.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs.update(
            format=f"mcfmt/{kind}",
            format_version=FORMAT_VERSION,
            mcfmt_version=import_module("mcfmt").__version__,
        )
        yield file
    with replacing(path) as scratch:
        scratch.write_bytes(image.getbuffer())


@contextmanager
def reading(path: str | Path, *kinds: str) -> Iterator[h5py.File]:
    try:
        # Files are replaced, never changed, so locks add nothing; many cluster disks lack them.
        file = h5py.File(path, "r", locking=False)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the path") from None
    except OSError:
        raise InputError(f"{path}: truncated, or not HDF5; delete it and run again") from None
    with file:
        wanted = [f"mcfmt/{kind}" for kind in kinds]
        if (found := file.attrs.get("format")) not in wanted:
            raise InputError(f"{path}: format is {found!r}; give a file of {' or '.join(wanted)}")
        if (version := file.attrs["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path}: format_version is {version}; upgrade mcfmt to read it")
        try:
            yield file
        except (KeyError, OSError):
            raise InputError(f"{path}: damaged or incomplete; delete it and run again") from None


def attributes(group: h5py.Group) -> dict[str, Any]:
    """With NumPy's scalars as Python's."""
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in group.attrs.items()}


def put(group: h5py.Group, name: str, data: Any, units: str, **options: Any) -> None:
    group.create_dataset(name, data=data, **options).attrs["units"] = units


def put_names(group: h5py.Group, name: str, names: Sequence[str]) -> None:
    group.create_dataset(name, data=list(names), dtype=h5py.string_dtype())


def get_names(group: h5py.Group, name: str) -> tuple[str, ...]:
    return tuple(group[name].asstr()[()])


def put_media(group: h5py.Group, name: str, media: Sequence[Medium]) -> None:
    put(group, name, np.array([astuple(medium) for medium in media], _MEDIUM), "mua, mus in 1/mm")


def get_media(group: h5py.Group, name: str) -> list[Medium]:
    return [Medium(**{key: row[key] for key in row.dtype.names}) for row in group[name][()]]


def put_grid(group: h5py.Group, grid: Grid) -> None:
    group.attrs.update(origin_mm=grid.origin, voxel_mm=grid.voxel)


def get_grid(group: h5py.Group, shape: Sequence[int]) -> Grid:
    nx, ny, nz = shape
    return Grid((nx, ny, nz), group.attrs["voxel_mm"], tuple(group.attrs["origin_mm"]))
