"""Each region's amount, with its interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mcfmt.report.figures.style import BLUE, GREY, ORANGE, new_figure, plain, tidy


def intervals(rows: Sequence[dict[str, Any]], *, study: str, calibrated: bool) -> Figure:
    """`rows` are those of the table of amounts."""
    title = f"{study}: dye above the background, from {rows[0]['data']} data"
    figure = new_figure(7.5, 2 + 0.32 * min(len(rows), 100), title)
    axes, places = figure.subplots(), np.arange(len(rows))
    keys, unit = ("amount", "low", "high", "least"), "mm²" if calibrated else "arbitrary units"
    label = f"∫ yield dV ({unit})"
    if "pmol" in rows[0]:
        keys, label = ("pmol", "pmol_low", "pmol_high", "pmol_least"), "dye (pmol)"
    amount, low, high, least = np.transpose([[row[key] for key in keys] for row in rows])
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.barh(places, least, 0.6, color=GREY, alpha=0.2, label="too little to detect")
    ends = np.column_stack([low, high, low * np.nan]).ravel()
    axes.plot(ends, np.repeat(places, 3), color=BLUE, linewidth=2, label="95% interval")
    axes.plot(amount, places, "o", color=BLUE, label="amount")
    if "true_amount" in rows[0]:
        truth = [row["true_amount"] * row[keys[3]] / row["least"] for row in rows]
        axes.plot(truth, places, "|", color=ORANGE, markersize=14, markeredgewidth=2, label="truth")
    varied = [key for key in ("case", "method") if len({row[key] for row in rows}) > 1]
    names = [plain(", ".join(row[key] for key in (*varied, "region"))) for row in rows]
    axes.set_yticks(places, names)
    axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    tidy(axes)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
