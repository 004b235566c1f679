"""The stages that image a scan's lifetime, or each of its dyes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from mcfmt.analysis.scores import Scored
from mcfmt.data.greens import Factors
from mcfmt.data.measurements import ErrorDraws, Measurements, without
from mcfmt.inverse.lcurve import LCurve
from mcfmt.inverse.lifetime import lifetime_image
from mcfmt.inverse.reconstruct import Lambda, Reconstruction
from mcfmt.inverse.tikhonov import Problem
from mcfmt.io.formats.volumes import World
from mcfmt.jobs.products import Map
from mcfmt.pipeline import imaging
from mcfmt.report import figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcfmt.report.figures.colours import Row

_NARROWEST = 0.2  # the least span of a scale of lifetimes, relative to its middle


def _yield_row(name: str, result: Reconstruction) -> Row:
    field = figures.slices.Field.on(result.grid, np.where(result.tissue > 0, result.image, np.nan))
    return figures.colours.Row(name, field, field.peak(), result._measurand.image_label)


def map_lifetime(
    scored: Scored,
    problem: Problem,
    curve: LCurve,
    moments: Measurements,
    errors: ErrorDraws,
    world: World | None,
    study: str,
) -> tuple[Map, Figure]:
    result = scored.result
    image = lifetime_image(problem, result, curve, moments.values, errors.values)
    known = image[np.isfinite(image)]
    low, high = np.quantile(known, (0.02, 0.98)) if len(known) else (0, 1)
    margin = max(_NARROWEST * (low + high) / 2 - (high - low), 0) / 2
    first, origin = _yield_row("yield", result), figures.style.data_label(result.simulated)
    field = figures.slices.Field.on(result.grid, image)
    row = figures.colours.Row("lifetime", field, first.at, "ns", (low - margin, high + margin))
    title = f"{study}, {scored.case}: lifetime where there is dye, from {origin}"
    return (
        Map(image, result.grid, f"lifetime in ns, {origin}", world),
        figures.colours.own_scales([first, row], title),
    )


def image_dye(
    factors: Factors,
    unmixed: Measurements,
    dye: str,
    posing: imaging.Posing,
    lam: Lambda,
    constraints: imaging.Constraints,
    world: World | None,
) -> tuple[Reconstruction, Map]:
    """`unmixed` has each dye as a band."""
    data = without(unmixed, np.asarray(unmixed.band) != dye)._with(band=None, left_out=())
    problem = posing.problem(factors, data)
    curve = imaging.trace_lcurve(problem, lam == "discrepancy")
    return imaging.find_image(problem, curve, lam, constraints, world)[:2]


def draw_dyes(images: Mapping[str, Reconstruction], study: str, case: str) -> Figure:
    origin = figures.style.data_label(any(image.simulated for image in images.values()))
    rows = [_yield_row(*each) for each in images.items()]
    return figures.colours.own_scales(rows, f"{study}, {case}: each dye, from {origin}")
