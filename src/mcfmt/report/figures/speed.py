"""Time and speed against the number of devices, from the rows of speedup.csv."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcfmt.report.figures.style import GREY, colour, new_figure, plain, tidy

Rows = Sequence[Mapping[str, Any]]

_STYLES: dict[str, dict[str, Any]] = {
    "measured": {"marker": "o", "linestyle": ""},
    "modelled": {"linestyle": "--", "linewidth": 1},
    "paper": {"marker": "s", "linestyle": "", "fillstyle": "none"},
}
_BASES = {"measured": "measured", "modelled": "modelled", "paper": "quoted"}
_PAPERS, _BASELINES = ("table1", "tMCimg"), ("scalar (sampled)", "tMCimg")


def _panels(rows: Rows, title: str, sharey: bool) -> tuple[Figure, list[tuple[Axes, Rows]]]:
    """Ours and the paper's apart, because their photon counts and their baselines differ."""
    groups = [[row for row in rows if (row["setup"] in _PAPERS) == side] for side in (False, True)]
    groups = [group for group in groups if group]
    figure = new_figure(5.5 * len(groups) + 0.5, 4.4, title)
    panels = figure.subplots(1, len(groups), sharey=sharey, squeeze=False)[0]
    for axes, group in zip(panels, groups, strict=True):
        photons = group[0]["seconds"] * group[0]["photons_per_ms"] * 1000
        owner = "the paper's GPUs" if group[0]["setup"] in _PAPERS else group[1]["setup"]
        axes.set_title(f"{plain(owner)}, {photons:.2g} photons a case", fontsize=10)
        axes.set_xlabel("devices")
    return figure, list(zip(panels, groups, strict=True))


def _draw(axes: Axes, rows: Rows, column: str) -> None:
    cases = list(dict.fromkeys(row["case"] for row in rows))
    shown = [row for row in rows if row["setup"] not in _BASELINES]

    def series(row: Mapping[str, Any]) -> tuple[str, str]:
        return row["case"], row["basis"]

    for (case, basis), group in groupby(sorted(shown, key=series), series):
        points = [(row["devices"], row[column]) for row in group]
        label, style = plain(f"{case}, {_BASES[basis]}"), _STYLES[basis]
        axes.plot(*zip(*points, strict=True), color=colour(cases.index(case)), label=label, **style)
    axes.legend(frameon=False, fontsize=9)
    tidy(axes)


def times(rows: Rows, *, title: str) -> Figure:
    figure, panels = _panels(rows, title, sharey=False)
    for axes, group in panels:
        _draw(axes, group, "seconds")
        axes.set(ylabel="time (s)", ylim=0)
    return figure


def rates(rows: Rows, *, title: str) -> Figure:
    figure, panels = _panels(rows, title, sharey=True)
    for axes, group in panels:
        ones = [row["photons_per_ms"] for row in group if row["setup"] in _BASELINES]
        label = f"{group[0]['setup']}, one core, each case, {_BASES[group[0]['basis']]}"
        axes.plot([1] * len(ones), ones, "x", color=GREY, label=label)
        _draw(axes, group, "photons_per_ms")
        axes.set(ylabel="photons per ms", yscale="log")
    return figure
