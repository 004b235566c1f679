"""MCX's shapes, painted as MCX paints them. Lengths are in voxels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError, concerning, number, whole_number
from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Cylinder, Mask, Sphere
from mcfmt.scene.vectors import Floats, point
from mcfmt.scene.volume import check_size

Tags = NDArray[np.uint16]  # MCX's labels, which may pass 255

LARGEST_TAG = 2**16 - 1


def grid_shape(key: str, size: Any) -> tuple[int, int, int]:
    nx, ny, nz = (whole_number(key, count, least=1) for count in point(key, size))
    check_size(Grid((nx, ny, nz), 1))
    return nx, ny, nz


def painted(shapes: Any, labels: Tags | None, corner: float) -> Tags:
    origin: Floats = np.full(3, corner)
    if not isinstance(shapes, list) or not all(isinstance(s, dict) and len(s) == 1 for s in shapes):
        raise InputError("give Shapes as a list of objects with one key each, or as a JData array")
    for kind, keys in (next(iter(shape.items())) for shape in shapes):
        with concerning(kind):
            if kind == "Origin":
                origin = np.array(point(kind, keys))
            elif kind == "Grid":
                shape = grid_shape("Size", _field(keys, "Size"))
                labels = np.full(shape, _label(_field(keys, "Tag", 0)), np.uint16)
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
    return whole_number("Tag", value, least=0, most=LARGEST_TAG)


def _rows(value: Any, width: int) -> Floats:
    try:
        rows = np.array(value, float, ndmin=2)
    except (TypeError, ValueError):
        rows = np.array([[np.nan]])
    if rows.size % width or not np.isfinite(rows).all():
        raise InputError(f"give lists of {width} numbers")
    return rows.reshape(-1, width)


def _between(first: float, last: float) -> slice:
    """In either order."""
    return slice(*sorted(max(int(bound), 0) for bound in (first, last)))


def _paint(labels: Tags, kind: str, keys: Any, origin: Floats) -> None:
    along = np.moveaxis(labels, "XYZ".find(kind[:1]), 0)
    if kind in ("XLayers", "YLayers", "ZLayers"):
        for first, last, tag in _rows(keys, 3).tolist():
            along[_between(first - 1, last)] = _label(tag)
    elif kind in ("XSlabs", "YSlabs", "ZSlabs"):
        for first, last in _rows(_field(keys, "Bound"), 2):
            along[_between(first - 0.5, last)] = _label(keys.get("Tag", 0))
    else:
        inside = _solid(kind, keys, Grid(labels.shape, 1).centres(), origin)
        labels[inside] = _label(keys.get("Tag", 0))


def _solid(kind: str, keys: Any, centres: tuple[Floats, Floats, Floats], origin: Floats) -> Mask:
    """`Origin` moves neither spheres nor half-spaces, a cylinder includes both of its ends, and a
    Subgrid is one voxel wider than its Size."""

    def vector(name: str) -> Any:
        return point(name, _field(keys, name))

    match kind:
        case "Sphere":
            return Sphere(vector("O"), number("R", _field(keys, "R"), above=0)).contains(*centres)
        case "Cylinder":
            start, end = vector("C0") - origin, vector("C1") - origin
            radius = number("R", _field(keys, "R"), above=0)
            forward, back = Cylinder(start, end, radius), Cylinder(end, start, radius)
            return forward.contains(*centres) | back.contains(*centres)
        case "Box" | "Subgrid":
            low, sides = vector("O") - origin, vector("Size")
            if kind == "Subgrid":
                low, sides = np.trunc(np.trunc(vector("O")) - 1 - origin) + 0.5, np.trunc(sides)
            spans = zip(centres, low, sides, strict=True)
            x, y, z = ((c >= start) & (c <= start + size) for c, start, size in spans)
            return x & y & z
        case "UpperSpace":
            *normal, offset = _rows(_field(keys, "Coef") or None, 4)[0]
            return sum(a * c for a, c in zip(normal, centres, strict=True)) > offset
    raise InputError("this shape is not supported; paint the volume with MCX, and give its file")
