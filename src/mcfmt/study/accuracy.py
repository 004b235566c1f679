"""The study of dynamic accuracy: runs that are topped up step by step, and their figures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mcfmt.errors import InputError, concerning
from mcfmt.progress import Progress
from mcfmt.scene.placement import place_all
from mcfmt.scene.region import region
from mcfmt.store.runs import read_simulation, write_simulation
from mcfmt.study import bodies, listing
from mcfmt.study.dispatch import device_for
from mcfmt.study.plan import Located
from mcfmt.study.schema.papers import AccuracyStudy, Watch
from mcfmt.transport.kernel import PHYSICS_VERSION

if TYPE_CHECKING:
    from mcfmt.transport.experiment import Experiment

Plan = Located[AccuracyStudy]
PARTS = ("probe", "dose", "reflectance")


def counts(study: AccuracyStudy, part: str) -> list[int]:
    watch: Watch = getattr(study, part)
    return (watch.paper_photons if study.paper_counts else None) or watch.photons


def run_path(plan: Plan, part: str, batch: int, photons: int) -> str:
    return f"{plan.results}/{part}/batch{batch}_{photons}.h5"


def run_paths(plan: Plan, part: str) -> list[str]:
    """By batch, then by rising photon count."""
    batches = range(getattr(plan.study, part).batches)
    return [run_path(plan, part, batch, n) for batch in batches for n in counts(plan.study, part)]


def previous(plan: Plan, part: str, batch: int, photons: int) -> list[str]:
    fewer = [count for count in counts(plan.study, part) if count < photons]
    return [run_path(plan, part, batch, count) for count in fewer[-1:]]


def run_keys(plan: Plan, part: str) -> dict[str, Any]:
    """The photon count is in a run's file name, so adding a count leaves the others alone."""
    keys = getattr(plan.study, part).model_dump(
        mode="json", exclude={"photons", "paper_photons", "batches"}
    )
    return keys | {"seed": plan.study.seed, "physics": PHYSICS_VERSION}


@cache
def experiment_of(plan: Plan, part: str) -> "Experiment":
    from mcfmt.transport.experiment import Experiment
    from mcfmt.transport.packing import Stage

    watch: Watch = getattr(plan.study, part)
    with concerning(f"{plan.path}: {part}"):
        volume = bodies.volume_of(watch, plan.data_dir)
        world = bodies.world(watch, plan.data_dir)
        sources = place_all(volume, listing.optodes([watch.source], plan.data_dir, world))
        if len(sources) != 1:
            raise InputError("source: give one position")
        box = watch.region.box.solid() if watch.region and watch.region.box else None
        binning = watch.region.binning if watch.region else max(volume.grid.shape)
        gates = watch.gates.build() if watch.gates else None
        stage = Stage.of(
            volume, region(volume, box, binning=binning), gates, [watch.sensor.build()]
        )
        detectors = place_all(volume, listing.optodes(watch.detectors, plan.data_dir, world))
        experiment = Experiment(stage, sources[0], detectors, seed=plan.study.seed, purpose=part)
        experiment.identity  # noqa: B018 (packing finds a sensor whose detector does not exist)
        return experiment


def check(plan: Plan) -> None:
    """All parts whose files are here."""
    plan.verify_files()
    for part in PARTS:
        needed = bodies.files(getattr(plan.study, part), plan.data_dir)
        missing = {plan.data_dir / file.path for file in plan.missing_downloads()}
        if not missing & set(map(Path, needed)):
            experiment_of(plan, part)


def run(
    plan: Plan, wildcards: Any, earlier: Sequence[str], output: str, resources: Any, threads: int
) -> None:
    from mcfmt.transport.precision import Goal, pursue

    part, photons = wildcards.part, int(wildcards.photons)
    experiment = replace(experiment_of(plan, part), index=int(wildcards.batch))
    # Earlier steps are meant to fall short of the target, so only the last one has it.
    last = photons == counts(plan.study, part)[-1]
    goal = Goal(photons, getattr(plan.study, part).rel_error if last else None)
    start = read_simulation(earlier[0])[0] if earlier else None
    with device_for(plan.study.device, resources, threads) as device:
        result = pursue(
            experiment, goal, device, start, Progress(f"photons of {part}", interval=30)
        )
    write_simulation(output, result)


def places(plan: Plan) -> dict[str, Any]:
    """What the figures need to know of the study."""
    dose, reflectance = plan.study.dose, plan.study.reflectance
    sensor = dose.sensor.within.solid().bounds() if dose.sensor.within else [dose.sensor.at]
    return {
        "source": listing.optodes([dose.source], plan.data_dir, bodies.world(dose, plan.data_dir))[
            0
        ].position,
        "sensor": np.mean(np.array(sensor), axis=0).tolist(),
        "detector": int(reflectance.sensor.detector or 1) - 1,
        "gate": reflectance.sensor.gate,
        "batches": {part: getattr(plan.study, part).batches for part in PARTS},
        **plan.keys("name", "paper_counts"),
    }
