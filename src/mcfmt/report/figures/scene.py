"""The body with its optodes and its regions: seen along each axis, and in slices over its CT."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from mcfmt.analysis.checks.outline import Sighting
from mcfmt.io.formats.label_names import colour_of
from mcfmt.report.figures import contours, frames
from mcfmt.report.figures.numbers import BACKDROP
from mcfmt.report.figures.slices import VIEWS, Field, layout, plane_axes, position, set_title
from mcfmt.report.figures.style import BLUE, GREEN, RED, plain
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats, point
from mcfmt.scene.voxelise.resample import Image

Style = dict[str, Any]

_MOST_REGION_ROWS, _MOST_PIXELS = 3, 400
_NEAR = 1.5  # mm from a slice, within which an optode is drawn in it
_REGION: Style = {"color": "#FF5CF7", "linestyle": "--", "linewidth": 1.3}
_MARKS: dict[str, Style] = {
    "source": {"color": RED, "marker": "o"},
    "detector": {"color": BLUE, "marker": "s"},
}


def body_and_optodes(
    anatomy: Anatomy,
    box: Grid,
    optodes: Mapping[str, Floats],
    regions: Mapping[str, Mask],
    scan: Image | None,
    *,
    title: str,
    seen: Sequence[Sighting] = (),
) -> Figure:
    """Above: the body's thickness, with all optodes and regions. Below: slices through its tissues,
    and through each of the first regions; as outlines over the `scan`, or else in colours.

    Each role's optodes are rows of position and direction. Dye is sought in `box`. What cameras
    have `seen` follows.
    """
    frame, inner = Field.on(anatomy.grid, anatomy.labels), contours.inner_labels(anatomy)
    cuts = [("", most_telling(anatomy))] if inner or not regions else []
    for name, mask in islice(regions.items(), _MOST_REGION_ROWS):
        cuts.append((f"{plain(name)}: ", _fullest(frame, [mask])))
    figure, panels = layout(frame, 1 + len(cuts), title, frames.height(seen) if seen else 0)
    if seen:
        frames.draw_outlines(figure.subfigs[1], seen)
    greys = _window(scan, anatomy) if scan else None
    for column, normal in zip(panels.T, VIEWS, strict=True):
        plane = across, up = plane_axes(frame, normal)
        for axes in column:
            axes.set(xlabel=f"{'xyz'[across]} (mm)", ylabel=f"{'xyz'[up]} (mm)", aspect="equal")
            corner, sides = np.take(box.origin, plane), np.take(box.shape, plane) * box.voxel
            if box.origin != anatomy.grid.origin or np.any(_ends(box) < _ends(anatomy.grid) - 1e-6):
                axes.add_patch(Rectangle(tuple(corner), *sides, fill=False, color=GREEN, zorder=2))
        _draw_projection(column[0], frame, normal, optodes, regions)
        for axes, (name, at) in zip(column[1:], cuts, strict=True):
            if scan and greys:
                _draw_scan(axes, scan, frame, normal, at, greys)
                contours.outline_tissues(axes, anatomy, inner, normal, at)
            else:
                colours = ListedColormap(["white", *map(colour_of, range(1, 256))])
                labels = frame.cut(normal, at, across, up)
                _fill(axes, frame, normal, labels, cmap=colours, vmin=-0.5, vmax=255.5)
            cut = {k: Field.on(anatomy.grid, v).cut(normal, at, *plane) for k, v in regions.items()}
            _draw_regions(axes, frame, normal, cut)
            for role, rows in optodes.items():
                _draw_optodes(axes, role, rows[abs(rows[:, normal] - at[normal]) < _NEAR], plane)
            set_title(axes, name + position(normal, at))
        for axes in column:
            margin = 0.03 * max(map(frame.length, range(3))) * np.array([-1, 1])
            axes.set_xlim(*frame.edges(across)[[0, -1]] + margin)
            axes.set_ylim(*frame.edges(up)[[0, -1]] + margin)
    _draw_scale(panels[1, 0], "white" if scan else "black")
    keys: list[Artist] = [
        Line2D([], [], linestyle="", markersize=4, label=f"{k}s", **_MARKS[k]) for k in optodes
    ]
    keys += _keys(anatomy, inner if scan else None, bool(regions), bool(panels[0, 0].patches))
    figure.legend(handles=keys, loc="outside right upper", frameon=False, fontsize=9)
    return figure


def most_telling(anatomy: Anatomy) -> Floats:
    """The point whose slices show most of the tissues."""
    labels = contours.inner_labels(anatomy)[: contours.MOST_KEYS]
    masks = [anatomy.labels == label for label in labels] or [anatomy.labels > 0]
    return _fullest(Field.on(anatomy.grid, anatomy.labels), masks)


def _fullest(frame: Field, masks: Sequence[Mask]) -> Floats:
    """Along each axis, the slice in which the masks are nearest to their widest."""
    index = []
    for rest in (1, 2), (0, 2), (0, 1):
        areas = np.array([mask.sum(axis=rest) for mask in masks])
        scores = np.sqrt(areas / areas.max(axis=1, keepdims=True)).sum(axis=0)
        best = np.flatnonzero(scores >= 0.98 * scores.max())
        index.append(best[len(best) // 2])
    return frame.corner + frame.spacing * np.add(index, 0.5)


def _ends(grid: Grid) -> Floats:
    return np.add(grid.origin, np.multiply(grid.shape, grid.voxel))


def _fill(axes: Axes, frame: Field, normal: int, plane: np.ndarray, **style: Any) -> None:
    across, up = plane_axes(frame, normal)
    axes.pcolorfast(frame.edges(across), frame.edges(up), plane, gid=BACKDROP, **style)


def _window(scan: Image, anatomy: Anatomy) -> tuple[float, float]:
    """Black and white: the scan's darkest around the body, and its brightest within."""
    values = scan.sampled(anatomy.grid)
    return float(np.nanpercentile(values, 1)), float(
        np.nanpercentile(values[anatomy.labels > 0], 99.5)
    )


def _draw_scan(
    axes: Axes, scan: Image, frame: Field, normal: int, at: Floats, greys: tuple[float, float]
) -> None:
    """At the scan's own resolution, as far as a page shows it, and somewhat beyond the body."""
    lengths = np.array([frame.length(axis) for axis in range(3)])
    margin = 0.04 * lengths.max()
    side = max(scan.spacing.min(), lengths.max() / _MOST_PIXELS)
    low, high = frame.corner - margin, frame.corner + lengths + margin
    low -= (low - scan.bounds[0]) % side  # on the scan's own faces, or it would seem shifted
    low[normal], high[normal] = at[normal] - side / 2, at[normal] + side / 2
    grid = Grid.covering(point("low", low), point("high", high), side)
    own = Field.on(grid, scan.sampled(grid, beyond=greys[0]))
    plane = own.cut(normal, at, *plane_axes(frame, normal))
    # Soft tissue is kept dark, so that the outlines stand out.
    _fill(axes, own, normal, plane, cmap="gray", norm=PowerNorm(2, *greys))


def _draw_projection(
    axes: Axes,
    frame: Field,
    normal: int,
    optodes: Mapping[str, Floats],
    regions: Mapping[str, Mask],
) -> None:
    plane = across, up = plane_axes(frame, normal)

    def summed(mask: Mask) -> np.ndarray:
        return mask.sum(axis=normal).T if across < up else mask.sum(axis=normal)

    deepest = 2.5 * frame.values.shape[normal]
    _fill(axes, frame, normal, summed(frame.values > 0), cmap="Greys", vmin=0, vmax=deepest)
    _draw_regions(axes, frame, normal, {name: summed(mask) > 0 for name, mask in regions.items()})
    for role, rows in optodes.items():
        _draw_optodes(axes, role, rows, plane)
    set_title(axes, f"seen along {'xyz'[normal]}")


def _draw_optodes(axes: Axes, role: str, rows: Floats, plane: tuple[int, int]) -> None:
    if not len(rows):
        return
    where, aim, mark = rows[:, plane].T, rows[:, np.add(plane, 3)].T, _MARKS[role]
    axes.plot(*where, linestyle="", markersize=4, mec="white", mew=0.4, label=f"{role}s", **mark)
    arrows: Style = {"angles": "xy", "scale": 5, "scale_units": "inches", "units": "inches"}
    axes.quiver(*where, *aim, color=mark["color"], width=0.01, alpha=0.6, **arrows)


def _draw_regions(axes: Axes, frame: Field, normal: int, planes: Mapping[str, np.ndarray]) -> None:
    across, up = plane_axes(frame, normal)
    for name, plane in planes.items():
        if plane.any():
            contours.outline(axes, plane, frame, normal, label=name, **_REGION)
            rows, columns = np.nonzero(plane)
            middle = frame.edges(across)[columns[rows == rows.max()]].mean() + frame.spacing[0] / 2
            top = middle, frame.edges(up)[rows.max()]
            words: Style = {"ha": "center", "va": "top", "fontsize": 8, "color": "white"}
            axes.text(*top, plain(name), path_effects=contours.HALO, clip_on=True, **words)


def _draw_scale(axes: Axes, colour: str) -> None:
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    length = MaxNLocator(8, steps=[1, 2, 5]).tick_values(0, right - left)[1]
    x, y = left + 0.04 * (right - left), top - 0.04 * (top - bottom)
    axes.hlines(y, x, x + length, color=colour, linewidth=2.5)
    axes.annotate(
        f"{length:g} mm", (x, y), (0, -3), textcoords="offset points", va="top", color=colour
    )


def _keys(
    anatomy: Anatomy, outlined: Sequence[int] | None, has_regions: bool, has_box: bool
) -> Iterator[Artist]:
    """The legend, after the optodes. Without any `outlined`, tissues are filled."""
    if has_regions:
        yield Line2D([], [], label="regions", **_REGION)
    if has_box:
        yield Line2D([], [], color=GREEN, label="region.box")
    if outlined is not None:
        yield from contours.keys(anatomy, outlined)
        return
    present = np.flatnonzero(np.bincount(anatomy.labels.ravel())[1:]) + 1
    for label in present.tolist()[: contours.MOST_KEYS]:
        yield Patch(color=colour_of(label), label=contours.key_of(anatomy, label))
