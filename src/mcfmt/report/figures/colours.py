"""Images of different things, such as yield and lifetime or several dyes, each on its own scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from mcfmt.report.figures.slices import VIEWS, Field, draw_slice, layout, position, set_title
from mcfmt.report.figures.style import plain
from mcfmt.scene.vectors import Floats


class Row(NamedTuple):
    """Slices through `at`. Without `limits`, the scale runs from zero to the peak, or to a
    twentieth of the brightest such row's, so that mere noise stays dark."""

    name: str
    field: Field
    at: Floats
    label: str
    limits: tuple[float, float] | None = None


def own_scales(rows: Sequence[Row], title: str) -> Figure:
    frame = rows[0].field
    faint = max(np.nanmax(row.field.values) for row in rows if not row.limits) / 20
    figure, panels = layout(frame, len(rows), title)
    for own, (name, field, at, label, limits) in zip(panels, rows, strict=True):
        low, high = limits or (0, max(np.nanmax(field.values), faint, 0) or 1)
        colours = colormaps["viridis"].with_extremes(bad="0.85") if limits else "inferno"
        for axes, normal in zip(own, VIEWS, strict=True):
            image, _ = draw_slice(axes, field, frame, normal, at, cmap=colours, vmin=low, vmax=high)
            set_title(axes, f"{plain(name)}, {position(normal, at)}")
        figure.colorbar(image, cax=own[-1].inset_axes((1.04, 0, 0.04, 1)), label=label)
    return figure
