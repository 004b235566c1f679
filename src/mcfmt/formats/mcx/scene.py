"""The scene that an MCX input describes."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.errors import InputError, concerning, number, whole_number
from mcfmt.formats.mcx.document import Document
from mcfmt.formats.mcx.labels import read_labels
from mcfmt.scene.medium import SPEED_OF_LIGHT, Medium
from mcfmt.scene.optodes import Ball, Disk, Gaussian, Isotropic, Pencil, Source
from mcfmt.scene.placement import distance_to_tissue, place
from mcfmt.scene.sensors import Gates
from mcfmt.scene.vectors import Vector, point
from mcfmt.scene.volume import Volume

_OUTPUTS = {
    **dict.fromkeys(("x", "flux"), "fluence rate"),
    **dict.fromkeys(("f", "fluence"), "fluence"),
    **dict.fromkeys(("e", "energy"), "energy"),
}
_SOURCES = ("pencil", "isotropic", "disk", "gaussian")


@dataclass(frozen=True)
class Scene:
    """The source is embedded, so results are per unit of the energy that enters."""

    volume: Volume
    source: Source
    photons: int | None
    seed: int
    gates: Gates
    fresnel: bool
    detectors: tuple[Ball, ...]
    output: str
    normalised: bool


def read_mcx(path: Path) -> Scene:
    document = Document(path)
    with concerning(path):
        document.refuse_what_we_lack()
        if (kind := str(document.get("Optode.Source.Type", "pencil")).lower()) not in _SOURCES:
            raise InputError(
                f"Optode.Source.Type: the {kind} source is not supported; "
                f"give one of {', '.join(_SOURCES)}"
            )
        if (output := str(document.get("Session.OutputType", "x")).lower()) not in _OUTPUTS:
            raise InputError(f"Session.OutputType {output!r} is not supported; give x, f or e")
        volume = _volume(document)
        source, delay = _source(document, kind, volume)
        photons = document.get("Session.Photons", None)
        seed = whole_number("Session.RNGSeed", document.get("Session.RNGSeed", 0), least=-(2**31))
        if delay >= (gates := _gates(document)).end:
            raise InputError("Forward.T1 passes before the light reaches the body; raise it")
        return Scene(
            volume=volume,
            source=source,
            photons=photons and whole_number("Session.Photons", photons, least=0),
            seed=seed % 2**32,
            gates=gates.earlier(delay),
            fresnel=document.flag("Session.DoMismatch", True),
            detectors=_detectors(document, volume),
            output=_OUTPUTS[output],
            normalised=document.flag("Session.DoNormalize", True),
        )


def _gates(document: Document) -> Gates:
    start = number("Forward.T0", document.get("Forward.T0", 0), least=0)
    end = number("Forward.T1", document.get("Forward.T1"), above=start)
    width = min(number("Forward.Dt", document.get("Forward.Dt", end), above=0), end - start)
    count = round((end - start) / width)
    if not math.isclose(count * width, end - start, rel_tol=1e-4):
        raise InputError("Forward.Dt does not divide T1 − T0; give a whole number of gates")
    with concerning("Forward.Dt"):
        return Gates(end * 1e9, count, start=start * 1e9)


def _in_mm(document: Document, position: Any, volume: Volume) -> Vector:
    corner = 0 if document.flag("Domain.OriginType", False) else 1
    return point("Pos", (np.array(point("Pos", position)) - corner) * volume.grid.voxel)


def _detectors(document: Document, volume: Volume) -> tuple[Ball, ...]:
    found = []
    for index, row in enumerate(document.get("Optode.Detector", None) or []):
        with concerning(f"Optode.Detector[{index}]"):
            if not isinstance(row, dict):
                raise InputError("give Pos and R")
            radius = number("R", row.get("R"), above=0) * volume.grid.voxel
            found.append(Ball(_in_mm(document, row.get("Pos"), volume), (0, 0, 1), radius=radius))
    return tuple(found)


def _volume(document: Document) -> Volume:
    rows = document.get("Domain.Media")
    if not isinstance(rows, list) or len(rows) < 2:
        raise InputError("Domain.Media must list the outside, then each label's medium")
    outside, *media = (_medium(label, row) for label, row in enumerate(rows))
    voxel = number("Domain.LengthUnit", document.get("Domain.LengthUnit", 1), above=0)
    labels = read_labels(document)
    with concerning("Domain.Media"):
        return Volume(labels, dict(enumerate(media, 1)), voxel=voxel, n_outside=outside.n)


def _medium(label: int, row: Any) -> Medium:
    keys = ("mua", "mus", "g", "n")
    with concerning(f"Domain.Media[{label}]"):
        if isinstance(row, list) and len(row) == len(keys):
            row = dict(zip(keys, row, strict=True))
        if not isinstance(row, dict) or not row.keys() >= set(keys):
            raise InputError("give mua, mus, g and n")
        return Medium(**{key: row[key] for key in keys})


def _source(document: Document, kind: str, volume: Volume) -> tuple[Source, float]:
    """The source, and the ns that the light on its axis takes to reach the body."""
    given = _vector(document, "Optode.Source.Pos", fourth=1, meaning="a launch weight")
    position = _in_mm(document, given, volume)
    if kind == "isotropic":
        with concerning("Optode.Source"):
            return place(volume, Isotropic(position)), 0.0
    direction = _vector(document, "Optode.Source.Dir", fourth=0, meaning="a focal length")
    with concerning("Optode.Source"):
        beam: Any = Pencil(position, direction, embedded=True)
        gap = distance_to_tissue(volume, position, beam.direction)
        if kind == "pencil":
            beam = replace(beam, position=position + gap * np.array(beam.direction))
        else:
            size = _width(document, kind) * volume.grid.voxel
            if kind == "disk":
                beam = Disk(position, direction, radius=size, embedded=True)
            else:
                beam = Gaussian(position, direction, waist=size, embedded=True)
    # MCX refracts a beam that arrives from the outside only under DoSpecular.
    if gap and document.flag("Session.DoSpecular", False) and max(map(abs, beam.direction)) < 1:
        raise InputError(
            "Session.DoSpecular with an oblique beam from outside is not supported; "
            "put the source on the surface, with its refracted direction"
        )
    return beam, gap * volume.n_outside / SPEED_OF_LIGHT


def _width(document: Document, kind: str) -> float:
    given = document.get("Optode.Source.Param1")
    size, *rest = given if isinstance(given, list) and given else [given]
    if any(rest):
        feature = "a ring or sector" if kind == "disk" else "a focused or elliptical beam"
        raise InputError(f"Param1: {feature} is not supported; give only its first number")
    return number("Param1", size, above=0)


def _vector(document: Document, key: str, *, fourth: int, meaning: str) -> Any:
    value = document.get(key)
    if isinstance(value, list) and len(value) == 4:
        if value[3] != fourth:
            raise InputError(f"{key}[3], {meaning}, is not supported; set it to {fourth}")
        value = value[:3]
    return point(key, value)
