"""From images to tables and figures."""

from functools import partial
from typing import Any

from mcfmt.data.greens import Factors
from mcfmt.data.table import Table
from mcfmt.io.formats.volumes import files_of_image
from mcfmt.io.store.forward import read_factors
from mcfmt.jobs.graph import figure, recipe
from mcfmt.jobs.job import InputFile, altered, later
from mcfmt.pipeline import drawing, scoring
from mcfmt.pipeline.recipes import forward, inverse
from mcfmt.pipeline.recipes.forward import Jobs
from mcfmt.study.plan import Plan


def with_errors(factors: Factors, *, stderr: bool = False, noise: bool = False) -> Factors:
    return altered(factors, read=partial(read_factors, stderr=stderr, noise=noise))


@recipe(targets="tables/targets.csv", tissues="tables/tissues.csv")
def yields(jobs: Jobs) -> tuple[Table, Table]:
    return later(scoring.tabulate_yields)(inverse.all_scored(jobs))


@recipe(table="tables/linear_fit.csv", fit=figure("linear_fit"), recovery=figure("recovery"))
def linear_fit(jobs: Jobs) -> Any:
    return later(scoring.fit_lines)(inverse.all_scored(jobs), jobs.plan.study.name)


@recipe(table="tables/sweep_{case}_{method}.csv")
def sweep(jobs: Jobs, case: str, method: str) -> Table:
    keys, curve = jobs.plan.study.reconstruction, inverse.lcurve(jobs, case, method)
    return later(scoring.tabulate_sweep)(
        inverse.scored(jobs, case, method),
        inverse.problem(jobs, case, method, curve),
        curve,
        (keys.lam, *keys.sweep),
        inverse.constraints(jobs),
    )


@recipe(table="tables/noise_{case}_{method}.csv")
def noise(jobs: Jobs, case: str, method: str) -> Table:
    curve, simulated = inverse.lcurve(jobs, case, method), jobs.plan.study.measurements.simulated
    return later(scoring.tabulate_noise)(
        inverse.scored(jobs, case, method),
        inverse.problem(jobs, case, method, curve),
        curve,
        with_errors(forward.model(jobs, case, method), noise=True),
        with_errors(forward.jacobian(jobs, case, "data"), noise=True) if simulated else None,
    )


@recipe(figure=figure("comparison_{case}"))
def comparison(jobs: Jobs, case: str) -> Any:
    study = jobs.plan.study
    images = [inverse.scored(jobs, case, method) for method in study.methods]
    return later(drawing.draw_comparison)(images, study.name)


@recipe(figure=figure("departure_{case}"))
def departure(jobs: Jobs, case: str) -> Any:
    study = jobs.plan.study
    monte_carlo: dict[str, Factors] = {
        method: with_errors(forward.model(jobs, case, method), stderr=True)
        for method in study.methods
        if method != "fem"
    }
    return later(drawing.draw_departure)(
        inverse.scored(jobs, case, "fem"), forward.diffusion(jobs, case), monte_carlo, study.name
    )


def _has_overlay(plan: Plan) -> bool:
    """An anatomy of shapes with known dye is better seen beside its truth."""
    study = plan.study
    from_files = study.backdrop or study.anatomy.volume or study.anatomy.nirfast
    return bool(from_files or not study.measurements.simulated)


@recipe(
    slices=figure("slices_{case}_{method}"),
    lcurve=figure("lcurve_{case}_{method}"),
    prediction=figure("prediction_{case}_{method}"),
    sensitivity=figure("sensitivity_{case}_{method}"),
    overlay=figure("overlay_{case}_{method}", _has_overlay),
)
def figures(jobs: Jobs, case: str, method: str) -> Any:
    plan, file = jobs.plan, None
    if plan.study.backdrop:
        file = InputFile(path := plan.data_dir / plan.study.backdrop, tuple(files_of_image(path)))
    return later(drawing.draw_image)(
        inverse.scored(jobs, case, method),
        inverse.lcurve(jobs, case, method),
        drawing.Backdrop(file, plan.world) if _has_overlay(plan) else None,
        plan.study.name,
    )
