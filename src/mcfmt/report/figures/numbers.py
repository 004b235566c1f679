"""The numbers that a figure shows, read back from its artists so that the two cannot differ."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure

COLUMNS = ("panel", "x_axis", "y_axis", "series", "x", "y", "y_stderr", "value")
BACKDROP = "backdrop"  # the gid of a picture whose many values stay out of the table


def _series(axes: Axes) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Each series' label, and its columns x, y, y_stderr and value."""
    taken = []
    for bars in axes.containers:
        if isinstance(bars, ErrorbarContainer):
            line, _, (whiskers,) = bars.lines
            errors = [
                np.ptp(ends[:, 1]) / 2 if len(ends) else np.nan for ends in whiskers.get_segments()
            ]
            taken.append(line)
            yield str(bars.get_label()), (*line.get_data(), errors, np.nan)
    for line in axes.lines:
        if line not in taken and line.get_transform() == axes.transData:
            yield str(line.get_label()), (*line.get_data(), np.nan, np.nan)
    for image in (each for each in axes.images if each.get_gid() != BACKDROP):
        values: np.ndarray = np.ma.filled(np.ma.asarray(image.get_array(), float), np.nan)
        left, right, bottom, top = image.get_extent()
        row, column = np.nonzero(np.isfinite(values))
        x = left + (right - left) * (column + 0.5) / values.shape[1]
        y = bottom + (top - bottom) * (row + 0.5) / values.shape[0]
        yield str(image.get_label()), (x, y, np.nan, values[row, column])


def plotted(figure: Figure) -> Iterator[dict[str, Any]]:
    for number, axes in enumerate(figure.axes, 1):
        place = f"{number}: {axes.get_title()}".strip(": "), axes.get_xlabel(), axes.get_ylabel()
        for label, columns in _series(axes):
            for values in np.broadcast(*(np.asarray(column, float) for column in columns)):
                name = "" if label.startswith("_") else label
                yield dict(zip(COLUMNS, (*place, name, *map(float, values)), strict=True))
