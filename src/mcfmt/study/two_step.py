"""The study of two-step perturbation: step one, the replays, and direct runs to compare with."""

import logging
import math
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import mcfmt
from mcfmt.errors import InputError, concerning
from mcfmt.progress import Progress
from mcfmt.scene.optodes import Detector, Source
from mcfmt.scene.placement import place_all
from mcfmt.scene.sensors import Sensor
from mcfmt.scene.volume import Volume
from mcfmt.store.runs import read_seeds, write_seeds, write_simulation
from mcfmt.study import bodies, listing
from mcfmt.study.dispatch import device_kind
from mcfmt.study.plan import Located
from mcfmt.study.schema.papers import UNCHANGED, TwoStepStudy
from mcfmt.transport.kernel import PHYSICS_VERSION

logger = logging.getLogger(__name__)

Plan = Located[TwoStepStudy]
# "scalar" is a short direct run on one core, the baseline of the total speed-up.
RUNS = ("direct", "unbiased", "published", "scalar")
_MOST_DETECTORS = 31  # each is a sensor, and so is the target
_SCALAR_PHOTONS = 100_000


@dataclass(frozen=True)
class Scene:
    volumes: dict[str, Volume]
    source: Source
    target: Detector
    detectors: tuple[Detector, ...]
    distances: list[float]


def photons_of(study: TwoStepStudy) -> int:
    return (study.paper_photons if study.paper_counts else None) or study.photons


def uses_rings(study: TwoStepStudy) -> bool:
    return study.rings and not study.paper_counts


def megabytes(study: TwoStepStudy) -> int:
    """A replay holds the numbers of the photons that it traces, and a mask to find them."""
    return 2000 + math.ceil(20 * study.share * photons_of(study) / 1e6)


def seed_keys(plan: Plan) -> dict[str, Any]:
    keys = plan.keys("anatomy", "tissues", "source", "target", "seed")
    return keys | {"photons": photons_of(plan.study), "physics": PHYSICS_VERSION}


def run_keys(plan: Plan, medium: str) -> dict[str, Any]:
    keys = plan.keys("detectors", "gates", "share") | {"rings": uses_rings(plan.study)}
    return keys | {"medium": plan.keys("media")["media"].get(medium)}


def check(plan: Plan) -> None:
    plan.verify_files()
    scene_of(plan)


@cache
def scene_of(plan: Plan) -> Scene:
    study, data_dir = plan.study, plan.data_dir
    with concerning(plan.path):
        cases = {UNCHANGED: None, **study.media}
        volumes = {name: bodies.volume_of(study, data_dir, case) for name, case in cases.items()}
        base = volumes[UNCHANGED]
        for name, volume in volumes.items():
            if any(
                (m.g, m.n) != (base.media[k].g, base.media[k].n) for k, m in volume.media.items()
            ):
                raise InputError(f"media.{name}: g or n differs; change only mua and mus")
        sources, targets, detectors = (
            place_all(base, listing.optodes([group], data_dir, bodies.world(study, data_dir)))
            for group in (study.source, study.target, study.detectors)
        )
        if len(sources) != 1 or len(targets) != 1 or len(detectors) > _MOST_DETECTORS:
            raise InputError(f"give one source, one target and at most {_MOST_DETECTORS} detectors")
    target = replace(targets[0], name="target")
    distances = [math.dist(detector.position, target.position) for detector in detectors]
    if uses_rings(study):
        half = (study.detectors.side or 0) / 2
        detectors = tuple(
            replace(
                d,
                position=target.position,
                side=None,
                radius=r + half,
                inner_radius=max(r - half, 0),
            )
            for d, r in zip(detectors, distances, strict=True)
        )
    return Scene(volumes, sources[0], target, detectors, distances)


def _on(plan: Plan, resources: Any, threads: int, work: str) -> dict[str, Any]:
    device = device_kind(plan.study.device, resources)
    return {"device": device, "threads": threads, "progress": Progress(work, interval=30)}


def find(plan: Plan, output: str, resources: Any, threads: int) -> None:
    scene, study = scene_of(plan), plan.study
    search = partial(
        mcfmt.find_seeds,
        scene.volumes[UNCHANGED],
        scene.source,
        scene.target,
        photons=photons_of(study),
        seed=study.seed,
        **_on(plan, resources, threads, "photons of step one"),
    )
    try:
        seeds = search(resume=read_seeds(output) if Path(output).exists() else None)
    except InputError as error:
        logger.info("the stored seeds cannot be added to, so step one starts afresh: %s", error)
        seeds = search()
    write_seeds(output, seeds)


def run(plan: Plan, wildcards: Any, seeds: Any, output: str, resources: Any, threads: int) -> None:
    scene, study, kind = scene_of(plan), plan.study, wildcards.run
    volume, detectors = scene.volumes[wildcards.medium], (scene.target, *scene.detectors)
    options = {
        "detectors": detectors,
        "sensors": [Sensor(detector=detector.name) for detector in detectors],
        # A gate's end cuts a step in two, and the rounding could turn a grazing photon.
        "gates": None if wildcards.medium == UNCHANGED else study.gates.build(),
        "region": mcfmt.region(volume, binning=max(volume.grid.shape)),
        **_on(plan, resources, threads, f"photons of {wildcards.medium}, {kind}"),
    }
    if kind in ("unbiased", "published"):
        result = mcfmt.replay(
            read_seeds(seeds[0]), volume, estimator=kind, share=study.share, **options
        )
    else:
        photons = photons_of(study)
        if kind == "scalar":
            photons, options = (
                min(photons, _SCALAR_PHOTONS),
                options | {"device": "scalar", "threads": 1},
            )
        # Other seeds than step one's and than each other's, and like the replay no roulette.
        seed = (study.seed + 1 + list(scene.volumes).index(wildcards.medium) * 2**32) % 2**63
        result = mcfmt.simulate(
            volume, scene.source, photons=photons, seed=seed, roulette=0, **options
        )
    write_simulation(output, result)


def layout(plan: Plan) -> dict[str, Any]:
    """What the figures need to know of the study."""
    scene, rings = scene_of(plan), uses_rings(plan.study)
    return {
        "distances": scene.distances,
        "areas": [detector.area for detector in scene.detectors],
        "rings": rings,
        "pooled": min(plan.study.pooled, len(scene.detectors)) if rings else 1,
        "media": list(plan.study.media),
        **plan.keys("name", "paper_counts"),
    }
