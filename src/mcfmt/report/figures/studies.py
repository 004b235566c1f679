"""Figures of the studies on dynamic accuracy and on two-step perturbation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from mcfmt.analysis.curves import Curve
from mcfmt.report.figures.slices import Field, draw_slice
from mcfmt.report.figures.style import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    colour,
    count_label,
    new_figure,
    plain,
    tidy,
)
from mcfmt.scene.vectors import Floats


def _draw(curve: Curve, axes: Axes, label: str, **style: Any) -> None:
    style = {"elinewidth": 0.7, "linewidth": 1, "markersize": 3.5, **style}
    axes.errorbar(curve.x, curve.y, curve.stderr, label=plain(label), **style)


def _finish(axes: Axes, *, legend: bool = True, **settings: Any) -> None:
    axes.set(**settings)
    if legend:
        axes.legend(frameon=False, fontsize=8.5)
    tidy(axes)


def probe(signals: Curve, errors: Mapping[str, Curve], *, title: str) -> Figure:
    figure = new_figure(10.5, 4.5, title)
    left, right = figure.subplots(1, 2)
    _draw(signals, left, "mean of the batches", marker="o", color=BLUE)
    _finish(left, xlabel="detector", ylabel="collected fraction", yscale="log", xticks=signals.x)
    for (label, curve), shade, marker in zip(
        errors.items(), (BLUE, ORANGE, GREY), "osx", strict=True
    ):
        _draw(curve.scaled(100), right, label, marker=marker, color=shade)
    _finish(right, xlabel="photons in one batch", ylabel="relative error (%)", xscale="log", ylim=0)
    right.set_xticks(curve.x, [count_label(count) for count in curve.x])
    right.minorticks_off()
    return figure


def dose(maps: Mapping[str, Field], source: Floats, sensor: Floats, *, title: str) -> Figure:
    figure = new_figure(4 * len(maps) + 1.2, 4.9, title)
    panels = figure.subplots(1, len(maps), sharey=True, squeeze=False)[0]
    peak = max(np.nanmax(field.values) for field in maps.values())
    norm = LogNorm(peak * 1e-10, peak, clip=True)
    for axes, (name, field) in zip(panels, maps.items(), strict=True):
        normal = int(np.argmin(field.values.shape))
        shown = Field(np.maximum(field.values, norm.vmin or 0), field.corner, field.spacing)
        image, sides = draw_slice(axes, shown, field, normal, sensor, cmap="inferno", norm=norm)
        axes.plot(*source[list(sides)], ">", color=BLUE, label="source")
        axes.plot(*sensor[list(sides)], "o", color="#56B4E9", fillstyle="none", label="sensor")
        axes.set_title(plain(name), fontsize=10)
    panels[0].legend(fontsize=8.5, loc="lower left")
    figure.colorbar(image, ax=panels, label="fluence (1/mm²)", extend="min", shrink=0.8)
    return figure


def reflectance(curves: Mapping[str, Curve], time: float, *, title: str) -> Figure:
    figure = new_figure(3.9 * len(curves) + 0.5, 4.4, title)
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for axes, (name, curve) in zip(panels, curves.items(), strict=True):
        _draw(curve, axes, "± 1 standard error", color=BLUE)
        axes.axvline(time, color=RED, linewidth=0.8, label="the sensor's gate")
        axes.set_title(plain(name), fontsize=10)
        _finish(axes, xlabel="time (ns)", ylabel="collected fraction per ns", yscale="log")
        axes.label_outer()
    return figure


def counts(curves: Mapping[str, Curve], *, label: str, title: str) -> Figure:
    figure = new_figure(7.5, 4.8, title)
    axes = figure.subplots()
    for index, (name, curve) in enumerate(curves.items()):
        _draw(curve, axes, name, marker="o", color=colour(index))
    _finish(axes, xlabel="distance from the centre (mm)", ylabel=label, ylim=0)
    return figure


def replays(
    media: Mapping[str, Mapping[str, Curve]],
    speedups: Mapping[str, Sequence[float]],
    *,
    xlabel: str,
    ylabel: str,
    title: str,
) -> Figure:
    """Each medium's "direct", "unbiased" and "published" curve, their ratios, and speed-ups."""
    figure = new_figure(12, 8.2, title)
    (values, speeds), (unbiased, published) = figure.subplots(2, 2)
    for index, (name, curves) in enumerate(media.items()):
        shade, direct = colour(index), curves["direct"]
        _draw(direct, values, name, color=shade)
        _draw(curves["unbiased"], values, f"_{name}", marker="o", linestyle="", color=shade)
        for axes, key in ((unbiased, "unbiased"), (published, "published")):
            _draw(curves[key].over(direct), axes, name, marker="o", linestyle="", color=shade)
    values.set_title("direct simulation (lines) and unbiased replay (dots)", fontsize=10)
    _finish(values, xlabel=xlabel, ylabel=ylabel, yscale="log")
    unbiased.set_title("unbiased replay", fontsize=10)
    published.set_title("published replay: relative profiles only", fontsize=10)
    for axes in (unbiased, published):
        axes.axhline(1, color=GREY, linewidth=0.8)
        _finish(axes, legend=False, xlabel=xlabel, ylabel="replay / direct", ylim=(0, 1.6))
    for (name, factors), marker in zip(speedups.items(), "os^", strict=True):
        speeds.plot(range(len(media)), factors, marker, color="k", fillstyle="none", label=name)
    speeds.set_xticks(range(len(media)), [plain(name) for name in media])
    speeds.axhline(1, color=GREY, linewidth=0.8)
    speeds.set_title("measured speed-up of step two", fontsize=10)
    _finish(speeds, ylabel="speed-up", yscale="log")
    low, high = speeds.get_ylim()
    speeds.set_ylim(low, high * (high / low) ** 0.3)  # room for the legend
    return figure
