"""A figure for a paper: each scan's dye over its own CT, smooth, and all on one scale."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from mcfmt.report.figures.style import plain
from mcfmt.scene.vectors import Floats

_PANEL, _WIDEST = 2.2, 9.0  # inches
_FAINT, _OPACITY = 0.1, 0.85
_FOOT = 0.08  # of the width, for the scale bar
# Without its darkest end, which would ring the dye with black.
_HEAT = ListedColormap(colormaps["inferno"](np.linspace(0.2, 1, 256)))
_WHITE: dict[str, Any] = {"color": "white", "fontsize": 8}


class Panel(NamedTuple):
    """A slice as [up, across], on pixels of `pixel` mm. `dye` is NaN outside the body."""

    greys: Floats  # from 0 to 1
    dye: Floats
    pixel: float


class Cell(NamedTuple):
    """A scan whose dye is not to be shown has a `remark`, and no `panel`."""

    row: int
    column: int
    name: str
    panel: Panel | None
    remark: str = ""


def _scale_bar(axes: Axes, width: float, height: float) -> None:
    power = 10 ** math.floor(math.log10(width / 3))
    length = max(step * power for step in (1, 2, 5) if step * power <= width / 3)
    right, level = 0.47 * width, -0.5 * height - _FOOT * width / 2
    axes.plot([right - length, right], [level] * 2, "w", linewidth=2.5, solid_capstyle="butt")
    axes.text(right - 1.1 * length, level, f"{length:g} mm", ha="right", va="center", **_WHITE)


def _draw(axes: Axes, panel: Panel, norm: Normalize) -> None:
    height, width = np.multiply(panel.dye.shape, panel.pixel / 2)
    shares = np.ma.filled(norm(np.nan_to_num(panel.dye)), 0).clip(0, 1)
    # The dye fades in above the window's low end, so that no edge is drawn where there is none.
    opacity = _OPACITY * (shares[..., None] / _FAINT).clip(0, 1)
    colours = opacity * _HEAT(shares)[..., :3]
    colours += (1 - opacity) * panel.greys[..., None]
    extent = -width, width, -height, height
    axes.imshow(np.uint8(255 * colours), origin="lower", extent=extent, interpolation="none")


def gallery(
    cells: Sequence[Cell],
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    window: tuple[float, float] | None,
    label: str,
) -> Figure:
    """Without a `window`, the colours run from a tenth of the highest value shown up to it."""
    panels = [cell.panel for cell in cells if cell.panel]
    top = max((np.nanmax(panel.dye, initial=0) for panel in panels), default=0) or 1
    norm = Normalize(*(window or (_FAINT * top, top)))
    sizes = [np.multiply(panel.dye.shape, panel.pixel) for panel in panels] or [np.ones(2)]
    height, width = 1.04 * np.max(sizes, axis=0)
    side = max(min(_PANEL, _WIDEST / len(columns)), _PANEL / 2)
    size = len(columns) * side + 1.2, max(len(rows) * side * (height / width + _FOOT) + 0.4, 2.2)
    figure = Figure(figsize=size, layout="compressed")
    grid = figure.subplots(len(rows), len(columns), squeeze=False)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], aspect=1, facecolor="none")
        axes.set(xlim=(-width / 2, width / 2), ylim=(-height / 2 - _FOOT * width, height / 2))
        axes.spines[:].set_visible(False)
    for cell in cells:
        axes = grid[cell.row, cell.column]
        axes.set_facecolor("black" if cell.panel else "0.45")
        if cell.panel:
            _draw(axes, cell.panel, norm)
        axes.text(0, 0, cell.remark, ha="center", va="center", **_WHITE)
        axes.text(0.03, 0.97, plain(cell.name), va="top", transform=axes.transAxes, **_WHITE)
    for first in [cell for cell in cells if cell.panel][:1]:
        _scale_bar(grid[first.row, first.column], width, height)
    for axes, name in zip(grid[0], columns, strict=True):
        axes.set_title(plain(name), fontsize=9)
    for axes, name in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(plain(name), fontsize=9)
    bar = figure.colorbar(
        ScalarMappable(norm, _HEAT),
        ax=grid,
        shrink=min(1, 3 / size[1]),
        pad=0.015,
        extend="max" if norm.vmax and top > norm.vmax else "neither",
    )
    bar.set_label(label, fontsize=9)
    bar.ax.tick_params(labelsize=8)
    return figure
