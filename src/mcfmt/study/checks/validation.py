"""Everything that can be found wrong with a study before a photon runs."""

import logging
import math
from typing import Any

import numpy as np

from mcfmt.data.uncertain import FEWEST_PAIRS
from mcfmt.data.waves import amplitudes
from mcfmt.errors import InputError, concerning
from mcfmt.inference.dye.cells import mask_of
from mcfmt.inverse.system import check_excitation, check_scale
from mcfmt.io.formats import point_lists
from mcfmt.io.formats.mcx.output import count_gates
from mcfmt.io.formats.volumes import read_image, require_one_frame
from mcfmt.scene.anatomy import ROLES, Anatomy, Optodes
from mcfmt.scene.grid import Grid
from mcfmt.scene.region import integrate, tissue_volume
from mcfmt.study.checks.dyes import check_dyes
from mcfmt.study.plan import Plan

logger = logging.getLogger(__name__)

OPTODE_COLUMNS = ("role", "name", "x_mm", "y_mm", "z_mm", "dx", "dy", "dz", "moved_mm")


def validate(plan: Plan) -> None:
    """`plan` is that of one case."""
    study, (case,) = plan.study, plan.cases
    if (keys := study.anatomy.corrected) and (plan.data_dir / keys.file).resolve().match(
        f"{plan.results}/*/labels.nii.gz"
    ):
        raise InputError("anatomy.corrected: a run replaces that file; move it out of the results")
    anatomy = plan.anatomy(case)
    if study.measurements.simulated and not (
        anatomy.dye_bounds() or study.measurements.glows_everywhere
    ):
        raise InputError(
            f"measurements.simulated: {case} has no dye; give a tissue a concentration"
        )
    _check_frame(plan)
    place_optodes(anatomy, plan.optodes)
    _check_mc2(plan, case)
    grid = plan.region
    with concerning("region"):
        tissue = tissue_volume(anatomy.at("excitation"), grid)
    _check_targets(plan, anatomy, grid, tissue > 0)
    check_dyes(plan, case)
    _check_scans(plan)
    _ = plan.emission  # a band may lie beyond the presets
    _check_amounts(plan, anatomy)
    _check_region_fit(plan, anatomy)
    if study.backdrop:
        with concerning("backdrop"):
            read_image(plan.data_dir / study.backdrop)


def _check_frame(plan: Plan) -> None:
    """The program that picked the optodes, or drew a mask, may have gone by a NIfTI's qform."""
    study, folder = plan.study, plan.data_dir
    if not (volume := study.anatomy.image) or volume.transform:
        return
    groups = (group for group in (*study.sources, *study.detectors) if group.file)
    if any(place.file for place in study.amounts.values()) or any(
        point_lists.has_frame(folder / str(group.file), group.role) for group in groups
    ):
        with concerning("anatomy"):
            require_one_frame(folder / volume.file, may_move=False)


def _check_mc2(plan: Plan, case: str) -> None:
    for role in ROLES if plan.study.mc2 else ():
        with concerning(f"mc2.{role}s"):
            paths = plan.mc2_files(case, role)
            if len(set(paths)) < len(paths):
                raise InputError("it names one file for all; put {name} in it")
            shape = plan.mcx_frame.shape
            for path in paths:
                count_gates(path, shape)


def _check_scans(plan: Plan) -> None:
    study = plan.study
    for key in ("measurements", "calibration"):
        scan = None if key == "measurements" and plan.is_simulated else getattr(study, key)
        if scan and (scan.file or scan.cameras):
            with concerning(f"{key}.file" if scan.file else key):
                data = amplitudes(plan.scan(key))
                if plan.born and data.excitation is None:
                    raise InputError(
                        "it lacks the excitation, which the scan has; add it, or set "
                        "reconstruction.born to false"
                    )
                if plan.born and study.reconstruction.born is None:
                    check_excitation(data)
                check_scale(data, plan.born)
            for section in ("reconstruction", "region_fit"):
                noise = getattr(getattr(plan.study, section), "noise", None)
                if noise and data.sigma is None and not noise.variance(data.values).all():
                    raise InputError(f"{section}.noise: it is zero for a value of 0; add a floor")
    has_factor = study.calibration and study.calibration.factor and not study.is_calibrated
    if has_factor and plan.born and study.reconstruction.born is None:
        raise InputError(
            "calibration.factor: it is of the Born ratio or of plain fluorescence, and this scan "
            "could give either; set reconstruction.born as it was where the factor was found"
        )
    if plan.lam == "discrepancy" and not plan.knows_noise:
        raise InputError("reconstruction.lambda: discrepancy needs the noise; add that key")


def _check_amounts(plan: Plan, anatomy: Anatomy) -> None:
    study, volume = plan.study, anatomy.at("excitation")
    if study.fits_body and plan.pairs < FEWEST_PAIRS:
        asking = [key for key in ("amounts", "uncertain", "calibration") if getattr(study, key)]
        key = asking[0] if asking else "measurements"
        raise InputError(f"{key}: the scan has {plan.pairs} pairs; give at least {FEWEST_PAIRS}")
    for name, place in plan.amounts.items():
        with concerning(f"amounts.{name}"):
            mask_of(place.mask(anatomy), volume, plan.region)
    if study.fits_body and study.uncertainty.background and study.region.box:
        inside = tissue_volume(volume, plan.region).sum() / tissue_volume(volume, volume.grid).sum()
        if inside < 0.95:
            logger.warning(
                "uncertain.background: none is sought outside region.box, where %.0f%% of the body "
                "lies; let the box reach 5 mm beyond the optodes",
                100 * (1 - inside),
            )


def place_optodes(anatomy: Anatomy, optodes: Optodes) -> list[dict[str, Any]]:
    rows = []
    for role, _, on_surface in anatomy.placed(optodes):
        for optode, placed in zip(optodes[role], on_surface, strict=True):
            direction = placed.axis or (None,) * 3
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
    places = [target.within for target in plan.study.targets.values()]
    if alike := [name for name, t in plan.study.targets.items() if places.count(t.within) > 1]:
        logger.warning(
            "targets: %s are sought in the same place, so each gets the yield and the centre of "
            "all; give each its own `within`",
            ", ".join(alike),
        )
    if plan.study.reconstruction.sweep and not places:
        logger.warning("reconstruction.sweep has no effect without targets; add some")
    groups = {"calibration.concentrations": plan.study.mentions()["calibration.concentrations"]}
    for name, tissues in plan.study.region_fit.regions.items() if plan.study.region_fit else ():
        groups[f"region_fit.regions.{name}"] = tissues
    for key, names in groups.items():
        wanted = names or key.startswith("region_fit")
        if wanted and not integrate(anatomy.mask(names), anatomy.grid, grid).any():
            raise InputError(f"{key}: none of it lies in the region; enlarge that, or remove it")


def _check_region_fit(plan: Plan, anatomy: Anatomy) -> None:
    if not plan.study.region_fit:
        return
    regions = plan.study.region_fit.regions.values()
    shares = [integrate(anatomy.mask(each), anatomy.grid, plan.region).ravel() for each in regions]
    if np.linalg.matrix_rank(np.array(shares)) < len(shares):
        raise InputError("region_fit.regions: one is the sum of others, or repeats one; remove it")
    if (pairs := plan.pairs) <= len(shares):
        raise InputError(f"region_fit.regions: {pairs} pairs cannot tell them apart; merge some")
