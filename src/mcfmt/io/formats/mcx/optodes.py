"""The source and the detectors of an MCX input."""

from dataclasses import replace
from typing import Any

import numpy as np

from mcfmt.errors import InputError, concerning, number
from mcfmt.io.formats.mcx.document import Document
from mcfmt.scene.incidence import BeamGates, lit_labels, paths_differ
from mcfmt.scene.medium import SPEED_OF_LIGHT
from mcfmt.scene.optodes import Ball, Beam, Disk, Gaussian, Isotropic, Pencil, Source
from mcfmt.scene.placement import distance_to_body, place
from mcfmt.scene.rays import distance_to_tissue
from mcfmt.scene.sensors import Gates
from mcfmt.scene.vectors import Vector, point
from mcfmt.scene.volume import Volume

_SOURCES = ("pencil", "isotropic", "disk", "gaussian")


def source_type(document: Document) -> str:
    if (kind := str(document.get("Optode.Source.Type", "pencil")).lower()) not in _SOURCES:
        raise InputError(
            f"Optode.Source.Type: the {kind} source is not supported; "
            f"give one of {', '.join(_SOURCES)}"
        )
    return kind


def read_source(document: Document, volume: Volume, gates: Gates) -> tuple[Source, Gates]:
    """The source, and the gates on a clock that starts when its light meets the body."""
    kind = source_type(document)
    # MCX takes a weight of 0 for 1.
    given = _vector(document, "Optode.Source.Pos", harmless=(1, 0), meaning="a launch weight")
    position = _in_mm(document, given, volume)
    if kind == "isotropic":
        with concerning("Optode.Source"):
            return place(volume, Isotropic(position)), gates
    direction = _vector(document, "Optode.Source.Dir", harmless=(0,), meaning="a focal length")
    with concerning("Optode.Source"):
        beam: Any = Pencil(position, direction, embedded=True)
        if kind == "pencil":
            gap, uneven = distance_to_tissue(volume, position, beam.direction), False
            beam = replace(beam, position=position + gap * np.array(beam.direction))
        else:
            size = _width(document, kind) * volume.grid.voxel
            if kind == "disk":
                beam = Disk(position, direction, radius=size, embedded=True)
            else:
                beam = Gaussian(position, direction, waist=size, embedded=True)
            gap = distance_to_body(volume, beam, within=gates.end * SPEED_OF_LIGHT)
            uneven = paths_differ(volume, beam)
    if (gap or uneven) and document.flag("Session.DoSpecular", False):
        _check_specular(document, volume, beam)
    # MCX carries light to the body at its speed in a vacuum, whatever the outside's index.
    if (delay := gap / SPEED_OF_LIGHT) >= gates.end:
        raise InputError("Forward.T1 passes before the light reaches the body; raise it")
    gates = gates.earlier(delay)
    return beam, BeamGates(gates.end, gates.count, start=gates.start, gap=gap) if uneven else gates


def read_detectors(document: Document, volume: Volume) -> tuple[Ball, ...]:
    rows, found = document.get("Optode.Detector", None) or [], []
    for index, row in enumerate(rows if isinstance(rows, list) else [rows]):
        with concerning(f"Optode.Detector[{index}]"):
            if not isinstance(row, dict):
                raise InputError("give Pos and R")
            radius = number("R", row.get("R"), above=0) * volume.grid.voxel
            found.append(Ball(_in_mm(document, row.get("Pos"), volume), (0, 0, 1), radius=radius))
    return tuple(found)


def _check_specular(document: Document, volume: Volume, beam: Beam) -> None:
    """Under DoSpecular, MCX reflects and refracts a beam that arrives from the outside.

    Head-on and at one index, that changes nothing per unit of the energy that enters.
    """
    if max(map(abs, beam.direction)) < 1:
        if any(medium.n != volume.n_outside for medium in volume.media.values()):
            raise InputError(
                "Session.DoSpecular with an oblique beam from outside is not supported; "
                "put the source on the surface, with its refracted direction"
            )
        return
    lit = lit_labels(volume, beam) if beam.profile.reach else []
    if len({volume.media[label].n for label in lit}) > 1:
        document.warn(
            "Session.DoSpecular: the beam falls on media of different n, and the difference "
            "between their reflections on entry is not modelled"
        )


def _in_mm(document: Document, position: Any, volume: Volume) -> Vector:
    return point("Pos", (np.array(point("Pos", position)) - document.corner) * volume.grid.voxel)


def _width(document: Document, kind: str) -> float:
    given = _only_row(document, "Optode.Source.Param1")
    size, *rest = given if isinstance(given, list) and given else [given]
    if any(rest):
        feature = "a ring or sector" if kind == "disk" else "a focused or elliptical beam"
        raise InputError(f"Param1: {feature} is not supported; give only its first number")
    return number("Param1", size, above=0)


def _vector(document: Document, key: str, *, harmless: tuple[int, ...], meaning: str) -> Vector:
    value = _only_row(document, key)
    if isinstance(value, list) and len(value) == 4:
        if value[3] not in harmless:
            raise InputError(f"{key}[3], {meaning}, is not supported; set it to {harmless[0]}")
        value = value[:3]
    return point(key, value)


def _only_row(document: Document, key: str) -> Any:
    """MCX takes a row for each of several sources."""
    value = document.get(key)
    if not (isinstance(value, list) and value and isinstance(value[0], list)):
        return value
    if len(value) > 1:
        raise InputError(f"{key}: several sources are not supported; give each a file of its own")
    return value[0]
