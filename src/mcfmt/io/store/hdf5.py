"""What all our HDF5 files share: a kind, a version, units, checksums, and an atomic write."""

import io
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

import h5py
import numpy as np

from mcfmt.atomic import replacing
from mcfmt.errors import InputError
from mcfmt.scene.grid import Grid
from mcfmt.scene.medium import Medium
from mcfmt.scene.shapes import Shape, Solid

FORMAT_VERSION = 1
KINDS = (
    "simulation", "seeds", "measurements", "reconstruction", "greens", "jacobian", "lcurve",
    "anatomy", "errors", "posterior", "optics",
)  # fmt: skip
FLUENCE, FRACTION = "1/mm^2", "1"
_MEDIUM = np.dtype([(field.name, "f8") for field in fields(Medium)])


@contextmanager
def writing(path: str | Path, kind: str, **extra: Any) -> Iterator[h5py.File]:
    # Built in memory, because the HDF5 library does not recover from a write that fails.
    image = io.BytesIO()
    # From its version 1.8 on, HDF5 keeps checksums of its own structure and of attributes.
    with h5py.File(image, "w", libver=("v108", "v108")) as file:
        file.attrs.update(
            extra,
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
        try:
            wanted = [f"mcfmt/{kind}" for kind in kinds]
            if (found := file.attrs.get("format")) not in wanted:
                formats = " or ".join(wanted)
                raise InputError(f"{path}: format is {found!r}; give a file of {formats}")
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path}: format_version is {version}; upgrade mcfmt to read it")
            yield file
        except (KeyError, OSError, RuntimeError, UnicodeError):
            raise InputError(f"{path}: damaged or incomplete; delete it and run again") from None


def attributes(group: h5py.Group, names: Iterable[str] | None = None) -> dict[str, Any]:
    """All, or those of `names` that it has, with NumPy's scalars as Python's."""
    attrs = group.attrs
    found = attrs.items() if names is None else ((k, attrs[k]) for k in names if k in attrs)
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in found}


def _checksum(values: np.ndarray) -> int:
    """Not HDF5's Fletcher filter, which passes a chunk that a crash has left as zeros."""
    if values.dtype.kind == "O":
        return zlib.crc32(b"\0".join(values))
    return zlib.crc32(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)


def put(group: h5py.Group, name: str, data: Any, units: str, **options: Any) -> None:
    values = np.asarray(data)
    stored = group.create_dataset(name, data=values, **options)
    stored.attrs.update(units=units, crc32=_checksum(values))


def get(group: h5py.Group, name: str) -> Any:
    stored = group[name]
    values = stored[()]
    if "crc32" in stored.attrs and stored.attrs["crc32"] != _checksum(values):
        raise InputError(
            f"{group.file.filename}: damaged, since {name} does not match its checksum; "
            "delete it and run again"
        )
    return values


def put_names(group: h5py.Group, name: str, names: Sequence[str]) -> None:
    encoded = np.array([each.encode() for each in names], object)
    stored = group.create_dataset(name, data=encoded, dtype=h5py.string_dtype())
    stored.attrs["crc32"] = _checksum(encoded)


def get_names(group: h5py.Group, name: str) -> tuple[str, ...]:
    return tuple(each.decode() for each in get(group, name))


def put_media(group: h5py.Group, name: str, media: Sequence[Medium]) -> None:
    put(group, name, np.array([astuple(medium) for medium in media], _MEDIUM), "mua, mus in 1/mm")


def get_media(group: h5py.Group, name: str) -> list[Medium]:
    return [Medium(**{key: row[key] for key in row.dtype.names}) for row in get(group, name)]


def put_grid(group: h5py.Group, grid: Grid) -> None:
    group.attrs.update(origin_mm=grid.origin, voxel_mm=grid.voxel)


def get_grid(group: h5py.Group, shape: Sequence[int]) -> Grid:
    nx, ny, nz = shape
    return Grid((nx, ny, nz), group.attrs["voxel_mm"], tuple(group.attrs["origin_mm"]))


def put_surface(group: h5py.Group, surface: str, shapes: Sequence[Shape]) -> None:
    described = ([type(shape).__name__, vars(shape)] for shape in shapes)
    put_names(group, "shapes", [json.dumps(each, default=float) for each in described])
    group.attrs["surface"] = surface


def get_surface(group: h5py.Group) -> tuple[Any, tuple[Shape, ...]]:
    """A file that names no surface has that of its voxels."""
    if "surface" not in group.attrs:
        return "voxels", ()
    kinds = {kind.__name__: kind for kind in get_args(Solid)}
    described = map(json.loads, get_names(group, "shapes"))
    return group.attrs["surface"], tuple(kinds[kind](**keys) for kind, keys in described)
