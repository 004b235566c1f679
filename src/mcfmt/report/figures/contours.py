"""Outlines of tissues and regions in a slice."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from mcfmt.io.formats.label_names import colour_of
from mcfmt.report.figures.slices import Field, plane_axes
from mcfmt.report.figures.style import plain
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.vectors import Floats

MOST_KEYS = 24
_SKIN = "#D8D8D8"
HALO = [withStroke(linewidth=2.2, foreground="black", alpha=0.6)]


def outline(axes: Axes, plane: np.ndarray, frame: Field, normal: int, **style: Any) -> None:
    """Around a mask [up, across] on the frame's voxels. As a line, for the figure's table."""
    if not plane.any():
        return
    centres = (
        frame.corner[axis] + frame.spacing[axis] * (np.arange(frame.values.shape[axis] + 2) - 0.5)
        for axis in plane_axes(frame, normal)
    )
    found = axes.contour(*centres, np.pad(plane, 1).astype(float), [0.5])
    points = np.vstack([each for line in found.allsegs[0] for each in (line, [np.nan] * 2)])
    found.remove()
    axes.plot(*points.T, scalex=False, scaley=False, **{"linewidth": 1.0, **style})


def inner_labels(anatomy: Anatomy) -> list[int]:
    """Those that are present, but for the largest tissue, whose edges are the others'."""
    counts = np.bincount(anatomy.labels.ravel())[1:]
    return [int(k) + 1 for k in np.flatnonzero(counts) if k != counts.argmax()]


def outline_tissues(
    axes: Axes, anatomy: Anatomy, labels: Iterable[int], normal: int, at: Floats
) -> None:
    frame = Field.on(anatomy.grid, anatomy.labels)
    plane = frame.cut(normal, at, *plane_axes(frame, normal))
    outline(axes, plane > 0, frame, normal, color=_SKIN, label="skin")
    for label in labels:
        name = anatomy.tissues[label - 1].name
        outline(axes, plane == label, frame, normal, color=colour_of(label), label=name)


def keys(anatomy: Anatomy, labels: Sequence[int]) -> list[Line2D]:
    """For the legend of `outline_tissues`."""
    colours = {key_of(anatomy, label): colour_of(label) for label in labels[:MOST_KEYS]}
    return [
        Line2D([], [], color=colour, linewidth=2, label=name)
        for name, colour in ({"skin": _SKIN} | colours).items()
    ]


def key_of(anatomy: Anatomy, label: int) -> str:
    return plain(f"{label} {anatomy.tissues[label - 1].name}")
