"""The stages that score images against what is known."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mcfmt.analysis.noise import yield_noise
from mcfmt.analysis.scores import PLACE, WHOLE_REGION, Scored, Target, true_yield
from mcfmt.data.greens import Factors
from mcfmt.data.measurements import ErrorDraws
from mcfmt.data.table import Row, Table
from mcfmt.inverse.deviation import deviation
from mcfmt.inverse.lcurve import LCurve, choose, l_curve
from mcfmt.inverse.reconstruct import Lambda, solve
from mcfmt.inverse.system import System
from mcfmt.inverse.tikhonov import Problem, Scales
from mcfmt.io.formats.volumes import World
from mcfmt.jobs.products import Map
from mcfmt.pipeline.drawing import beside_deviation, draw_fits
from mcfmt.pipeline.imaging import Constraints
from mcfmt.scene.region import per_tissue

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)


def tabulate_yields(images: Sequence[Scored]) -> tuple[Table, Table]:
    targets: list[Row] = []
    tissues: list[Row] = []
    for scored in images:
        targets += [*scored.target_rows(), scored.region_row()]
        tissues += scored.tissue_rows()
    image = ("case", "method", "data")
    return (
        Table((*image, "target", "yield", "true_yield", "ratio", *PLACE), targets),
        Table((*image, "tissue", "volume_mm3", "mean_yield", "total_yield"), tissues),
    )


def fit_lines(images: Sequence[Scored], study: str) -> tuple[Table, "Figure", "Figure"]:
    loaded = list(images)
    rows = [scored.fit_row() for scored in loaded]
    if any(np.isnan(row["r2"]) for row in rows):
        logger.warning("no line is fitted, since that needs three targets whose yields differ")
    return Table(("case", "method", "sse", "r2"), rows), *draw_fits(loaded, study)


def tabulate_noise(
    scored: Scored, problem: Problem, curve: LCurve, model: Factors, data: Factors | None
) -> Table:
    """`data` are the functions that made simulated measurements."""
    result, simulated, rows = scored.result, None, []
    if data and scored.yield_per_concentration:
        truth = true_yield(scored.anatomy, scored.yield_per_concentration, data.excitation.grid)
        simulated = data, per_tissue(truth, data.excitation.tissue)
    targets: Mapping[str, Target | None] = scored.targets
    for name, target in (targets or {WHOLE_REGION: None}).items():
        within = scored.within(target)
        total = float((result.image * result.tissue)[within].sum())
        noise = yield_noise(
            problem, result.lam, result.image, within, model, simulated, curve.subspace
        )
        rows.append((name, total, *noise, np.hypot(*noise) / (abs(total) or np.nan)))
    columns = ("target", "yield", "model_noise", "simulated_data_noise", "relative_noise")
    return Table.of(columns, rows)


def _with_even_dye(problem: Problem) -> Problem:
    system, data = problem.system, problem.system.measurements
    even = system.predict(np.ones(system.model.grid.shape))
    even *= np.abs(system.observed).sum() / even.sum() * (data.excitation if system.born else 1)
    control = System(system.model, data._with(values=even, simulated=True), system.born)
    return Problem(control, problem.penalty, known=Scales(problem.norm, problem.stretch))


def tabulate_sweep(
    scored: Scored,
    problem: Problem,
    curve: LCurve,
    lambdas: Sequence[Lambda],
    constraints: Constraints,
) -> Table:
    """Locate the targets at each λ, from the data and from dye spread evenly through the body.

    Even dye has no target, so its distances show how much the optodes' layout alone would give.
    """
    control, rows = _with_even_dye(problem), []
    both = {
        "data": (problem, curve),
        "uniform": (control, l_curve(control, "discrepancy" in lambdas)),
    }
    for dye, (each, its_curve) in both.items():
        for lam in lambdas:
            choice = choose(its_curve, lam, warn=False)
            result = solve(each, choice, its_curve, constraints.nonnegative, constraints.sparsity)
            for row in replace(scored, result=result).target_rows():
                rows.append({**row, "dye": dye, "lambda": result.lam, "rule": result.rule})
    return Table(("dye", "data", "lambda", "rule", "target", *PLACE), rows)


def map_deviation(
    scored: Scored,
    problem: Problem,
    curve: LCurve,
    errors: ErrorDraws,
    constraints: Constraints,
    world: World | None,
    study: str,
) -> tuple[Map, "Figure"]:
    result = scored.result
    found = deviation(
        problem, result, curve, errors.values, constraints.nonnegative, constraints.sparsity
    )
    image = Map(found, result.grid, f"standard deviation of the {result._measurand.image}", world)
    return image, beside_deviation(scored, found, study)
