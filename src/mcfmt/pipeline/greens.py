"""The files of Green's functions, and the jobs that fill them a block at a time.

No rule declares these files, since Snakemake would delete them before a top-up and after a failure.
Each holds the digest of what it depends on, and a job skips those that are current.
"""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace

from mcfmt.data.simulation import Simulation
from mcfmt.digest import digest_of
from mcfmt.errors import InputError
from mcfmt.io.store import kinds
from mcfmt.jobs import records, shelf
from mcfmt.jobs.job import Job
from mcfmt.jobs.machine import Machine
from mcfmt.pipeline import tracing
from mcfmt.scene.anatomy import ROLES, Anatomy
from mcfmt.study.plan import Plan
from mcfmt.transport.kernel import PHYSICS_VERSION

logger = logging.getLogger(__name__)

_BLOCKS = 8  # of each role: so few that jobs cost nothing, and each fills a GPU's launch


@dataclass(frozen=True)
class Function:
    """A Green's function and its file. It counts in a job's settings by its `digest`."""

    task: tracing.Task
    path: str
    digest: str


def _digest(anatomy: Anatomy, task: tracing.Task) -> str:
    """Users' stored photons carry this digest, so its form must not change."""
    body = SimpleNamespace(digest=digest_of("store_anatomy", 1, [anatomy], {}))
    return digest_of("trace", PHYSICS_VERSION, [body, task], {})


def _function(plan: Plan, folder: str, role: str, number: str) -> Function:
    task, results = tracing.task_of(plan, folder, role, number), plan.study.reuse or plan.study.name
    path = f"results/{results}/{plan.traced_in}/{folder}/greens/{role}_{number}.h5"
    return Function(task, path, _digest(plan.first_anatomy, task))


def functions(plan: Plan, folder: str) -> dict[str, list[Function]]:
    """Return a case's functions by role: the study's own, or those that it reuses."""
    body = plan.traced_case
    return {
        role: [_function(body, folder, role, n) for n in plan.own_numbers(role)] for role in ROLES
    }


def adaptive(plan: Plan, method: str) -> dict[str, list[Function]] | None:
    """Return a method's functions, if a fit may top them up."""
    return functions(plan, method) if plan.study.adapts_photons and method in plan.folders else None


def of_body(plan: Plan, folder: str) -> list[Function]:
    """Return the functions of all cases that have this one's body."""
    return [_function(plan, folder, *each) for each in plan.numbered()]


def blocks(plan: Plan) -> Iterator[str]:
    """Name a case's blocks, such as `source_0001-0005`, or `source_0001` for a single function."""
    for role in ROLES:
        numbers = plan.numbers(role)
        size = plan.study.block or math.ceil(len(numbers) / _BLOCKS) or 1
        for part in (numbers[start : start + size] for start in range(0, len(numbers), size)):
            yield f"{role}_{part[0]}" + f"-{part[-1]}" * (len(part) > 1)


def awaited(plan: Plan, folder: str) -> list[str]:
    """Return the blocks that a case's Jacobian waits for.

    In a cohort those are the ones with a function that it lacks. Snakemake would otherwise fit it
    again whenever a block runs for a new case of its body.
    """
    body = plan.traced_case
    if not plan.study.is_cohort:
        return list(blocks(body))
    lacking = {
        (role, number)
        for role, own in functions(plan, folder).items()
        for number, each in zip(plan.own_numbers(role), own, strict=True)
        if not records.vouches(plan.results, each.path, each.digest)
    }
    held = {block: numbers_in(body, block) for block in blocks(body)} if lacking else {}
    return [block for block, (role, own) in held.items() if any((role, n) in lacking for n in own)]


def numbers_in(plan: Plan, block: str) -> tuple[str, list[str]]:
    """Return a block's role and its optodes' numbers."""
    role, _, span = block.partition("_")
    ends = [int(end) for end in span.split("-")]
    if not (numbers := [n for n in plan.numbers(role) if ends[0] <= int(n) <= ends[-1]]):
        raise InputError(f"there is no {role} number {span}")
    return role, numbers


def in_block(plan: Plan, folder: str, block: str) -> list[Function]:
    role, numbers = numbers_in(plan, block)
    return [_function(plan, folder, role, number) for number in numbers]


def check_reused(plan: Plan) -> None:
    """Refuse another study's functions unless they are those that this one would trace."""
    for each in (f for name in plan.folders for fs in functions(plan, name).values() for f in fs):
        record = records.read(plan.results, each.path)
        if not (record and record.digest == each.digest) and not tracing.holds(
            plan.first_anatomy, each.task, each.path
        ):
            raise InputError(
                f"{each.path}: stale, made with other settings than the study's; give the same, "
                "or remove reuse"
            )


@lru_cache(maxsize=4)
def _shared_anatomy(path: str, _digest: str) -> Anatomy:
    """Jobs in one process get one object, and so share its packed volume."""
    return kinds.read(path)


def update(
    job: Job,
    anatomy: str,
    functions: Sequence[Function],
    machine: Machine,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Restore, top up or trace each function that is not current.

    `anatomy` is their body's file.
    """
    lacking = [each for each in functions if not _is_current(job, each)]
    if not lacking:
        return
    job.restart_clock()
    body, topped_up = _shared_anatomy(anatomy, records.digest(job.folder, anatomy)), set()

    def start(function: Function) -> tuple[tracing.Task, Simulation | None]:
        earlier = _earlier(function.path)
        if not (earlier and tracing.can_top_up(earlier, body, function.task)):
            return function.task, None
        topped_up.add(function.path)
        return function.task, earlier

    results = tracing.trace_each(body, map(start, lacking), machine)
    for done, (function, result) in enumerate(zip(lacking, results, strict=True), 1):
        job.require_claim()
        if function.path not in topped_up and Path(function.path).exists():
            shelf.shelve(job.folder, function.path)
        job.save_as(result, [function.path], function.digest)
        job.restart_clock()
        progress(done, len(lacking))


def _is_current(job: Job, function: Function) -> bool:
    place = job.folder, function.path, function.digest
    return records.vouches(*place) or (shelf.restore(*place) and records.vouches(*place))


def _earlier(path: str) -> Simulation | None:
    try:
        return kinds.read(path) if Path(path).exists() else None
    except InputError as error:
        logger.warning("%s cannot be read, so it is made again (%s)", path, error)
        return None
