"""NIRFAST meshes, fibre positions and fluorescence data. Its indices start at 1."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError
from mcfmt.formats.text import read_text
from mcfmt.measurements import Channels
from mcfmt.scene.vectors import Floats, Vector, point

MESH_SUFFIXES = (".node", ".elem", ".region", ".param")
FIBRE_SUFFIXES = (".meas", ".source")


@dataclass(frozen=True, eq=False)
class Mesh:
    nodes: Floats
    elements: NDArray[np.intp]  # from 0
    regions: NDArray[np.intp]  # per node


def beside(stem: Path, suffix: str) -> Path:
    return stem.with_name(stem.name + suffix)


def read_mesh(stem: Path) -> Mesh:
    nodes = _table(beside(stem, ".node"), 4)[1][:, 1:]
    path = beside(stem, ".elem")
    elements = _table(path, 4)[1]
    if np.any((elements < 1) | (elements > len(nodes)) | (elements % 1 != 0)):
        raise InputError(f"{path}: node numbers must be whole, from 1 to {len(nodes)}")
    return Mesh(nodes, elements.astype(np.intp) - 1, _regions(stem, len(nodes)))


def read_optics(stem: Path) -> dict[int, tuple[dict[str, float], dict[str, float]]]:
    """For each region, its mua, musp and n at the excitation and at the emission wavelength."""
    path = beside(stem, ".param")
    header, rows = _table(path, None)
    if header != ["fluor"] or rows.shape[1] < 5:
        raise InputError(f"{path}: not a fluorescence mesh; its first line must be 'fluor'")
    regions = _regions(stem, len(rows))
    optics = {}
    for region in np.unique(regions).tolist():
        own = rows[regions == region, :5]
        if not np.allclose(own, own[0], rtol=1e-4, atol=0):
            raise InputError(
                f"{path}: properties vary within region {region}; give each tissue a region number"
            )
        mua_x, kappa_x, n, mua_m, kappa_m = own[0].tolist()
        if min(kappa_x, kappa_m) <= 0:
            raise InputError(f"{path}: kappa is not positive in region {region}; correct it")
        optics[region] = (
            {"mua": mua_x, "musp": 1 / (3 * kappa_x) - mua_x, "n": n},
            {"mua": mua_m, "musp": 1 / (3 * kappa_m) - mua_m},
        )
    return optics


def read_fibres(stem: Path) -> list[tuple[str, Vector, Vector]]:
    """The name, tip and direction of fibres that both shine and collect.

    NIRFAST keeps the tips in `.meas` and, one transport length inward, in `.source`.
    """
    tips, inward = (_positions(beside(stem, suffix)) for suffix in FIBRE_SUFFIXES)
    if tips.keys() != inward.keys():
        raise InputError(
            f"{beside(stem, '.source')}: its numbers differ from those in .meas, so the fibres' "
            "directions are unknown; list the optodes in the study instead"
        )
    return [(k, point("tip", tips[k]), point("direction", inward[k] - tips[k])) for k in tips]


def read_data(path: Path) -> Channels:
    """The amplitudes in a `.paa` file."""
    header, rows = _table(path, None, finite=False)
    source, detector, active, amplitude = _columns(
        path, header, rows, "source", "det", "active", "flamplitude"
    )
    excitation = rows[:, header.index("xamplitude")] if "xamplitude" in header else None
    return Channels(
        [(f"{s:g}", f"{d:g}") for s, d in zip(source, detector, strict=True)],
        ["" if on else "switched off" for on in active],
        amplitude,
        excitation if excitation is not None and excitation.any() else None,
    )


def _regions(stem: Path, nodes: int) -> NDArray[np.intp]:
    path = beside(stem, ".region")
    regions = _table(path, 1)[1][:, 0]
    if len(regions) != nodes or np.any(regions % 1):
        raise InputError(f"{path}: has {len(regions)} rows; give a whole number for {nodes} nodes")
    return regions.astype(np.intp)


def _positions(path: Path) -> dict[str, Floats]:
    numbers, *xyz = _columns(path, *_table(path, None), "num", "x", "y", "z")
    if len(set(numbers)) < len(numbers):
        raise InputError(f"{path}: a value of num appears twice; give each fibre its own")
    return {f"{k:g}": position for k, position in zip(numbers, np.column_stack(xyz), strict=True)}


def _columns(path: Path, header: list[str], rows: Floats, *names: str) -> list[Floats]:
    if missing := [name for name in names if name not in header]:
        raise InputError(f"{path}: no column {missing[0]!r}; the header needs {' '.join(names)}")
    if len(header) != rows.shape[1]:
        raise InputError(
            f"{path}: the header has {len(header)} names and the rows {rows.shape[1]} numbers; "
            "give one name a column"
        )
    return [rows[:, header.index(name)] for name in names]


def _table(path: Path, width: int | None, *, finite: bool = True) -> tuple[list[str], Floats]:
    """The words of the last line of text above the numbers, and the numbers."""
    header: list[str] = []
    rows: list[list[float]] = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if not (words := line.split()):
            continue
        try:
            row = [float(word) for word in words]
        except ValueError:
            if rows or words[0][0] in "+-.0123456789":
                raise InputError(
                    f"{path}, line {line_number}: cannot read {line.strip()[:40]!r}; "
                    "give numbers with decimal points, separated by spaces or tabs"
                ) from None
            header = [word.lower() for word in words]
            continue
        width = width or len(row)
        if len(row) != width or (finite and not all(map(math.isfinite, row))):
            raise InputError(f"{path}, line {line_number}: give {width} finite numbers a line")
        rows.append(row)
    if not rows:
        raise InputError(f"{path}: holds no numbers; check that the file is complete")
    return header, np.array(rows)
