"""One Green's function as a job: its description, its run, and the check of its file."""

import hashlib
import logging
import time
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mcfmt.errors import InputError
from mcfmt.scene.anatomy import Wavelength
from mcfmt.scene.optodes import Detector, Optode
from mcfmt.scene.placement import place
from mcfmt.scene.region import region
from mcfmt.scene.shapes import Box
from mcfmt.store.forward import read_anatomy
from mcfmt.store.runs import read_simulation, write_simulation
from mcfmt.transport.kernel import PHYSICS_VERSION
from mcfmt.transport.results import Simulation

# Numba is imported only by the jobs that trace photons.
if TYPE_CHECKING:
    from mcfmt.transport.devices import Device
    from mcfmt.transport.experiment import Experiment
    from mcfmt.transport.packing import Stage

logger = logging.getLogger(__name__)

# "model" functions make the Jacobian. "data" functions make simulated measurements: they have
# other random streams, and lie on the anatomy's own voxels around the dye.
Purpose = Literal["model", "data"]


@dataclass(frozen=True, kw_only=True)
class Task:
    """With the anatomy, this determines a Green's function."""

    optode: Optode
    index: int
    purpose: Purpose
    ignored: tuple[str, ...]
    exits: bool
    photons: int
    rel_error: float | None
    seed: int
    roulette: float
    variance_reduction: bool
    box: Box | None
    binning: int
    physics: int = PHYSICS_VERSION

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:32]


@lru_cache(maxsize=4)
def _stage(
    path: str,
    modified: int,
    wavelength: Wavelength,
    purpose: Purpose,
    ignored: tuple[str, ...],
    box: Box | None,
    binning: int,
    exits: bool,
) -> tuple["Stage", str]:
    """Jobs that share a process share the packed volume too, on the host and on the GPU."""
    from mcfmt.transport.packing import Stage

    anatomy = read_anatomy(path)
    volume = anatomy.without(ignored).at(wavelength)
    grid = region(volume, anatomy.dye_bounds() if purpose == "data" else box, binning=binning)
    return Stage.of(volume, grid, exits=exits), anatomy.digest


def experiment_of(task: Task, anatomy_path: str) -> tuple["Experiment", str]:
    """The experiment, and the anatomy's digest."""
    from mcfmt.transport.experiment import Experiment

    stage, digest = _stage(
        anatomy_path,
        Path(anatomy_path).stat().st_mtime_ns,
        "emission" if isinstance(task.optode, Detector) else "excitation",
        task.purpose,
        task.ignored,
        task.box,
        task.binning,
        task.exits,
    )
    emitter = place(stage.volume, task.optode)
    shared = ("seed", "purpose", "index", "roulette", "variance_reduction")
    return Experiment(stage, emitter, **{name: getattr(task, name) for name in shared}), digest


def _earlier(path: str) -> tuple[Simulation | None, dict[str, Any]]:
    if not Path(path).exists():
        return None, {}
    try:
        return read_simulation(path)
    except InputError as error:
        logger.warning("%s cannot be read, so it is made again (%s)", path, error)
        return None, {}


def run_task(task: Task, anatomy_path: str, output: str, device: "Device", **facts: Any) -> None:
    """Make the file, keeping whatever photons of this function it holds already."""
    from mcfmt.transport.precision import Goal, pursue

    experiment, digest = experiment_of(task, anatomy_path)
    earlier, found = _earlier(output)
    if (found.get("task"), found.get("anatomy")) == (task.fingerprint, digest):
        return
    if earlier and (not experiment.made(earlier._identity) or earlier.photons > task.photons):
        earlier = None
    result = pursue(experiment, Goal(task.photons, task.rel_error), device, earlier)
    write_simulation(
        output,
        result,
        adjoint=isinstance(task.optode, Detector),
        optode=task.optode.name,
        task=task.fingerprint,
        anatomy=digest,
        finished=time.time(),
        threads=getattr(device, "threads", 1),
        **facts,
    )
    kept = f", {earlier.photons} of them kept from before" if earlier else ""
    seconds = result.transport_seconds
    logger.info(
        "%s: %d photons in %.3f s on %s%s", output, result.photons, seconds, device.name, kept
    )
