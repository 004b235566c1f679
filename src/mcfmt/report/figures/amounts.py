"""Each region's amount and lifetime, with their intervals."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcfmt.report.figures.style import BLUE, GREY, ORANGE, RED, colour, new_figure, plain, tidy
from mcfmt.report.quantities import LIFETIME, Quantity, quantities_in

Rows = Sequence[dict[str, Any]]


def intervals(rows: Rows, *, study: str, calibrated: bool) -> Figure:
    """`rows` are those of the table of amounts."""
    quantities, places = quantities_in(rows, calibrated), np.arange(len(rows))
    title = f"{study}: {quantities[0].stuff} above the background, from {rows[0]['data']} data"
    figure = new_figure(7.5, 2 + 0.32 * min(len(rows), 100), title)
    panels = figure.subplots(1, len(quantities), sharey=True, squeeze=False)[0]
    first = panels[0]
    least = np.array([quantities[0].least(row) for row in rows])
    first.axvline(0, color=GREY, linewidth=0.8)
    sound = np.array([row["verdict"] != "fail" for row in rows])
    first.barh(places, least * sound, 0.6, color=GREY, alpha=0.2, label="too little to detect")
    for axes, quantity in zip(panels, quantities, strict=True):
        _panel(axes, rows, quantity)
    if "true_amount" in rows[0]:
        truth = [quantities[0].truth(row) for row in rows]
        first.plot(
            truth, places, "|", color=ORANGE, markersize=14, markeredgewidth=2, label="truth"
        )
    varied = [key for key in ("case", "method") if len({row[key] for row in rows}) > 1]
    names = (filter(None, map(row.get, (*varied, "region", "dye"))) for row in rows)
    marks = (" (failed)" * (row["verdict"] == "fail") for row in rows)
    first.set_yticks(places, [plain(", ".join(n)) + m for n, m in zip(names, marks, strict=True)])
    first.set_ylim(len(rows) - 0.5, -0.5)
    keys = first.get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=4, frameon=False)
    return figure


def limits(rows: Rows, *, study: str) -> Figure:
    """The least detectable amount against depth, with a curve for each case, method and dye."""
    figure = new_figure(6.5, 4.5, f"{study}: the least detectable speck of dye, in a rehearsal")
    axes, quantity = figure.subplots(), quantities_in(rows, calibrated=True)[0]
    varied = [key for key in ("case", "method", "dye") if len({row.get(key) for row in rows}) > 1]
    curves = groupby(rows, lambda row: plain(", ".join(row[key] for key in varied)))
    for number, (name, own) in enumerate(curves):
        depth, least, low, high = np.transpose(
            [(r["depth_mm"], *quantity.interval(r)) for r in own]
        )
        axes.fill_between(depth, low, high, color=colour(number), alpha=0.15, linewidth=0)
        axes.plot(depth, least, "o-", color=colour(number), markersize=4, label=name or "median")
    axes.set(xlabel="depth below the detectors (mm)", ylabel=quantity.label, yscale="log")
    axes.set_xlim(left=0)
    if rows:
        axes.legend(title="shaded: 10% to 90% of places", alignment="left", frameon=False)
    tidy(axes)
    return figure


def _panel(axes: Axes, rows: Rows, quantity: Quantity) -> None:
    value, low, high = np.transpose([quantity.interval(row) for row in rows])
    failed = np.array([row["verdict"] == "fail" for row in rows])
    if failed.any():
        edge: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "clip_on": False}
        axes.plot(
            np.zeros(failed.sum()), np.flatnonzero(failed), "x", color=RED, label="failed", **edge
        )
    value, low, high = np.where(failed, np.nan, [value, low, high])
    ends, places = np.column_stack([low, high, low * np.nan]).ravel(), np.arange(len(rows))
    axes.plot(ends, np.repeat(places, 3), color=BLUE, linewidth=2, label="95% interval")
    label = "lifetime" if quantity.column == LIFETIME else "amount"
    axes.plot(value, places, "o", color=BLUE, label=label)
    axes.set_xlabel(quantity.label)
    tidy(axes)
