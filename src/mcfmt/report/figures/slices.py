"""Three orthogonal slices through an image, beside the truth or over the anatomy."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from mcfmt.report.figures.style import new_figure, plain
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats

VIEWS = (0, 2, 1)  # the axis normal to each slice
RATIOS = 1 / 4, 4  # the ends of their colour scale
_OUTLINE = "#56B4E9"


@dataclass(frozen=True, eq=False)
class Field:
    """Values on a box of voxels that need not be cubes. NaN is left blank."""

    values: np.ndarray
    corner: Floats
    spacing: Floats

    @classmethod
    def on(cls, grid: Grid, values: np.ndarray) -> "Field":
        return cls(values, np.array(grid.origin), np.full(3, grid.voxel))

    def edges(self, axis: int) -> Floats:
        return self.corner[axis] + self.spacing[axis] * np.arange(self.values.shape[axis] + 1)

    def length(self, axis: int) -> float:
        return float(self.spacing[axis] * self.values.shape[axis])

    def peak(self) -> Floats:
        index = np.unravel_index(np.nanargmax(self.values), self.values.shape)
        return self.corner + self.spacing * np.add(index, 0.5)

    def cut(self, normal: int, at: Floats, across: int, up: int) -> np.ndarray:
        """The slice through `at`, as [up, across]."""
        index = int(np.floor((at[normal] - self.corner[normal]) / self.spacing[normal]))
        plane = self.values.take(index, axis=normal, mode="clip")
        return plane.T if across < up else plane


def tissues(anatomy: Anatomy) -> Field:
    """A shade of grey for each."""
    return Field.on(anatomy.grid, np.sqrt(anatomy.labels, dtype=np.float32))


def plane_axes(frame: Field, normal: int) -> tuple[int, int]:
    """The longer side lies across the page."""
    first, second = (axis for axis in range(3) if axis != normal)
    return (first, second) if frame.length(first) >= frame.length(second) else (second, first)


def draw_slice(
    axes: Axes, field: Field, frame: Field, normal: int, at: Floats, **style: Any
) -> tuple[Any, tuple[int, int]]:
    """Draw `field` within the bounds of `frame`. Returns the image, and the axes across and up."""
    across, up = plane_axes(frame, normal)
    plane = field.cut(normal, at, across, up)
    extent = (*field.edges(across)[[0, -1]], *field.edges(up)[[0, -1]])
    image = axes.imshow(plane, origin="lower", extent=extent, interpolation="nearest", **style)
    axes.set(xlim=frame.edges(across)[[0, -1]], ylim=frame.edges(up)[[0, -1]])
    axes.set(xlabel=f"{'xyz'[across]} (mm)", ylabel=f"{'xyz'[up]} (mm)")
    return image, (across, up)


def _outline(axes: Axes, mask: Field, frame: Field, normal: int, at: Floats) -> None:
    across, up = plane_axes(frame, normal)
    plane = mask.cut(normal, at, across, up)
    if plane.any() and not plane.all():
        centres = (mask.edges(axis)[:-1] + mask.spacing[axis] / 2 for axis in (across, up))
        axes.contour(*centres, plane, levels=[0.5], colors=_OUTLINE, linewidths=0.9)


def layout(frame: Field, rows: int, title: str, below: float = 0) -> tuple[Figure, np.ndarray]:
    """A second subfigure takes the inches `below`, if any."""
    sides = [plane_axes(frame, normal) for normal in VIEWS]
    widths = [frame.length(across) for across, _ in sides]
    height = 9.5 * max(frame.length(up) for _, up in sides) / sum(widths)
    height = rows * (max(height, 1.2) + 0.45) + 0.9
    figure = new_figure(12.5, height + below, title)
    own = figure.subfigures(2, 1, False, height_ratios=[height, below])[0, 0] if below else figure
    panels = own.subplots(rows, 3, width_ratios=widths, squeeze=False)
    # Ticks and their labels take most of a figure's time.
    for axes in panels.flat:
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    for axes in panels[:-1].flat:
        axes.xaxis.set_visible(False)
    return figure, panels


def set_title(axes: Axes, text: str) -> None:
    axes.set_title(text, fontsize=10, y=1)  # at a given height, nothing is measured to place it


def position(normal: int, at: Floats) -> str:
    return f"{'xyz'[normal]} = {at[normal]:.2f} mm"


def side_by_side(
    fields: Mapping[str, Field], at: Floats, *, label: str, title: str, decades: int | None = None
) -> Figure:
    """One row of slices for each field, on one colour scale: linear, or over `decades`."""
    frame = next(iter(fields.values()))
    figure, panels = layout(frame, len(fields), title)
    peak = max(np.nanmax(field.values) for field in fields.values())
    peak = peak if peak > 0 else 1
    norm = LogNorm(peak / 10**decades, peak) if decades else Normalize(0, peak)
    for row, (name, field) in zip(panels, fields.items(), strict=True):
        for axes, normal in zip(row, VIEWS, strict=True):
            image, _ = draw_slice(axes, field, frame, normal, at, cmap="inferno", norm=norm)
            set_title(axes, f"{plain(name)}, {position(normal, at)}")
    figure.colorbar(image, ax=panels, label=label, extend="min", shrink=0.85, pad=0.02)
    return figure


def ratios(fields: Mapping[str, Field], at: Floats, *, label: str, title: str) -> Figure:
    """One row of slices for each field of ratios, on a scale that is symmetric about one."""
    frame = next(iter(fields.values()))
    figure, panels = layout(frame, len(fields), title)
    colours, norm = colormaps["RdBu_r"].with_extremes(bad="0.75"), LogNorm(*RATIOS)
    for row, (name, field) in zip(panels, fields.items(), strict=True):
        for axes, normal in zip(row, VIEWS, strict=True):
            image, _ = draw_slice(axes, field, frame, normal, at, cmap=colours, norm=norm)
            set_title(axes, f"{plain(name)}\n{position(normal, at)}")
    add_bar_of_ratios(figure, image, panels, label)
    return figure


def add_bar_of_ratios(figure: Figure, image: Any, panels: np.ndarray, label: str) -> None:
    bar = figure.colorbar(image, ax=panels, label=label, extend="both", shrink=0.85, pad=0.02)
    bar.set_ticks([1 / 4, 1 / 2, 1, 2, 4], labels=["¼", "½", "1", "2", "4"])
    bar.minorticks_off()


def overlay(
    field: Field,
    backdrop: Field,
    targets: Field,
    points: Sequence[Floats],
    *,
    label: str,
    title: str,
) -> Figure:
    """The field above a tenth of its peak, over a grey backdrop, with the targets outlined.

    There is a row of slices through each point.
    """
    figure, panels = layout(field, len(points), title)
    peak = abs(np.nanmax(field.values))
    shown = np.where(field.values > peak / 10, field.values, np.nan)
    bright = Field(shown, field.corner, field.spacing)
    black, white = np.min(backdrop.values), np.percentile(backdrop.values, 99.9)
    for axes, (at, normal) in zip(panels.flat, itertools.product(points, VIEWS), strict=True):
        draw_slice(axes, backdrop, field, normal, at, cmap="gray", vmin=black, vmax=white)
        image, _ = draw_slice(
            axes, bright, field, normal, at, cmap="inferno", vmin=0, vmax=peak, alpha=0.75
        )
        _outline(axes, targets, field, normal, at)
        set_title(axes, position(normal, at))
    figure.colorbar(image, ax=panels, label=label, shrink=0.85, pad=0.02)
    return figure


def sensitivity(field: Field, at: Floats, *, blind: float, title: str) -> Figure:
    """Relative to its peak, and grey below `blind`."""
    figure, panels = layout(field, 1, title)
    colours = colormaps["viridis"].with_extremes(under="0.7")
    shown = Field(np.maximum(field.values, blind / 2), field.corner, field.spacing)
    for axes, normal in zip(panels[0], VIEWS, strict=True):
        image, _ = draw_slice(axes, shown, field, normal, at, cmap=colours, norm=LogNorm(blind, 1))
        set_title(axes, position(normal, at))
    figure.colorbar(
        image, ax=panels, label="relative sensitivity", extend="min", shrink=0.85, pad=0.02
    )
    return figure
