"""The stage that traces one Green's function."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import starmap
from typing import TYPE_CHECKING, Literal

from mcfmt.analysis.rehearsal import Draw
from mcfmt.data.simulation import Simulation
from mcfmt.errors import InputError
from mcfmt.io.store.kinds import Labelled
from mcfmt.io.store.runs import read_simulation
from mcfmt.jobs.machine import Machine
from mcfmt.scene.anatomy import Anatomy, Wavelength
from mcfmt.scene.optodes import Optode
from mcfmt.scene.region import region
from mcfmt.scene.shapes import Box
from mcfmt.scene.surface.placement import place
from mcfmt.study import photons
from mcfmt.study.plan import Plan

# Numba is imported only by the jobs that trace photons.
if TYPE_CHECKING:
    from mcfmt.transport.experiment import Experiment
    from mcfmt.transport.packing import Domain
    from mcfmt.transport.precision import Order

logger = logging.getLogger(__name__)

# "model" functions make the Jacobian. "data" functions make simulated measurements: they have
# other random streams, and lie on the anatomy's own voxels around the dye.
Purpose = Literal["model", "data"]


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What many functions share: the body as a model sees it, and where light is tallied."""

    wavelength: Wavelength
    purpose: Purpose
    ignored: tuple[str, ...]
    box: Box | None
    binning: int
    exits: bool
    everywhere: bool | None = None  # data with a background need all of the body
    draw: Draw | None = None
    frequencies: tuple[float, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Task:
    """With the anatomy, this determines a Green's function. With an error, `photons` is a cap."""

    setting: Setting
    optode: Optode
    index: int
    photons: int
    rel_error: float | None
    seed: int
    roulette: float
    variance_reduction: bool
    scattering: str
    cube_error: float | None = None


def task_of(plan: Plan, folder: str, role: str, number: str) -> Task:
    study, index, for_data = plan.study, int(number) - 1, folder == "data"
    if not (optode := plan.traced[role].get(f"{index + 1:04d}")):
        raise InputError(f"there is no {role} number {number}")
    simulated = study.measurements.simulated
    setting = Setting(
        wavelength="excitation" if role == "source" else "emission",
        purpose="data" if for_data else "model",
        ignored=tuple(study.inclusions) if folder == "mc_blind" else (),
        box=study.region.box.solid() if study.region.box and not for_data else None,
        binning=1 if for_data else plan.binning,
        exits=role == "source" and study.tallies_exits,
        everywhere=(for_data and plan.study.measurements.glows_everywhere) or None,
        draw=study.draw if for_data else None,
        frequencies=plan.frequencies,
    )
    task = Task(
        setting=setting,
        optode=optode,
        index=index,
        photons=(simulated.photons if for_data and simulated else None) or study.photons_to_trace,
        rel_error=study.rel_error,
        seed=study.seed,
        roulette=study.roulette,
        variance_reduction=study.variance_reduction,
        scattering=study.scattering,
    )
    if for_data or not study.adapts_photons:
        return task
    first = plan.traced_case
    is_seen = role == "detector" and first.study.measurements.cameras
    error = photons.cube_error(role, None if is_seen else len(first.listed(role).optodes))
    return replace(task, photons=photons.most_photons(error), cube_error=error)


def tasks_of(plan: Plan, folder: str) -> list[Task]:
    return [task_of(plan, folder, *each) for each in plan.numbered()]


def _pack(anatomy: Anatomy, setting: Setting) -> "Domain":
    from mcfmt.transport.packing import Domain

    anatomy = setting.draw.body(anatomy) if setting.draw else anatomy
    volume = anatomy.without(setting.ignored).at(setting.wavelength)
    box = (
        anatomy.dye_bounds()
        if setting.purpose == "data" and not setting.everywhere
        else setting.box
    )
    grid = region(volume, box, binning=setting.binning)
    return Domain.of(volume, grid, exits=setting.exits, frequencies=setting.frequencies or ())


# Jobs that share a process share the packed volume too, on the host and on the GPU. They come in no
# order, so all of a study's are kept if they are small.
_few_packed, _many_packed = lru_cache(4)(_pack), lru_cache(16)(_pack)
_SMALL_BODY = 2 * 10**6  # voxels


def experiment_of(anatomy: Anatomy, task: Task) -> "Experiment":
    from mcfmt.transport.experiment import Experiment

    pack = _many_packed if anatomy.grid.size <= _SMALL_BODY else _few_packed
    packed, draw = pack(anatomy, task.setting), task.setting.draw
    return Experiment(
        packed,
        (draw.optode if draw else place)(packed.volume, task.optode),
        seed=task.seed,
        purpose=task.setting.purpose,
        index=task.index,
        roulette=task.roulette,
        variance_reduction=task.variance_reduction,
        scattering=task.scattering,
    )


def can_top_up(earlier: Simulation, anatomy: Anatomy, task: Task) -> bool:
    if task.cube_error:  # where it stops would depend on where it started
        return False
    is_same = earlier._identity == experiment_of(anatomy, task).identity
    return is_same and earlier.photons <= task.photons


def trace(anatomy: Anatomy, task: Task, machine: Machine, earlier: Simulation | None) -> Labelled:
    """Trace a Green's function, on from the `earlier` part of it, if any."""
    (traced,) = trace_each(anatomy, [(task, earlier)], machine)
    return traced


def trace_each(
    anatomy: Anatomy, wanted: Iterable[tuple[Task, Simulation | None]], machine: Machine
) -> Iterator[Labelled]:
    """As `trace`. A GPU takes a block of them in each launch."""
    from mcfmt.transport.precision import Goal, trace_all

    begun = deque[tuple[Task, str]]()

    def order(task: Task, earlier: Simulation | None) -> "Order":
        begun.append((task, f", {earlier.photons} of them kept from before" if earlier else ""))
        goal = Goal(task.photons, task.rel_error, task.cube_error)
        return experiment_of(anatomy, task), goal, earlier

    with machine.acquire() as device:
        for result in trace_all(starmap(order, wanted), device):
            task, kept = begun.popleft()
            seconds = result.transport_seconds
            logger.info(
                "%d photons in %.3f s on %s%s", result.photons, seconds, result.device, kept
            )
            facts = {
                "adjoint": task.setting.wavelength == "emission",
                "optode": task.optode.name,
                "anatomy": anatomy.digest,
                "finished": time.time(),
                "threads": getattr(device, "threads", 1),
                "strategy": machine.strategy,
                "worker": -1 if machine.worker is None else machine.worker,
            }
            yield Labelled(result, facts)


def holds(anatomy: Anatomy, task: Task, path: str) -> bool:
    """Whether the photons in another study's file are those that the task asks for."""
    from mcfmt.transport.precision import cube_error, relative_error

    found = read_simulation(path)[0]
    if task.cube_error:
        enough = found.photons >= task.photons or cube_error(found) <= task.cube_error
    elif task.rel_error and found.converged and found.photons < task.photons:
        enough = relative_error(found) <= task.rel_error
    else:
        enough = found.photons == task.photons
    return enough and found._identity == experiment_of(anatomy, task).identity
