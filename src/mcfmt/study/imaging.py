"""The stages from a Jacobian to an image. Each reads and writes files."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcfmt.errors import InputError
from mcfmt.formats.lab import warn_of_left_out
from mcfmt.formats.volumes import write_nifti
from mcfmt.inverse.jacobian import Jacobian
from mcfmt.inverse.lcurve import choose, l_curve
from mcfmt.inverse.reconstruct import solve
from mcfmt.inverse.system import System
from mcfmt.inverse.tikhonov import Problem
from mcfmt.measurements import Channels, Measurements
from mcfmt.progress import Progress
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.grid import Grid
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.vectors import Floats
from mcfmt.store import forward, inverse
from mcfmt.study.check import OPTODE_COLUMNS, place_optodes
from mcfmt.study.plan import Plan
from mcfmt.study.scans import read_scan
from mcfmt.study.schema.body import Dye
from mcfmt.study.schema.data import Scan
from mcfmt.study.schema.inversion import Inversion
from mcfmt.tables import write_table

logger = logging.getLogger(__name__)


def true_yield(anatomy: Anatomy, dye: Dye, grid: Grid) -> Floats:
    """The known dye's ∫ η μaf dV over each voxel of `grid`, in mm²."""
    per_concentration = dye.quantum_yield * dye.absorption
    return per_concentration * integrate(anatomy.concentration(), anatomy.grid, grid)


def list_optodes(plan: Plan, output: str) -> None:
    rows = place_optodes(plan, plan.first_anatomy)
    write_table(output, OPTODE_COLUMNS, rows)
    if moves := [row["moved_mm"] for row in rows if row["moved_mm"] > 1e-9]:
        logger.warning(
            "%d of %d optodes were moved along their axes onto the surface, by up to %.3g mm; "
            "see tables/optodes.csv",
            len(moves),
            len(rows),
            max(moves),
        )
    for warning in plan.warnings:
        logger.warning("%s", warning)


def simulate_measurements(plan: Plan, case: str, factors: str, output: str) -> None:
    study, jacobian = plan.study, Jacobian(*forward.read_factors(factors))
    assert study.dye
    assert study.measurements.simulated
    truth = true_yield(plan.anatomy(case), study.dye, jacobian.grid)
    clean = [jacobian @ per_tissue(truth, jacobian.tissue).ravel()]
    if not clean[0].any():
        raise InputError("no simulated fluorescence reaches a detector; use more photons")
    clean += [jacobian._excitation()] if study.needs_excitation else []
    random = np.random.default_rng([study.seed, *case.encode()])
    noisy = clean * (
        1 + study.measurements.simulated.noise * random.standard_normal(np.shape(clean))
    )
    channels = Channels(list(jacobian.pairs), [""] * jacobian.shape[0], *noisy).screened(None)
    warn_of_left_out(
        data := channels.measurements(calibrated=True, simulated=True), "simulated data"
    )
    inverse.write_measurements(output, data)


def import_scan(plan: Plan, scan: Scan, output: str, left_out: str) -> None:
    data = read_scan(plan, scan)
    warn_of_left_out(data, f"see {left_out}")
    rows = [{"source": s, "detector": d, "reason": reason} for (s, d), reason in data.left_out]
    write_table(left_out, ("source", "detector", "reason"), rows)
    inverse.write_measurements(output, data)


def weighted(data: Measurements, settings: Inversion) -> Measurements:
    if settings.noise is None:
        return data
    variance = settings.noise.variance(data.values) + (0 if data.sigma is None else data.sigma**2)
    return data._with(sigma=np.sqrt(variance))


def pose(jacobian: Jacobian, data: Measurements, settings: Inversion) -> Problem:
    system = System(jacobian, weighted(data, settings), settings.born)
    return Problem(system, settings.penalty, settings.depth_weighting)


def load_problem(inputs: Any, settings: Inversion) -> Problem:
    jacobian = Jacobian(*forward.read_factors(inputs.jacobian))
    return pose(jacobian, inverse.read_measurements(inputs.measurements), settings)


def trace_lcurve(inputs: Any, keys: Mapping[str, Any], output: str) -> None:
    problem, progress = (
        load_problem(inputs, Inversion(**keys)),
        Progress("L-curve steps at most", interval=15),
    )
    inverse.write_lcurve(output, l_curve(problem, keys["lambda"] == "discrepancy", progress))


def reconstruct_image(inputs: Any, keys: Mapping[str, Any], lps: bool, outputs: Any) -> None:
    settings, curve = Inversion(**keys), inverse.read_lcurve(inputs.lcurve)
    problem, progress = load_problem(inputs, settings), Progress("iterations", interval=15)
    choice = choose(curve, settings.lam)
    result = solve(problem, choice, curve, settings.nonnegative, settings.sparsity, progress)
    inverse.write_reconstruction(outputs.image, result)
    origin = "simulated" if result.simulated else "measured"
    units = "1/mm" if result.calibrated else "arbitrary units"
    write_nifti(
        outputs.nifti, result.image, result.grid, f"yield in {units}, {origin} data", lps=lps
    )
    write_nifti(
        outputs.sensitivity, result.sensitivity, result.grid, "relative sensitivity", lps=lps
    )
