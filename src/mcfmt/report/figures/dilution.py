"""A dilution series against its line."""

import re
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcfmt.analysis.dilution import Line, Point
from mcfmt.report.figures.style import BLUE, GREY, ORANGE, new_figure, tidy
from mcfmt.scene.vectors import Floats


def linearity(points: Sequence[Point], line: Line, *, title: str, unit: str) -> Figure:
    """The amounts on linear axes, and their ratios to the line, where the faint ones show too."""
    figure = new_figure(9, 4.2, title)
    left, right = figure.subplots(1, 2)
    ends = np.array([0, max(point.pmol for point in points)])
    name = f"{line.factor:.3g} for each pmol; R² {line.r2:.4f}"
    left.plot(ends, line.intercept + line.factor * ends, color=GREY, linewidth=1, label=name)
    right.axhline(1, color=GREY, linewidth=1)
    for is_used, shade, name in (
        (True, BLUE, "a scan, with its 95% interval"),
        (False, ORANGE, "above the linear range; not used"),
    ):
        if own := [point[1:5] for point in points if (point in line.used) == is_used]:
            x, *values = np.transpose(own)
            _scans(left, x, np.array(values), shade, name)
            ratios = (np.array(values)[:, x > 0] - line.intercept) / (line.factor * x[x > 0])
            _scans(right, x[x > 0], ratios, shade, name)
    name = f"limit of detection: {line.least:.2g} pmol"
    right.axvline(line.least, color=GREY, linestyle="--", linewidth=1, label=name)
    left.set(xlabel="dye (pmol)", ylabel=f"amount ({unit})")
    right.set(xlabel="dye (pmol)", ylabel="amount over the line's", xscale="log", ylim=(0, 2))
    keys = {own.get_label(): own for axes in (left, right) for own in axes.lines}
    shown = [own for name, own in keys.items() if not re.search("^_|: interval$", str(name))]
    figure.legend(handles=shown, loc="outside lower center", ncols=2, frameon=False)
    tidy(left)
    tidy(right)
    return figure


def _scans(axes: Axes, x: Floats, intervals: Floats, shade: str, name: str) -> None:
    value, low, high = intervals
    ends = np.column_stack([low, high, low * np.nan]).ravel()
    axes.plot(np.repeat(x, 3), ends, color=shade, linewidth=1, label=f"{name}: interval")
    axes.plot(x, value, "o", color=shade, markersize=4, label=name)
