"""The study of dynamic accuracy: runs that are topped up step by step."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mcfmt.data.simulation import Simulation
from mcfmt.digest import digest_of
from mcfmt.errors import InputError, concerning
from mcfmt.jobs.machine import Machine
from mcfmt.papers.schema import AccuracyStudy, SensorRun
from mcfmt.progress import Progress
from mcfmt.scene.grid import Grid
from mcfmt.scene.optodes import Detector, Optode
from mcfmt.scene.region import region
from mcfmt.scene.sensors import Gates, Sensor
from mcfmt.scene.surface.placement import place_all
from mcfmt.scene.volume import Volume
from mcfmt.study.geometry import bodies, listing
from mcfmt.study.plan import StudyFile

if TYPE_CHECKING:
    from mcfmt.transport.experiment import Experiment
    from mcfmt.transport.precision import Goal

Plan = StudyFile[AccuracyStudy]
PARTS = ("probe", "dose", "reflectance")


@dataclass(frozen=True, eq=False)
class Scene:
    part: str
    volume: Volume
    source: Optode
    detectors: tuple[Detector, ...]
    region: Grid
    gates: Gates | None
    sensor: Sensor
    seed: int

    @cached_property
    def digest(self) -> str:
        return digest_of([getattr(self, name) for name in self.__annotations__])

    @cached_property
    def experiment(self) -> "Experiment":
        from mcfmt.transport.experiment import Experiment
        from mcfmt.transport.packing import Domain

        packed = Domain.of(self.volume, self.region, self.gates, [self.sensor])
        return Experiment(packed, self.source, self.detectors, seed=self.seed, purpose=self.part)


@cache
def scene_of(plan: Plan, part: str) -> Scene:
    keys: SensorRun = getattr(plan.study, part)
    with concerning(part):
        volume, world = bodies.volume_of(keys, plan.data_dir), bodies.world(keys, plan.data_dir)
        sources, detectors = (
            place_all(volume, listing.optodes(groups, plan.data_dir, world))
            for groups in ([keys.source], keys.detectors)
        )
        if len(sources) != 1:
            raise InputError("source: give one position")
        box = keys.region.box.solid() if keys.region and keys.region.box else None
        binning = keys.region.binning if keys.region else max(volume.grid.shape)
        grid = region(volume, box, binning=binning)
        gates = keys.gates.build() if keys.gates else None
        scene = Scene(
            part, volume, sources[0], detectors, grid, gates, keys.sensor.build(), plan.study.seed
        )
        scene.experiment.identity  # noqa: B018 (packing finds a sensor without its detector)
        return scene


def top_up(
    scene: Scene, batch: int, goal: "Goal", starts: Iterable[Simulation | None], machine: Machine
) -> Simulation:
    """Trace on from the largest of the `starts` that is a part of this run."""
    from mcfmt.transport.precision import trace_until

    experiment = replace(scene.experiment, index=batch)
    parts = [
        run
        for run in starts
        if run and run._identity == experiment.identity and run.photons <= goal.photons
    ]
    start = max(parts, key=lambda run: run.photons, default=None)
    progress = Progress(f"photons of {scene.part}", interval=30)
    with machine.acquire() as device:
        return trace_until(experiment, goal, device, start, progress)


def counts(plan: Plan, part: str) -> list[int]:
    keys: SensorRun = getattr(plan.study, part)
    return (keys.paper_photons if plan.study.paper_counts else None) or keys.photons


def count_before(plan: Plan, part: str, photons: str) -> list[int]:
    return [count for count in counts(plan, part) if count < int(photons)][-1:]


def target_error(plan: Plan, part: str, photons: str) -> float | None:
    """Earlier steps are meant to fall short of the target, so only the last one has it."""
    return getattr(plan.study, part).rel_error if int(photons) == counts(plan, part)[-1] else None


def batches(plan: Plan) -> dict[str, int]:
    return {part: getattr(plan.study, part).batches for part in PARTS}


def figure_keywords(plan: Plan) -> dict[str, Any]:
    study = plan.study
    dose, timed = study.dose, study.reflectance.sensor
    sensor = dose.sensor.within.solid().bounds() if dose.sensor.within else [dose.sensor.at]
    (source,) = listing.optodes([dose.source], plan.data_dir, bodies.world(dose, plan.data_dir))
    return {
        "places": (np.array(source.position), np.mean(np.array(sensor), axis=0)),
        "detector": int(timed.detector or 1) - 1,
        "gate": timed.gate or 0,
        "study": study.name,
        "paper_counts": study.paper_counts,
    }


def check(plan: Plan) -> None:
    for part in PARTS:
        scene_of(plan, part)
