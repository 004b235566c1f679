"""The stages that draw a study's figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from mcfmt.analysis.checks.outline import Sighting
from mcfmt.analysis.quantify import centroid
from mcfmt.analysis.scores import Scored
from mcfmt.data.greens import Factors
from mcfmt.inverse.lcurve import LCurve
from mcfmt.inverse.tikhonov import BLIND_BELOW
from mcfmt.io.formats.volumes import World, read_image
from mcfmt.jobs.settings import InputFile
from mcfmt.report import figures
from mcfmt.report.viewer.blocks import Block
from mcfmt.scene.anatomy import ROLES, Anatomy, Optodes
from mcfmt.scene.grid import Grid
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.vectors import Floats
from mcfmt.scene.voxelise.resample import Image
from mcfmt.study.checks.validation import OPTODE_COLUMNS, place_optodes
from mcfmt.study.schema.amounts import Places

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcfmt.report.figures.slices import Field

METHOD_NAMES = {"mc": "Monte Carlo", "fem": "diffusion", "mc_blind": "blind Monte Carlo"}
_NOISIEST = 0.1
_MOST_ROWS = 4


@dataclass(frozen=True)
class Backdrop:
    """A scan to draw under the yield or, without one, the anatomy's labels.

    `frame` has further keywords of `read_image`, and `scale` multiplies the file's lengths.
    """

    file: InputFile | None
    world: World | None
    frame: Mapping[str, Any] = field(default_factory=dict)
    scale: float = 1.0

    def image(self) -> Image | None:
        if self.file is None:
            return None
        image = read_image(self.file.path, world=self.world, **self.frame)
        image.affine[:3] *= self.scale
        return image

    def scan(self, anatomy: Anatomy) -> Block | None:
        if not (scan := self.image()):
            return None
        grid = scan.covering(max(scan.spacing.min(), anatomy.grid.voxel))
        return Block(scan.sampled(grid), grid)

    def field(self, scored: Scored) -> Field:
        if scan := self.scan(scored.anatomy):
            return figures.slices.Field.on(scan.grid, scan.values)
        return figures.slices.tissues(scored.anatomy)


def _origin(scored: Scored) -> str:
    return figures.style.data_label(scored.result.simulated)


def _foci(scored: Scored) -> list[Floats]:
    """Slices pass through the targets or, without any, through the brightest voxel."""
    masks = (scored.anatomy.mask(target.tissues) for target in scored.targets.values())
    found = [centroid(scored.anatomy.grid, mask) for mask in islice(masks, _MOST_ROWS)]
    return found or [_in_body(scored, scored.result.image).peak()]


def _in_body(scored: Scored, values: Floats) -> Field:
    result = scored.result
    return figures.slices.Field.on(result.grid, np.where(result.tissue > 0, values, np.nan))


def _beside_truth(images: Sequence[Scored], title: str) -> Figure:
    first, fields = images[0], {}
    if first.truth is not None and first.result.calibrated:
        fields["truth"] = _in_body(first, per_tissue(first.truth, first.result.tissue))
    fields |= {METHOD_NAMES[each.method]: _in_body(each, each.result.image) for each in images}
    at, label = _foci(first)[0], first.result._measurand.image_label
    return figures.slices.side_by_side(fields, at, label=label, title=title)


def _overlay(scored: Scored, backdrop: Backdrop, title: str) -> Figure:
    named = [tissue for target in scored.targets.values() for tissue in target.tissues]
    return figures.slices.overlay(
        _in_body(scored, scored.result.image),
        backdrop.field(scored),
        figures.slices.Field.on(scored.anatomy.grid, scored.anatomy.mask(named)),
        _foci(scored),
        label=scored.result._measurand.image_label,
        title=title + "; targets outlined" * bool(named),
    )


def draw_image(
    scored: Scored,
    curve: LCurve,
    pairs: Mapping[str, Sequence[float]],
    backdrop: Backdrop | None,
    study: str,
) -> tuple[Figure, Figure, Figure, Figure, Figure | None]:
    """Slices, the L-curve, the prediction, the sensitivity, and with a backdrop an overlay.

    The prediction is that of the fitted `pairs` or, where no body was fitted, of the image.
    """
    result, subject = scored.result, f"{study}, {scored.case}"
    title = f"{subject}: {METHOD_NAMES[scored.method]} reconstruction from {_origin(scored)}"
    with_lambda = f"{title}, λ = {result.lam:.2g}"
    fitted = f"{_origin(scored)}: {'Born ratio' if result.born else result._measurand.light}"
    return (
        _beside_truth([scored], with_lambda),
        figures.curves.l_curve(curve, result.lam, result.rule, title=title),
        figures.curves.residuals(**pairs, title=f"{subject}: the fit to the {_origin(scored)}")
        if pairs
        else figures.curves.prediction(
            result.observed, result.predicted, quantity=fitted, title=title
        ),
        figures.slices.sensitivity(
            _in_body(scored, result.sensitivity),
            _foci(scored)[0],
            blind=BLIND_BELOW,
            title=f"{subject}: modelled sensitivity; grey is too low to trust",
        ),
        _overlay(scored, backdrop, with_lambda) if backdrop else None,
    )


def beside_deviation(scored: Scored, deviation: Floats, study: str) -> Figure:
    what = scored.result._measurand
    fields = {what.image: scored.result.image, "its standard deviation": deviation}
    subject = f"the {what.stuff} above the background, from {_origin(scored)}"
    return figures.slices.side_by_side(
        {name: _in_body(scored, values) for name, values in fields.items()},
        _foci(scored)[0],
        label=what.image_label,
        title=f"{study}, {scored.case}: {subject}",
    )


def draw_comparison(images: Sequence[Scored], study: str) -> Figure:
    first, *others = images
    title = f"{study}, {first.case}: reconstructions from {_origin(first)}"
    return _beside_truth([first, *others], title)


def draw_departure(
    scored: Scored, diffusion: Factors, monte_carlo: Mapping[str, Factors], study: str
) -> Figure:
    """Diffusion's fluence over that of each Monte Carlo model, for all sources together or,
    without any, for all detectors."""
    role = 0 if diffusion.excitation.names else 1
    diffuse, fields = diffusion[role].values.sum(axis=0), {}
    for method, sources in ((name, factors[role]) for name, factors in monte_carlo.items()):
        total = sources.values.sum(axis=0)
        error = 0 if sources.stderr is None else np.linalg.norm(sources.stderr, axis=0)
        known = error < _NOISIEST * total
        ratio = np.divide(diffuse, total, out=np.full(total.shape, np.nan), where=known)
        fields[f"diffusion / {METHOD_NAMES[method]}"] = _in_body(scored, ratio)
    title = f"{study}, {scored.case}: where diffusion departs, in simulated light of all "
    title += f"{ROLES[role]}s"
    return figures.slices.ratios(fields, _foci(scored)[0], label="ratio of fluences", title=title)


def draw_fits(images: Sequence[Scored], study: str) -> tuple[Figure, Figure]:
    points: dict[str, dict[str, Any]] = {}
    rows: dict[str, dict[str, Any]] = {}
    for scored in images:
        points.setdefault(scored.case, {})[METHOD_NAMES[scored.method]] = scored.fit_points()
        rows.setdefault(scored.case, {})[METHOD_NAMES[scored.method]] = list(scored.target_rows())
    unit = scored.result._measurand.unit
    title = f"{study}: {{}}, from {_origin(scored)}".format
    return (
        figures.curves.fits(points, unit=unit, title=title("linearity of the targets' yields")),
        figures.curves.recovery(rows, title=title("each target's yield and position")),
    )


def draw_body(
    anatomy: Anatomy,
    optodes: Optodes,
    box: Grid,
    places: Places,
    backdrop: Backdrop,
    title: str,
    seen: Sequence[Sighting] = (),
) -> Figure:
    """The body as it is modelled, with the optodes as they are placed on it."""
    rows, columns = place_optodes(anatomy, optodes), OPTODE_COLUMNS[2:8]
    placed = {
        role: np.array([[row[key] or 0 for key in columns] for row in rows if row["role"] == role])
        for role in ROLES
        if optodes[role]
    }
    regions = {name: place.mask(anatomy) & (anatomy.labels > 0) for name, place in places.items()}
    return figures.scene.body_and_optodes(
        anatomy, box, placed, regions, backdrop.image(), title=f"{title}: as modelled", seen=seen
    )


def draw_absorption(
    anatomy: Anatomy, fitted: Floats, grid: Grid, title: str, traced: float | None
) -> Figure:
    """`fitted` is μa at the excitation, or where luminescence was `traced`, as a mean over the
    tissue in each bin of `grid`."""
    tissue = integrate(anatomy.labels > 0, anatomy.grid, grid)
    table = np.array([0.0, *(each.excitation.mua for each in anatomy.tissues)])
    stated = per_tissue(integrate(table[anatomy.labels], anatomy.grid, grid), tissue)
    fields = (
        figures.slices.Field.on(grid, np.where(stated > 0, values, np.nan))
        for values in (stated, fitted)
    )
    at = f"{traced:g} nm" if traced else "the excitation"
    title = f"{title}: absorption at {at}, as stated and as fitted to the scan"
    return figures.absorption.stated_and_fitted(anatomy, *fields, title=title)


def draw_outlines(seen: Sequence[Sighting], study: str) -> Figure:
    size = figures.frames.WIDTH, figures.frames.height(seen) + 0.3
    figure = figures.style.new_figure(*size, f"{study}: the cameras' poses")
    figures.frames.draw_outlines(figure, seen)
    return figure
