"""A cohort's amounts, with their intervals, by group and day."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcfmt.analysis.groups import Reading, compared_series, readings
from mcfmt.analysis.welch import geometric_mean
from mcfmt.data.table import number_in
from mcfmt.report.figures.style import GREY, colour, new_figure, plain, tidy
from mcfmt.report.quantities import LIFETIME, Quantity, quantity_of
from mcfmt.tables.days import place_of

Row = Mapping[str, str]

_MOST_ACROSS, _MOST_PANELS, _MOST_NAMES = 3, 24, 40
_WIDEST_LINEAR = 100  # the highest end of an interval over the lowest
_MARKERS = "osD^vP*"


class Axis(NamedTuple):
    """`key` is the column that runs across the plot, and `places` has where each value stands."""

    key: str
    places: dict[str, float]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Axis":
        first = ("day", "group") if _distinct(rows, "day")[1:] else ("group", "day")
        key = next(key for key in (*first, "animal") if key in rows[0])
        values = _distinct(rows, key)
        numbers = [place_of(value) for value in values if key == "day"]
        known = [number for number in numbers if number is not None]
        places = known if len(known) == len(values) else range(len(values))
        return cls(key, dict(zip(values, places, strict=True)))

    @property
    def step(self) -> float:
        return float(min(np.diff(np.unique(list(self.places.values()))), default=1))


class End(NamedTuple):
    """An animal's last point."""

    animal: str
    x: float
    y: float
    colour: str


def _distinct(rows: Iterable[Row], key: str) -> list[str]:
    return list(dict.fromkeys(row.get(key, "") for row in rows))


def _having(rows: Iterable[Row], key: str, value: str) -> list[Row]:
    return [row for row in rows if row.get(key, "") == value]


def course(
    rows: Sequence[Row], *, study: str, calibrated: bool, compared: str | None = None
) -> Figure:
    """`rows` are those of tables/amounts.csv. Each region, method and dye has a panel, of the
    quantity in which its groups are `compared`, and another of any lifetime."""
    varied = ["region", *(key for key in ("dye", "method") if _distinct(rows, key)[1:])]
    panels: dict[tuple[Quantity, str], list[Row]] = {}
    for first, own in compared_series(rows, compared):
        name = ", ".join(own[0][key] for key in varied)
        for column in first, LIFETIME:
            if known := [row for row in own if math.isfinite(number_in(row, column))]:
                panels[quantity_of(column, rows, calibrated), name] = known
    title = f"{study}: each animal, from {rows[0]['data']} data"
    if len(panels) > _MOST_PANELS:
        title += f"; the first {_MOST_PANELS} of {len(panels)} panels"
    count = min(len(panels), _MOST_PANELS)
    across = min(count, _MOST_ACROSS) or 1
    down = math.ceil(count / across)
    figure = new_figure(max(7.5, 4.6 * across), 1 + 3.1 * down, title)
    axis, groups = Axis.of(rows), _distinct(rows, "group")
    for number, ((quantity, name), own) in zip(range(count), panels.items(), strict=False):
        axes = figure.add_subplot(down, across, number + 1)
        _panel(axes, own, quantity, axis, groups)
        axes.set_title(plain(name), fontsize=10)
    keys = [
        Line2D([], [], color=colour(k), marker=_MARKERS[k % len(_MARKERS)], linestyle="")
        for k in range(len(groups))
    ]
    names = [plain(group) or "each scan" for group in groups]
    keys += [Line2D([], [], color=GREY, linewidth=width) for width in (1, 2.5)]
    names += ["a scan's 95% interval", "the group's geometric mean"]
    if _having(rows, "verdict", "fail"):
        keys.append(Line2D([], [], color=GREY, marker="x", linestyle=""))
        names.append("failed its checks")
    figure.legend(
        keys,
        names,
        loc="outside lower center",
        ncols=min(len(keys), 3 + 2 * (across > 1)),
        frameon=False,
        fontsize=9,
    )
    return figure


def _means(counted: Sequence[Reading], axis: Axis) -> dict[float, float]:
    """By their place, as tables/groups.csv has them."""
    found = {}
    for value, place in sorted(axis.places.items(), key=lambda each: each[1]):
        if mean := geometric_mean([x.value for x in counted if getattr(x, axis.key) == value]):
            found[place] = mean
    return found


def _name(axes: Axes, ends: Sequence[End], *, at_the_edge: bool) -> None:
    """Each name stands beside its point or, kept clear of the others, beyond the last day."""
    scaled = axes.yaxis.get_transform().transform
    low, high = scaled(axes.get_ylim())
    gap, level = min(0.06, 1 / len(ends)), -np.inf
    for rank, end in enumerate(sorted(ends, key=lambda each: each.y)):
        style: dict[str, Any] = {"xytext": (2, 3), "textcoords": "offset points", "rotation": 90}
        if at_the_edge:
            height = (scaled([end.y])[0] - low) / (high - low)
            level = min(max(height, level + gap), 1 - gap * (len(ends) - rank))
            line = {"arrowstyle": "-", "color": end.colour, "linestyle": ":", "linewidth": 0.6}
            style = {"xytext": (1.02, level), "textcoords": "axes fraction", "va": "center"}
            style["arrowprops"] = line | {"relpos": (0, 0.5)}
        axes.annotate(plain(end.animal), end[1:3], color=end.colour, fontsize=140 * gap, **style)


def _panel(
    axes: Axes, rows: Sequence[Row], quantity: Quantity, axis: Axis, groups: Sequence[str]
) -> None:
    width = 0.5 * axis.step / (1 if axis.key == "group" else len(groups))
    counted, ends = readings(rows, quantity.column), []
    for k, group in enumerate(groups):
        own, shade = _having(rows, "group", group), colour(k)
        centre = 0 if axis.key == "group" else (k - (len(groups) - 1) / 2) * width
        animals: dict[str, list[Row]] = {}
        for row in sorted(own, key=lambda row: axis.places[row[axis.key]]):
            animals.setdefault(row.get("animal") or row["case"], []).append(row)
        for place, (animal, scans) in enumerate(animals.items()):
            shift = centre + 0.8 * width * ((place + 0.5) / len(animals) - 0.5)
            x = np.array([axis.places[row[axis.key]] + shift for row in scans])
            intervals = np.transpose([quantity.interval(row) for row in scans])
            name = ", ".join(filter(None, (group, animal)))
            failed = np.array([row["verdict"] == "fail" for row in scans])
            for across in x[failed]:  # at the foot, since its value means nothing
                foot = axes.get_xaxis_transform()
                axes.plot(across, 0, "x", color=shade, transform=foot, clip_on=False)
                axes.text(across, 0.01, f"  {plain(animal)}", color=shade, size=8, transform=foot)
            x, (value, low, high) = x[~failed], intervals[:, ~failed]
            bars = np.column_stack([low, high, low * np.nan]).ravel()
            axes.plot(np.repeat(x, 3), bars, color=shade, linewidth=1, label=f"{name}: interval")
            axes.plot(x, value, color=shade, linewidth=0.6, alpha=0.35)
            marker = _MARKERS[k % len(_MARKERS)]
            axes.plot(x, value, marker, color=shade, markersize=3.5, label=name)
            ends += [End(animal, x[-1], value[-1], shade)] if len(x) else []
        means = _means([each for each in counted if each.group == group], axis)
        x, y = np.add(list(means), centre), list(means.values())
        if len(means) == 1 or axis.key != "day":
            x = (x[:, None] + np.array([-0.5, 0.5, np.nan]) * width).ravel()
            y = list(np.repeat(y, 3))
        axes.plot(x, y, color=shade, linewidth=2.5, alpha=0.7, label=f"{group}: mean")
    bounds = [end for row in rows if row["verdict"] != "fail" for end in quantity.interval(row)[1:]]
    if bounds and 0 < _WIDEST_LINEAR * min(bounds) < max(bounds) < math.inf:
        axes.set_yscale("log")
    elif quantity.column != LIFETIME:
        axes.axhline(0, color=GREY, linewidth=0.8)
    if axis.key != "animal" and 0 < len(ends) <= _MOST_NAMES:
        _name(axes, ends, at_the_edge=axis.key == "day" and len(axis.places) > 1)
    axes.set_xticks(list(axis.places.values()), [plain(name) for name in axis.places])
    axes.set(xlabel=axis.key, ylabel=plain(quantity.label))
    tidy(axes)
