"""Send Green's functions to devices: one a job, or a range of them to each worker."""

import json
import logging
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcfmt.atomic import replacing
from mcfmt.errors import InputError
from mcfmt.progress import Progress
from mcfmt.schedule import ranges
from mcfmt.study.plan import Plan
from mcfmt.study.schema.study import Worker
from mcfmt.study.tasks import Task, experiment_of, run_task
from mcfmt.tables import write_table

if TYPE_CHECKING:
    from mcfmt.transport.devices import Device

logger = logging.getLogger(__name__)

_SAMPLED_FUNCTIONS = 4


def device_kind(wanted: str, resources: Any) -> str:
    """A profile may settle `auto`, through the job's resource `device`."""
    return resources.get("device", "auto") if wanted == "auto" else wanted


def device_for(
    wanted: str, resources: Any, threads: int, slot: int | None = None
) -> AbstractContextManager["Device"]:
    from mcfmt.transport.devices import acquire

    return acquire(device_kind(wanted, resources), threads, slot=slot)


def workers_of(plan: Plan, cores: int | None) -> list[Worker]:
    """The study's, or this machine's. `cores` is None when jobs run elsewhere."""
    if given := plan.study.workers:
        return [worker for worker in given for _ in range(worker.count)]
    if cores is None:
        raise InputError(
            f"{plan.path}: workers: dispatch {plan.study.dispatch} on a cluster needs them; "
            "add, say, workers: [{count: 4}]"
        )
    from mcfmt.transport.devices import usable_gpus

    # A job in a process of its own is told of fewer cores, so it inherits the count.
    count = len(usable_gpus(plan.study.device)) or cores
    return [Worker()] * int(os.environ.setdefault("MCFMT_LOCAL_WORKERS", str(count)))


def anatomy_path(plan: Plan, case: str) -> str:
    return f"{plan.results}/{case}/anatomy.h5"


def run_one(plan: Plan, job: Any, output: str, resources: Any, threads: int) -> None:
    """`job` holds the rule's wildcards."""
    task, anatomy = plan.task(job.folder, job.role, job.number), anatomy_path(plan, job.case)
    with device_for(plan.study.device, resources, threads) as device:
        run_task(task, anatomy, output, device, strategy="dynamic", worker=-1)


def photons_per_second(
    tasks: Sequence[Task], anatomy: str, device: "Device", seconds: float = 0.2
) -> float:
    """Over a few of the tasks, with equal photons in each, for at least `seconds` each."""
    chosen = np.unique(np.linspace(0, len(tasks) - 1, _SAMPLED_FUNCTIONS).astype(int))
    experiments = [experiment_of(tasks[index], anatomy)[0] for index in chosen]
    photons, full = min(2**12, tasks[0].photons), tasks[0].photons
    while True:
        times = [each.trace(device, range(photons)).transport_seconds for each in experiments]
        if np.mean(times) >= seconds or photons == full:
            return photons / float(np.mean(times))
        photons = min(4 * photons, full)


def calibrate(
    plan: Plan, workers: Sequence[Worker], slot: int, resources: Any, output: str
) -> None:
    """Measure a worker's photons a second in each case."""
    worker = workers[slot]
    with device_for(worker.device or plan.study.device, resources, worker.threads, slot) as device:
        rates = {}
        for case in plan.study.cases:
            tasks = [task for _, task in plan.functions(case, plan.folders[0])]
            rates[case] = photons_per_second(tasks, anatomy_path(plan, case), device)
    logger.info("%s: %s photons a second", device.name, rates)
    with replacing(output) as scratch:
        scratch.write_text(json.dumps(rates))


def read_rates(path: str) -> dict[str, float]:
    return json.loads(Path(path).read_text())


def run_range(
    plan: Plan,
    workers: Sequence[Worker],
    slot: int,
    calibrations: Sequence[str],
    resources: Any,
    output: str,
) -> None:
    """A worker's share of every list of functions. Those already on disk are skipped."""
    study, worker, own = plan.study, workers[slot], []
    for case in study.cases:
        powers = [1.0] * len(workers)
        if study.dispatch == "proportional":
            measured = [read_rates(path)[case] for path in calibrations]
            powers = measured or [each.power or 1 for each in workers]
        for folder in plan.folders:
            functions = plan.functions(case, folder)
            own += [(case, *functions[index]) for index in ranges(len(functions), powers)[slot]]
    progress = Progress(f"functions of worker {slot}", interval=20)
    with device_for(worker.device or study.device, resources, worker.threads, slot) as device:
        for done, (case, path, task) in enumerate(own, 1):
            run_task(
                task, anatomy_path(plan, case), path, device, strategy=study.dispatch, worker=slot
            )
            progress(done, len(own))
    write_table(output, ["file"], [{"file": path} for _, path, _ in own])
