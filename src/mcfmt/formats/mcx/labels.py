"""The volume of an MCX input: a raw file, an embedded array, or shapes."""

import base64
import lzma
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError, concerning, number, whole_number
from mcfmt.formats.mcx.document import Document, read_json
from mcfmt.formats.text import read_bytes
from mcfmt.formats.volumes import NIFTI, is_kind, read_image
from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Cylinder, Mask, Sphere
from mcfmt.scene.vectors import Floats, point
from mcfmt.scene.volume import LARGEST_LABEL, check_size

_UNPACK: dict[str, Callable[[bytes], bytes]] = {
    "zlib": zlib.decompress,
    "gzip": lambda data: zlib.decompress(data, 31),
    "lzma": lzma.decompress,
    "base64": bytes,
}


def read_labels(document: Document) -> NDArray[Any]:
    name, shapes = document.get("Domain.VolumeFile", ""), document.get("Shapes", None)
    if not isinstance(name, str) or not (name or shapes):
        raise InputError("Domain.VolumeFile is missing; name a file, or add Shapes")
    dim = document.get("Domain.Dim", None)
    labels = None if dim is None else _filled("Domain.Dim", dim, 0)
    origin = np.full(3, 0.0 if document.flag("Domain.OriginType", False) else 1.0)
    if name:
        path = document.path.parent / document.get("Session.RootPath", "") / name
        with concerning("Domain.VolumeFile"):
            if is_kind(path, (".json", ".jnii")):
                content = read_json(path)
                found = isinstance(content, dict) and content.get(
                    "Shapes", content.get("NIFTIData")
                )
                labels = _from_shapes(found, labels, origin)
            elif is_kind(path, NIFTI):
                labels = read_image(path).values
            else:
                labels = _raw(read_bytes(path), labels)
    if shapes:
        with concerning("Shapes"):
            labels = _from_shapes(shapes, labels, origin)
    assert labels is not None
    return labels


def _filled(key: str, size: Any, label: int) -> NDArray[np.uint8]:
    nx, ny, nz = (whole_number(key, count, least=1) for count in point(key, size))
    check_size(Grid((nx, ny, nz), 1))
    return np.full((nx, ny, nz), label, np.uint8)


def _raw(data: bytes, empty: NDArray[Any] | None) -> NDArray[np.uint8]:
    if empty is None:
        raise InputError("a raw file needs Domain.Dim; add it")
    if len(data) != empty.size:
        raise InputError(
            f"it has {len(data):,} bytes, but Domain.Dim {list(empty.shape)} calls for "
            f"{empty.size:,}; give one uint8 a voxel"
        )
    return np.frombuffer(data, np.uint8).reshape(empty.shape, order="F").copy()


def _embedded(array: dict[str, Any]) -> NDArray[Any]:
    """A JData array."""
    if (packing := array.get("_ArrayZipType_", "base64")) not in _UNPACK:
        raise InputError(f"_ArrayZipType_ {packing!r} is not supported; use zlib")
    shape = _filled("_ArraySize_", array.get("_ArraySize_"), 0).shape
    order: Any = "F" if str(array.get("_ArrayOrder_", "r")).lower().startswith("c") else "C"
    try:
        dtype = np.dtype(array["_ArrayType_"])
        if "_ArrayData_" in array:
            return np.array(array["_ArrayData_"], dtype).reshape(shape, order=order)
        data = _UNPACK[packing](base64.b64decode(array["_ArrayZipData_"]))
        return np.frombuffer(data, dtype).reshape(shape, order=order).copy()
    except (KeyError, TypeError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"the embedded volume is damaged ({error}); export it again") from None


def _from_shapes(shapes: Any, labels: NDArray[Any] | None, origin: Floats) -> NDArray[Any]:
    if isinstance(shapes, dict) and "_ArraySize_" in shapes:
        return _embedded(shapes)
    if not isinstance(shapes, list) or not all(isinstance(s, dict) and len(s) == 1 for s in shapes):
        raise InputError("give Shapes as a list of objects with one key each, or as a JData array")
    for kind, keys in (next(iter(shape.items())) for shape in shapes):
        with concerning(kind):
            if kind == "Origin":
                origin = np.array(point(kind, keys))
            elif kind == "Grid":
                labels = _filled("Size", _field(keys, "Size"), _label(_field(keys, "Tag", 0)))
            elif kind != "Name":
                if labels is None:
                    raise InputError("there is no grid to paint on; add Domain.Dim or a Grid")
                _paint(labels, kind, keys, origin)
    if labels is None:
        raise InputError("there is no grid; add Domain.Dim or a Grid")
    return labels


def _field(keys: Any, name: str, default: Any = None) -> Any:
    if not isinstance(keys, dict) or keys.get(name, default) is None:
        raise InputError(f"{name} is missing; add it")
    return keys.get(name, default)


def _label(value: Any) -> int:
    return whole_number("Tag", value, least=0, most=LARGEST_LABEL)


def _rows(value: Any, width: int) -> Floats:
    try:
        return np.array(value, float).reshape(-1, width)
    except (TypeError, ValueError):
        raise InputError(f"give lists of {width} numbers") from None


def _paint(labels: NDArray[Any], kind: str, keys: Any, origin: Floats) -> None:
    along = np.moveaxis(labels, "XYZ".find(kind[:1]), 0)
    if kind in ("XLayers", "YLayers", "ZLayers"):
        for first, last, tag in _rows(keys, 3).tolist():
            along[max(int(first), 1) - 1 : max(int(last), 0)] = _label(tag)
    elif kind in ("XSlabs", "YSlabs", "ZSlabs"):
        for first, last in _rows(_field(keys, "Bound"), 2):
            along[int(max(first - 0.5, 0)) : max(int(last), 0)] = _label(keys.get("Tag", 0))
    else:
        inside = _solid(kind, keys, Grid(labels.shape, 1).centres(), origin)
        labels[inside] = _label(keys.get("Tag", 0))


def _solid(kind: str, keys: Any, centres: tuple[Floats, Floats, Floats], origin: Floats) -> Mask:
    """As MCX paints them: `Origin` moves neither spheres nor half-spaces, and a Subgrid is one
    voxel wider than its Size."""

    def vector(name: str) -> Any:
        return point(name, _field(keys, name))

    match kind:
        case "Sphere":
            return Sphere(vector("O"), number("R", _field(keys, "R"), above=0)).contains(*centres)
        case "Cylinder":
            start, end = vector("C0") - origin, vector("C1") - origin
            radius = number("R", _field(keys, "R"), above=0)
            return Cylinder(start, end, radius).contains(*centres)
        case "Box" | "Subgrid":
            low = vector("O") - origin - (0.5 if kind == "Subgrid" else 0)
            spans = zip(centres, low, vector("Size"), strict=True)
            x, y, z = ((c >= start) & (c <= start + size) for c, start, size in spans)
            return x & y & z
        case "UpperSpace":
            *normal, offset = _rows(_field(keys, "Coef"), 4)[0]
            return sum(a * c for a, c in zip(normal, centres, strict=True)) > offset
    raise InputError("this shape is not supported; paint the volume with MCX, and give its file")
