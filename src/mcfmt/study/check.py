"""Everything that can be found wrong with a study before a photon runs."""

import math
from typing import Any

import numpy as np

from mcfmt.errors import InputError, concerning
from mcfmt.formats.mcx.output import count_gates
from mcfmt.formats.volumes import read_image
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.grid import Grid
from mcfmt.scene.optodes import Isotropic
from mcfmt.scene.region import integrate, tissue_volume
from mcfmt.study import resources
from mcfmt.study.factors import mcx_frame, read_current
from mcfmt.study.plan import ROLES, Plan
from mcfmt.study.scans import read_scan

OPTODE_COLUMNS = ("role", "name", "x_mm", "y_mm", "z_mm", "dx", "dy", "dz", "moved_mm")


def check(plan: Plan, *, local: bool = True) -> None:
    """Refuse a study that cannot run. `local`: its jobs are to run on this machine."""
    study = plan.study
    with concerning(plan.path):
        plan.verify_files()
        if local:
            resources.require_memory(plan)
        for case in study.cases:
            anatomy = plan.anatomy(case)
            if study.measurements.simulated and anatomy.dye_bounds() is None:
                raise InputError(
                    f"measurements.simulated: {case} has no dye; give a tissue a concentration"
                )
            place_optodes(plan, anatomy)
            _check_functions(plan, case)
        grid = plan.region
        with concerning("region"):
            tissue = tissue_volume(anatomy.at("excitation"), grid)
        _check_targets(plan, anatomy, grid, tissue > 0)
        _check_scans(plan)
        if study.backdrop:
            with concerning("backdrop"):
                read_image(plan.data_dir / study.backdrop)


def _check_functions(plan: Plan, case: str) -> None:
    """Those that the study takes from elsewhere."""
    for role in ROLES if plan.study.mc2 else ():
        with concerning(f"mc2.{role}s"):
            paths = plan.mc2_files(case, role)
            if len(set(paths)) < len(paths):
                raise InputError("it names one file for all; put {name} in it")
            shape = mcx_frame(plan).values.shape
            for path in paths:
                count_gates(path, shape)
    for folder in plan.folders if plan.study.reuse else ():
        with concerning("reuse"):
            for file, task in plan.functions(case, folder):
                read_current(plan, case, file, task)


def _check_scans(plan: Plan) -> None:
    settings, has_sigma = plan.study.reconstruction, False
    for key in ("calibration", "measurements"):
        if (scan := getattr(plan.study, key)) and (scan.file or scan.cameras):
            with concerning(f"{key}.file" if scan.file else key):
                data = read_scan(plan, scan)
            has_sigma = key == "measurements" and data.sigma is not None
            for section in ("reconstruction", "region_fit"):
                noise = getattr(getattr(plan.study, section), "noise", None)
                if noise and data.sigma is None and not noise.variance(data.values).all():
                    raise InputError(f"{section}.noise: it is zero for a value of 0; add a floor")
    if settings.lam == "discrepancy" and not (settings.noise or has_sigma):
        raise InputError("reconstruction.lambda: discrepancy needs the noise; add that key")


def place_optodes(plan: Plan, anatomy: Anatomy) -> list[dict[str, Any]]:
    rows = []
    for role, _, on_surface in plan.placed(anatomy):
        for optode, placed in zip(plan.optodes[role], on_surface, strict=True):
            direction = (None,) * 3 if isinstance(placed, Isotropic) else placed.direction
            moved = math.dist(optode.position, placed.position)
            values = (role, optode.name, *placed.position, *direction, moved)
            rows.append(dict(zip(OPTODE_COLUMNS, values, strict=True)))
    return rows


def _check_targets(plan: Plan, anatomy: Anatomy, grid: Grid, in_body: np.ndarray) -> None:
    for name, target in plan.study.targets.items():
        if not anatomy.mask(target.tissues).any():
            raise InputError(f"targets.{name}.tissues: later shapes cover them; reorder the shapes")
        if target.within and not np.any(target.within.solid().contains(*grid.centres()) & in_body):
            raise InputError(f"targets.{name}.within: holds no voxel of the region; enlarge it")
    groups = {"calibration.concentrations": plan.study.mentions()["calibration.concentrations"]}
    for name, tissues in plan.study.region_fit.regions.items() if plan.study.region_fit else ():
        groups[f"region_fit.regions.{name}"] = tissues
    for key, names in groups.items():
        wanted = names or key.startswith("region_fit")
        if wanted and not integrate(anatomy.mask(names), anatomy.grid, grid).any():
            raise InputError(f"{key}: none of it lies in the region; enlarge that, or remove it")
