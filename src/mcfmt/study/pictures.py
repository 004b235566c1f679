"""The stages that draw a study's figures."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.figures import curves, slices
from mcfmt.figures.slices import Field
from mcfmt.figures.style import data_label, save
from mcfmt.formats.volumes import METAIMAGE, is_kind, read_image
from mcfmt.inverse.tikhonov import BLIND_BELOW
from mcfmt.quantify import centroid
from mcfmt.scene.region import per_tissue
from mcfmt.scene.vectors import Floats
from mcfmt.store.forward import read_factors
from mcfmt.store.inverse import read_lcurve
from mcfmt.study.scores import Scored

METHOD_NAMES = {"mc": "Monte Carlo", "fem": "diffusion", "mc_blind": "blind Monte Carlo"}
_NOISIEST = 0.1
_MOST_ROWS = 4


def _title(scored: Scored, keys: Mapping[str, Any]) -> str:
    method, data = METHOD_NAMES[scored.method], data_label(scored.result.simulated)
    return f"{keys['name']}, {scored.case}: {method} reconstruction from {data}"


def _foci(scored: Scored) -> list[Floats]:
    """Slices pass through the targets or, without any, through the brightest voxel."""
    masks = (scored.anatomy.mask(target.tissues) for target in scored.targets.values())
    found = [centroid(scored.anatomy.grid, mask) for mask in islice(masks, _MOST_ROWS)]
    return found or [_in_body(scored, scored.result.image).peak()]


def _in_body(scored: Scored, values: Floats) -> Field:
    return Field.on(scored.result.grid, np.where(scored.result.tissue > 0, values, np.nan))


def _yield_label(scored: Scored) -> str:
    return f"yield η·μaf ({'1/mm' if scored.result.calibrated else 'arbitrary units'})"


def _truth_row(scored: Scored) -> dict[str, Field]:
    if scored.truth is None or not scored.result.calibrated:
        return {}
    return {"truth": _in_body(scored, per_tissue(scored.truth, scored.result.tissue))}


def _backdrop(scored: Scored, paths: list[str], lps: bool) -> Field:
    if not paths:
        return Field.on(scored.anatomy.grid, np.sqrt(scored.anatomy.labels, dtype=np.float32))
    scan = read_image(Path(paths[0]))
    scan.affine[:2] *= -1 if is_kind(paths[0], METAIMAGE) != lps else 1
    grid = scan.covering(max(scan.spacing.min(), scored.anatomy.grid.voxel))
    return Field.on(grid, scan.sampled(grid))


def draw_image(inputs: Any, keys: Mapping[str, Any], outputs: Any) -> None:
    scored = Scored.load(inputs.image, keys)
    result, anatomy, title = scored.result, scored.anatomy, _title(scored, keys)
    curve = read_lcurve(inputs.lcurve)
    save(curves.l_curve(curve, result.lam, result.rule, title=title), outputs.lcurve)
    quantity = f"{data_label(result.simulated)}: {'Born ratio' if result.born else 'fluorescence'}"
    fit = curves.prediction(result.observed, result.predicted, quantity=quantity, title=title)
    save(fit, outputs.prediction)

    foci, label, image = _foci(scored), _yield_label(scored), _in_body(scored, result.image)
    seen = slices.sensitivity(
        _in_body(scored, result.sensitivity),
        foci[0],
        blind=BLIND_BELOW,
        title=f"{keys['name']}, {scored.case}: modelled sensitivity; grey is too low to trust",
    )
    save(seen, outputs.sensitivity)
    title += f", λ = {result.lam:.2g}"
    fields = _truth_row(scored) | {METHOD_NAMES[scored.method]: image}
    save(slices.side_by_side(fields, foci[0], label=label, title=title), outputs.slices)
    if outputs.overlay:
        named = [tissue for target in scored.targets.values() for tissue in target.tissues]
        title += "; targets outlined" if named else ""
        under, outline = (
            _backdrop(scored, inputs.backdrop, keys["lps"]),
            Field.on(anatomy.grid, anatomy.mask(named)),
        )
        save(slices.overlay(image, under, outline, foci, label=label, title=title), outputs.overlay)


def draw_comparison(images: list[str], keys: Mapping[str, Any], outputs: list[str]) -> None:
    scored = [Scored.load(path, keys) for path in images]
    first = scored[0]
    fields = _truth_row(first) | {
        METHOD_NAMES[s.method]: _in_body(s, s.result.image) for s in scored
    }
    title = (
        f"{keys['name']}, {first.case}: reconstructions from {data_label(first.result.simulated)}"
    )
    save(
        slices.side_by_side(fields, _foci(first)[0], label=_yield_label(first), title=title),
        outputs,
    )


def draw_departure(inputs: Any, keys: Mapping[str, Any], outputs: list[str]) -> None:
    """Diffusion's fluence over that of each Monte Carlo model, for all sources together."""
    scored, fields = Scored.load(inputs.image, keys), {}
    diffuse = read_factors(inputs.diffusion)[0].values.sum(axis=0)
    for path in inputs.monte_carlo:
        sources = read_factors(path, stderr=True)[0]
        total = sources.values.sum(axis=0)
        error = 0 if sources.stderr is None else np.linalg.norm(sources.stderr, axis=0)
        known = error < _NOISIEST * total
        ratio = np.divide(diffuse, total, out=np.full(total.shape, np.nan), where=known)
        fields[f"diffusion / {METHOD_NAMES[Path(path).parent.name]}"] = _in_body(scored, ratio)
    title = (
        f"{keys['name']}, {scored.case}: where diffusion departs, in simulated light of all sources"
    )
    save(
        slices.ratios(fields, _foci(scored)[0], label="ratio of fluences", title=title),
        outputs,
    )


def draw_fits(images: list[str], keys: Mapping[str, Any], outputs: Any) -> None:
    points: dict[str, dict[str, Any]] = {}
    rows: dict[str, dict[str, Any]] = {}
    for scored in (Scored.load(path, keys) for path in images):
        points.setdefault(scored.case, {})[METHOD_NAMES[scored.method]] = scored.fit_points()
        rows.setdefault(scored.case, {})[METHOD_NAMES[scored.method]] = list(scored.target_rows())
    unit = "mm²" if scored.result.calibrated else "arbitrary units"
    title = f"{keys['name']}: {{}}, from {data_label(scored.result.simulated)}".format
    save(
        curves.fits(points, unit=unit, title=title("linearity of the targets' yields")), outputs.fit
    )
    save(curves.recovery(rows, title=title("each target's yield and position")), outputs.recovery)
