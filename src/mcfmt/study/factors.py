"""The stages that make a Jacobian's two factors: from our photons, by diffusion, or from MCX."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mcfmt.errors import InputError
from mcfmt.formats.mcx.output import read_mc2
from mcfmt.greens import Greens
from mcfmt.progress import Progress
from mcfmt.scene.optodes import Detector, Optode, names_of
from mcfmt.scene.region import integrate, per_tissue, tissue_volume
from mcfmt.scene.resample import Image
from mcfmt.scene.surface import Surface
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume
from mcfmt.store.forward import write_factors
from mcfmt.store.runs import read_parts, read_simulation
from mcfmt.study import bodies
from mcfmt.study.plan import ROLES, Plan
from mcfmt.study.tasks import Task


def read_current(plan: Plan, case: str, path: str, task: Task, *names: str) -> list[Any]:
    """Snakemake cannot see that a file is stale once its own records are gone."""
    made_for, made_in, *parts = read_parts(path, "task", "anatomy", *names)
    if (made_for, made_in) != (task.fingerprint, plan.anatomy(case).digest):
        cure = (
            "give the same, or remove reuse" if plan.study.reuse else "run with --forcerun greens"
        )
        raise InputError(f"{path}: stale, made with other settings than the study's; {cure}")
    return parts


def _gather(plan: Plan, case: str, folder: str, role: str) -> tuple[Greens, Floats]:
    """One role's functions, and the light that left through each cell of the surface."""
    own = [f for f in plan.functions(case, folder) if Path(f[0]).name.startswith(role)]
    first, escaped = read_simulation(own[0][0])[0], []
    values, stderr, noise = np.empty((3, len(own), *first.grid.shape), np.float32)
    wanted = ("fluence", "fluence_stderr", "fluence_noise", "escaped_by_cell")
    for row, (path, task) in enumerate(own):
        values[row], stderr[row], noise[row], exits = read_current(plan, case, path, task, *wanted)
        escaped.append(exits)
    names, grid, tissue = names_of(plan.optodes[role]), first.grid, first.tissue
    greens = Greens(
        names=names, values=values, stderr=stderr, grid=grid, tissue=tissue, _noise=noise
    )
    return greens, np.array(escaped)


def stack_functions(plan: Plan, case: str, folder: str, output: str) -> None:
    (excitation, escaped), (emission, _) = (_gather(plan, case, folder, role) for role in ROLES)
    if escaped.size:
        (_, volume, _), (_, _, placed) = plan.placed(plan.anatomy(case))
        detectors = [optode for optode in placed if isinstance(optode, Detector)]
        excitation = replace(excitation, collected=Surface.of(volume).collected(escaped, detectors))
    write_factors(output, excitation, emission)


def diffuse(plan: Plan, case: str, output: str) -> None:
    from mcfmt.fem.solve import Diffusion, warn_of_broken_assumptions

    study, factors, equation = plan.study, [], None
    anatomy = plan.anatomy(case).without(study.inclusions)
    sides = list(plan.placed(anatomy))
    detectors = [optode for optode in sides[1][2] if isinstance(optode, Detector)]
    for role, volume, placed in sides:
        if equation is None or equation.volume.media != volume.media:
            equation = Diffusion(volume, plan.region, study.mesh_size)
            warn_of_broken_assumptions(volume, lambda k: f"tissue {anatomy.tissues[k - 1].name}")
        readers = detectors if role == "source" and study.tallies_exits else []
        progress = Progress(f"{role}s by diffusion", interval=15)
        factors.append(equation.greens(placed, readers, progress))
    write_factors(output, *factors)


def mcx_frame(plan: Plan) -> Image:
    """The voxels on which MCX ran: the segmentation's own, in its file's order."""
    if plan.study.anatomy.volume:
        return bodies.segmentation(plan.study, plan.data_dir)
    return Image(np.broadcast_to(0, plan.grid.shape), plan.grid.affine())


def _gain(volume: Volume, optode: Optode) -> Floats:
    """From an optode's fluence to its Green's function, in each voxel; zero outside."""
    return volume._per_voxel(lambda m: optode.gain(m.n, volume.n_outside))


def import_mc2(plan: Plan, case: str, output: str) -> None:
    keys, grid, factors = plan.study.mc2, plan.region, []
    assert keys is not None
    frame = mcx_frame(plan)
    for role, volume, placed in plan.placed(plan.anatomy(case)):
        tissue, values = tissue_volume(volume, grid), np.empty((len(placed), *grid.shape), "f4")
        for row, (optode, path) in enumerate(zip(placed, plan.mc2_files(case, role), strict=True)):
            light = Image(read_mc2(path, frame.values.shape), frame.affine).sampled(volume.grid)
            fluence = light * _gain(volume, optode) * keys.to_fluence
            values[row] = per_tissue(integrate(fluence, volume.grid, grid), tissue)
        factors.append(Greens(names=names_of(placed), values=values, grid=grid, tissue=tissue))
    write_factors(output, *factors)
