"""The body's outline over the cameras' frames."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import FigureBase

from mcfmt.analysis.checks.outline import Sighting
from mcfmt.report.figures.numbers import BACKDROP
from mcfmt.report.figures.style import GREY
from mcfmt.scene.cameras.silhouette import Plane

WIDTH = 12.5  # inches
_MOST_VIEWS, _ACROSS = 24, 8
_OUTLINE = "#56E9FF"


def _grid(seen: Sequence[Sighting]) -> tuple[int, int]:
    count = min(len(seen), _MOST_VIEWS)
    return math.ceil(count / _ACROSS), min(count, _ACROSS)


def height(seen: Sequence[Sighting]) -> float:
    rows, columns = _grid(seen)
    return rows * (min(WIDTH / columns, 4) + 0.2) + 0.7


def _outline(axes: Axes, shape: Plane) -> None:
    """As lines, so that the figure's table holds it."""
    if shape.values.any() and not shape.values.all():
        down, right = np.moveaxis(shape.centres(), -1, 0)
        contours = axes.contour(right, down, shape.values, [0.5])
        for line in contours.allsegs[0]:
            axes.plot(*line.T, color=_OUTLINE, linewidth=0.7, label="outline")
        contours.remove()


def draw_outlines(figure: FigureBase, seen: Sequence[Sighting]) -> None:
    """Each view is on a scale of its own, which brings out dim light."""
    shown = np.linspace(0, len(seen), min(len(seen), _MOST_VIEWS), endpoint=False).astype(int)
    panels = figure.subplots(*_grid(seen), squeeze=False).ravel()
    colours = colormaps["inferno"].with_extremes(bad=GREY)
    for axes, view in zip(panels, (seen[k] for k in shown), strict=False):
        picture = view.picture
        down, right = (
            start + picture.side * np.arange(count + 1)
            for start, count in zip(picture.corner, picture.values.shape, strict=True)
        )
        norm = PowerNorm(0.4, 0, max(np.quantile(np.nan_to_num(picture.values), 0.995), 1e-300))
        axes.pcolorfast(right, down, picture.values.clip(0), cmap=colours, norm=norm, gid=BACKDROP)
        _outline(axes, view.silhouette)
        axes.set(xlim=right[[0, -1]], ylim=down[[-1, 0]], aspect="equal")
        axes.set_title(view.name, fontsize=8, y=1)
        axes.tick_params(labelsize=7)
        if axes is not panels[0]:  # laying ticks out would take most of the time
            axes.set_axis_off()
    for axes in panels[len(shown) :]:
        axes.remove()
    figure.supxlabel(
        "The body's outline over each view's mean frame, in mm from its middle; grey is masked",
        fontsize=10,
    )
