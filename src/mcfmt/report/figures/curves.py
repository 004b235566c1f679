"""The L-curve, the data and their prediction, the linear fit, and each target's recovery."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from mcfmt.analysis.quantify import linear_fit
from mcfmt.inverse.lcurve import LCurve
from mcfmt.report.figures.style import BLUE, GREY, RED, colour, new_figure, plain, tidy
from mcfmt.scene.vectors import Floats

_MARKERS = "os^"
_RULES = {
    "corner": "corner",
    "given": "given",
    "discrepancy": "discrepancy",
    "fallback": "no corner; fallback",
}


def _plain_ticks(axis: Axis) -> None:
    """Within two decades, powers of ten are too few, and all the labels between them too many."""
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log" and high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def l_curve(curve: LCurve, lam: float, rule: str, *, title: str) -> Figure:
    figure = new_figure(9.5, 4.2, title)
    norms, bend = figure.subplots(1, 2)
    exponents = np.log10(curve.lambdas)
    if np.all(curve.residuals * curve.penalties > 0):
        norms.loglog(curve.residuals, curve.penalties, color=BLUE)
    for index in np.flatnonzero(np.isclose(exponents, np.round(exponents))):
        point = curve.residuals[index], curve.penalties[index]
        norms.plot(*point, ".", color=GREY)
        if round(exponents[index]) >= -8:  # below that the points crowd together
            text = f"$10^{{{round(exponents[index])}}}$"
            norms.annotate(text, point, (4, 3), textcoords="offset points", fontsize=8, color=GREY)
    marks = {f"{_RULES[rule]}, λ = {lam:.2g}": (lam, RED)}
    if rule != "corner" and curve.corner is not None:
        marks[f"corner, λ = {curve.corner:.2g}"] = (curve.corner, GREY)
    bend.semilogx(curve.lambdas, curve.curvatures, color=BLUE)
    for label, (value, shade) in marks.items():
        bend.axvline(value, color=shade, linewidth=1, label=label)
        if len(exponents) and curve.lambdas[-1] <= value <= curve.lambdas[0]:
            index = np.abs(exponents - np.log10(value)).argmin()
            norms.plot(curve.residuals[index], curve.penalties[index], "o", color=shade)
    norms.set(xlabel="residual ‖Jx − y‖ / ‖y‖", ylabel="penalty ‖Γx‖")
    bend.set(xlabel="λ, relative to σ₁²", ylabel="curvature of the L-curve")
    bend.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderaxespad=0)
    _plain_ticks(norms.xaxis)
    _plain_ticks(norms.yaxis)
    tidy(norms)
    tidy(bend)
    return figure


def _agreement(
    observed: Floats, predicted: Floats, misfits: Floats, title: str
) -> tuple[Figure, Axes, Axes]:
    """Against the predicted values: against the data, their own noise would make a trend."""
    figure = new_figure(9.5, 4.4, title)
    both, misfit = figure.subplots(1, 2)
    lit = (observed > 0) & (predicted > 0)
    dots = {"color": BLUE, "markersize": 5 if len(observed) < 500 else 2, "rasterized": True}
    both.plot(predicted[lit], observed[lit], ".", **dots)
    both.axline((1, 1), (10, 10), color=GREY, linewidth=0.8)
    limits = (predicted[lit].min() / 2, predicted[lit].max() * 2) if lit.any() else (0.1, 10)
    both.set(xscale="log", yscale="log", xlim=limits, ylim=limits)
    both.set_title(f"{lit.sum():,} of {len(lit):,} pairs are positive in both", fontsize=10)
    misfit.plot(predicted[predicted > 0], misfits[predicted > 0], ".", **dots)
    misfit.set(xscale="log", xlim=limits)
    tidy(both)
    tidy(misfit)
    return figure, both, misfit


def prediction(observed: Floats, predicted: Floats, *, quantity: str, title: str) -> Figure:
    ratios = observed / np.where((predicted > 0) & (observed > 0), predicted, np.nan)
    figure, both, misfit = _agreement(observed, predicted, ratios, title)
    both.set(xlabel="predicted from the image", ylabel=quantity)
    misfit.axhline(1, color=GREY, linewidth=0.8)
    misfit.set(yscale="log", xlabel="predicted from the image", ylabel="data / predicted")
    misfit.set_title("a smoothed image falls short of the brightest pairs", fontsize=10)
    _plain_ticks(misfit.yaxis)
    return figure


def residuals(
    measured: Sequence[float], predicted: Sequence[float], residual: Sequence[float], *, title: str
) -> Figure:
    data, model, misfits = np.array([measured, predicted, residual])
    figure, both, misfit = _agreement(data, model, misfits, title)
    label = "predicted by the fit, with background and leakage"
    both.set(xlabel=label, ylabel="the scan's light, less any baseline")
    misfit.axhspan(-2, 2, color=GREY, alpha=0.12, linewidth=0)
    misfit.axhline(0, color=GREY, linewidth=0.8)
    misfit.set(xlabel=label, ylabel="residual (standard deviations)")
    share = np.mean(np.abs(misfits) < 2)
    misfit.set_title(f"{share:.0%} lie in the band, where 95% are expected", fontsize=10)
    return figure


def pair_table(pairs: Sequence[tuple[str, str]], values: Floats, *, title: str) -> Figure:
    sources, detectors = (
        {n: k for k, n in enumerate(dict.fromkeys(ns))} for ns in zip(*pairs, strict=True)
    )
    table = np.full((len(sources), len(detectors)), np.nan)
    table[[sources[s] for s, _ in pairs], [detectors[d] for _, d in pairs]] = np.abs(values)
    figure = new_figure(8, 5, title)
    axes, peak = figure.subplots(), np.nanmax(table) or 1
    image = axes.imshow(
        table, norm=LogNorm(peak / 1e5, peak), aspect="auto", interpolation="nearest"
    )
    for axis, names in ((axes.yaxis, list(sources)), (axes.xaxis, list(detectors))):
        places = range(0, len(names), -(-len(names) // 12))
        axis.set_ticks(places, [plain(names[k]) for k in places])
    axes.set(xlabel="detector", ylabel="source")
    figure.colorbar(image, label="|fluorescence|, in the data's units", extend="min")
    return figure


def fits(
    cases: Mapping[str, Mapping[str, Sequence[tuple[float, float]]]], *, unit: str, title: str
) -> Figure:
    """A panel for each case, with each method's (reconstructed yield, true concentration)."""
    figure = new_figure(max(5.2 * len(cases), 7), 4.8, title)
    panels = figure.subplots(1, len(cases), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (case, methods) in zip(panels, cases.items(), strict=True):
        for index, (method, points) in enumerate(methods.items()):
            yields, concentrations = np.array(points).T
            fit, ends = linear_fit(yields, concentrations), np.array([yields.min(), yields.max()])
            axes.plot(ends, fit.slope * ends + fit.intercept, color=colour(index), linewidth=1)
            label = f"{method}: R² = {fit.r2:.4f}, SSE = {fit.sse:.2g}"
            axes.plot(yields, concentrations, _MARKERS[index], color=colour(index), label=label)
        axes.set_title(plain(case), fontsize=10)
        axes.set(xlabel=f"reconstructed yield ({unit})", ylabel="true concentration (µmol/L)")
        axes.legend(frameon=False, fontsize=9, loc="upper center", bbox_to_anchor=(0.5, -0.15))
        axes.label_outer()
        tidy(axes)
    return figure


def recovery(
    cases: Mapping[str, Mapping[str, Sequence[Mapping[str, Any]]]], *, title: str
) -> Figure:
    """A column for each case, from each method's rows of targets.csv."""
    figure = new_figure(max(5.2 * len(cases), 7), 6.4, title)
    panels = figure.subplots(2, len(cases), sharex=True, sharey="row", squeeze=False)
    for (ratio, distance), (case, methods) in zip(panels.T, cases.items(), strict=True):
        ratio.axhline(1, color=GREY, linewidth=0.8)
        for index, (method, rows) in enumerate(methods.items()):
            for axes, column in ((ratio, "ratio"), (distance, "distance_mm")):
                values = [row.get(column, np.nan) for row in rows]
                axes.plot(values, _MARKERS[index], color=colour(index), label=method)
        distance.set_xticks(range(len(rows)), [plain(row["target"]) for row in rows])
        ratio.set_title(plain(case), fontsize=10)
        ratio.set(ylabel="recovered / true yield")
        distance.set(xlabel="target", ylabel="error of position (mm)")
    for axes in panels.flat:
        axes.update_datalim([(0, 0)])
        axes.autoscale_view()
        axes.label_outer()
        tidy(axes)
    panels[0, 0].legend(frameon=False, fontsize=9)
    return figure
