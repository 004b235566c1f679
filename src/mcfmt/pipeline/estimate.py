"""What a study will cost on this machine, from a few photons and from its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import TYPE_CHECKING

from mcfmt.inverse.lcurve import MOST_KEPT_BYTES
from mcfmt.jobs.pace import Cost, History, wall_seconds
from mcfmt.pipeline import greens
from mcfmt.pipeline.dispatch import photons_per_second, sample_of
from mcfmt.pipeline.tracing import Task, experiment_of, tasks_of
from mcfmt.scene.anatomy import Anatomy
from mcfmt.study import photons, resources
from mcfmt.study.plan import Plan
from mcfmt.transport.backends.cpu import usable_cores

if TYPE_CHECKING:
    from mcfmt.transport.backends.devices import Device

_PILOT = 2**14  # photons
# Typical core-seconds on an AMD EPYC. Each run corrects them for its machine, in `History`.
_START, _A_PROCESS, _A_JOB, _A_FUNCTION, _A_MESH_NODE_AND_OPTODE = 4, 1.5, 0.1, 0.04, 1e-6
_A_FIGURE, _FIGURES = 1.3, {"figures": 4, "body_figure": 4, "absorption_figure": 2}
_A_FIT, _ITS_NODES, _ITS_PAIRS = 35, 14_000, 1500
_FLOPS, _ITERATIONS, _PHOTONS = 4e10, 800, 1e5


@dataclass(frozen=True)
class Estimate:
    functions: int
    device: str
    seconds: float
    memory: float  # bytes
    disk: float


def _largest(plan: Plan) -> Plan:
    return max(plan.each(), key=lambda own: own.region.size)


def _nodes(plan: Plan, mesh: float) -> float:
    return plan.voxels / max(1, mesh // plan.grid.voxel) ** 3


def _photons(tasks: Sequence[Task], spread: float = photons.USUAL_SPREAD) -> float:
    """`spread` is a function's photons × its cube's error², for tasks that stop at an error."""
    return sum(
        min(t.photons, spread / t.cube_error**2) if t.cube_error else t.photons for t in tasks
    )


def _spread(anatomy: Anatomy, sample: Sequence[Task], device: "Device") -> float:
    from mcfmt.transport.precision import cube_error

    runs = (experiment_of(anatomy, task).trace(device, range(_PILOT)) for task in sample)
    return _PILOT * median(cube_error(run) for run in runs) ** 2


def costs(plan: Plan, tracing: float | None = None) -> dict[str, Cost]:
    """Those of the rules that take most of the time. `tracing` is all photons' core-seconds."""
    study, largest = plan.study, _largest(plan)
    images, bodies = len(plan.cases) * len(study.methods), plan.traced_bodies
    solving = resources.flops_an_iteration(largest) * _ITERATIONS / _FLOPS
    found = {
        "lcurve": Cost(images, _A_JOB + solving / 2),
        "reconstruct": Cost(images, _A_JOB + solving / 2),
        "html_report": Cost(1, 1 + 0.3 * images),
    }
    if largest.study.fits_body:
        size = (_nodes(largest, 1) / _ITS_NODES) ** 0.7 * (largest.pairs / _ITS_PAIRS) ** 0.25
        # A camera's detectors have no gains or places to be fitted.
        size *= 0.5 if largest.study.measurements.cameras else 1
        found["fit_body"] = Cost(images, 2 * _A_PROCESS + _A_FIT * size)
        found["deviation"] = Cost(images, _A_FIGURE + 2 * solving, beside=True)
        found["amount_tables"] = Cost(1, _A_FIGURE, beside=True)
    for name, count in _FIGURES.items():
        if name == "figures" or largest.study.fits_body:
            found[name] = Cost(images, _A_FIGURE * count, beside=True)
    if "fem" in study.methods:
        work = sum(map(len, largest.optodes.values())) * _nodes(largest, study.mesh_size)
        found["diffusion"] = Cost(len(plan.body_folders), 1 + work * _A_MESH_NODE_AND_OPTODE)
    if plan.folders and not study.reuse:
        tasks = [t for b in bodies for name in plan.folders for t in tasks_of(plan.of(b), name)]
        blocks = len(plan.folders) * sum(len([*greens.blocks(plan.of(b))]) for b in bodies)
        seconds = len(tasks) * _A_FUNCTION + (tracing or _photons(tasks) / _PHOTONS)
        found["greens"] = Cost(blocks, _A_JOB + seconds / blocks, scales=True)
    return found


def estimate(plan: Plan) -> Estimate:
    from mcfmt.transport.backends.devices import acquire

    study, cores, largest = plan.study, usable_cores(), _largest(plan)
    images, functions, tracing, disk = len(plan.cases) * len(study.methods), 0, 0.0, 0.0
    bins, (sources, detectors) = largest.region.size, map(len, largest.optodes.values())
    with acquire(study.device, 1) as device:
        for case in plan.traced_bodies:
            for name in () if study.reuse else plan.folders:
                tasks = tasks_of(plan.of(case), name)
                sample = plan.anatomy(case), sample_of(tasks), device
                count = _photons(tasks, _spread(*sample) if tasks[0].cube_error else 0)
                tracing += count / photons_per_second(*sample, seconds=0.05)
                functions += len(tasks)
                # Value, error and noise, in its own file and again in the Jacobian's.
                disk += len(tasks) * (24 * plan.of(case).bins(name) + 30_000)
    subspace = min(MOST_KEPT_BYTES, 8 * _ITERATIONS * bins)
    disk += images * (4 * (sources + detectors) * bins + subspace + 5e6)
    # All cores share one GPU.
    modelled, history = costs(plan, tracing * (1 if device.name == "cpu" else cores)), History()
    seconds = sum(wall_seconds(history.corrected(*each), cores) for each in modelled.items())
    memory = resources.peak_bytes(largest, cores, len(plan.cases))
    return Estimate(functions, device.name, _START + seconds, memory, disk)
