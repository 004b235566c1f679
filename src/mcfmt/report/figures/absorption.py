"""A body's absorption as it was stated, and as it was fitted."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator

from mcfmt.report.figures import contours
from mcfmt.report.figures.scene import most_telling
from mcfmt.report.figures.slices import (
    RATIOS,
    VIEWS,
    Field,
    add_bar_of_ratios,
    draw_slice,
    layout,
    position,
    set_title,
)
from mcfmt.scene.anatomy import Anatomy


def stated_and_fitted(anatomy: Anatomy, stated: Field, fitted: Field, *, title: str) -> Figure:
    """Slices of both on one logarithmic scale, and of their ratio, with the tissues outlined."""
    figure, panels = layout(stated, 3, title)
    inner = contours.inner_labels(anatomy)
    ends = np.array([stated.edges(axis)[[0, -1]] for axis in range(3)])
    at = most_telling(anatomy)
    at = np.where((ends[:, 0] < at) & (at < ends[:, 1]), at, ends.mean(axis=1))
    both = np.array([stated.values, fitted.values])
    low, high = np.percentile(both[both > 0], [0.5, 99.5])
    ratio = Field(fitted.values / stated.values, stated.corner, stated.spacing)
    scale = "gray", LogNorm(low / 1.2, high * 1.2)
    rows = {
        "stated": (stated, *scale),
        "fitted": (fitted, *scale),
        "fitted / stated": (ratio, "RdBu_r", LogNorm(*RATIOS)),
    }
    images = []
    for row, (name, (field, colours, norm)) in zip(panels, rows.items(), strict=True):
        cmap = colormaps[colours].with_extremes(bad="black")
        for axes, normal in zip(row, VIEWS, strict=True):
            image, _ = draw_slice(axes, field, stated, normal, at, cmap=cmap, norm=norm)
            contours.outline_tissues(axes, anatomy, inner, normal, at)
            set_title(axes, f"{name}, {position(normal, at)}")
        images.append(image)
    ticks: dict[str, Any] = {
        "ticks": LogLocator(subs=(1, 2, 5)),
        "format": FormatStrFormatter("%g"),
    }
    bar: dict[str, Any] = {"extend": "both", "shrink": 0.85, "pad": 0.02}
    first = figure.colorbar(images[0], ax=panels[:2], label="μa (1/mm)", aspect=40, **ticks, **bar)
    first.minorticks_off()
    add_bar_of_ratios(figure, images[2], panels[2], "ratio")
    keys = contours.keys(anatomy, inner)
    figure.legend(handles=keys, loc="outside lower center", ncols=10, frameon=False)
    return figure
