"""From a Jacobian and the data to images."""

from mcfmt.analysis.scores import Scored, Target
from mcfmt.data.measurements import Measurements
from mcfmt.data.table import Table
from mcfmt.inverse.lcurve import LCurve
from mcfmt.inverse.reconstruct import Reconstruction
from mcfmt.inverse.system import System
from mcfmt.inverse.tikhonov import Problem
from mcfmt.jobs.graph import recipe
from mcfmt.jobs.job import later
from mcfmt.jobs.products import Map
from mcfmt.pipeline import calibration, imaging
from mcfmt.pipeline.recipes import forward
from mcfmt.pipeline.recipes.forward import Jobs


def system(jobs: Jobs, case: str, method: str, data: Measurements) -> System:
    keys = jobs.plan.study.reconstruction
    return later(imaging.equations)(forward.model(jobs, case, method), data, keys.born, keys.noise)


def problem(jobs: Jobs, case: str, method: str, curve: LCurve | None = None) -> Problem:
    keys = jobs.plan.study.reconstruction
    equations = system(jobs, case, method, forward.measurements(jobs, case))
    return later(imaging.pose)(equations, keys.penalty, keys.depth_weighting, curve)


def constraints(jobs: Jobs) -> imaging.Constraints:
    keys = jobs.plan.study.reconstruction
    return imaging.Constraints(keys.nonnegative, keys.sparsity)


@recipe(curve="{case}/{method}/lcurve.h5")
def lcurve(jobs: Jobs, case: str, method: str) -> LCurve:
    down_to_noise = jobs.plan.study.reconstruction.lam == "discrepancy"
    return later(imaging.trace_lcurve)(problem(jobs, case, method), down_to_noise)


@recipe(
    image="{case}/{method}/reconstruction.h5",
    nifti="{case}/{method}/yield.nii.gz",
    sensitivity="{case}/{method}/sensitivity.nii.gz",
)
def reconstruct(jobs: Jobs, case: str, method: str) -> tuple[Reconstruction, Map, Map]:
    curve, plan = lcurve(jobs, case, method), jobs.plan
    posed, lam = problem(jobs, case, method, curve), plan.study.reconstruction.lam
    return later(imaging.find_image)(posed, curve, lam, constraints(jobs), plan.world)


def scored(jobs: Jobs, case: str, method: str) -> Scored:
    study = jobs.plan.study
    targets = {
        name: Target(tuple(target.tissues), target.within.solid() if target.within else None)
        for name, target in study.targets.items()
    }
    image, anatomy = reconstruct(jobs, case, method)[0], forward.anatomy(jobs, case)
    dye = study.dye.yield_per_concentration if study.dye else None
    return later(Scored)(case, method, image, anatomy, targets, dye)


def all_scored(jobs: Jobs) -> list[Scored]:
    study = jobs.plan.study
    return [scored(jobs, case, method) for case in study.cases for method in study.methods]


@recipe(table="tables/region_fit_{case}_{method}.csv")
def region_fit(jobs: Jobs, case: str, method: str) -> Table:
    own, usual = jobs.plan.study.region_fit, jobs.plan.study.reconstruction
    assert own
    equations = later(imaging.equations)(
        forward.model(jobs, case, method),
        forward.measurements(jobs, case),
        usual.born if own.born is None else own.born,
        own.noise or usual.noise,
    )
    return later(calibration.tabulate_regions)(equations, forward.anatomy(jobs, case), own.regions)


def scale(jobs: Jobs, case: str, method: str) -> tuple[float, float | None]:
    """The image's value for 1 µmol/L, and its error where a reference scan gives it."""
    keys = jobs.plan.study.calibration
    assert keys
    if keys.factor:
        return keys.factor, None
    reference = system(jobs, case, method, forward.import_reference(jobs)[0])
    anatomy = forward.anatomy(jobs, case)
    return later(calibration.fit_factor)(reference, anatomy, keys.concentrations or {})


@recipe(
    nifti="{case}/{method}/concentration.nii.gz", table="tables/concentration_{case}_{method}.csv"
)
def concentration(jobs: Jobs, case: str, method: str) -> tuple[Map, Table]:
    return later(calibration.to_concentration)(
        scored(jobs, case, method), scale(jobs, case, method), jobs.plan.world
    )
