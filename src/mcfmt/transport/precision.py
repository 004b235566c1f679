"""How long to run: a given count of photons, or until a target error is reached."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcfmt.data.simulation import Simulation
from mcfmt.errors import InputError, number, whole_number
from mcfmt.transport.backends.devices import Device
from mcfmt.transport.combine import pool
from mcfmt.transport.experiment import Experiment, OnProgress, trace_together

logger = logging.getLogger(__name__)

# Scores are skewed, so a few of them tend to understate their own spread.
FEWEST_HITS = 200
_FIRST_ROUND = 2**12
_MARGIN, _SLOWEST_GROWTH, _FASTEST_GROWTH = 1.05, 1.1, 4


@dataclass(frozen=True)
class Goal:
    """`photons` is the count or, with a `rel_error` or a `cube_error` to reach, the cap."""

    photons: int
    rel_error: float | None = None
    cube_error: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "photons", whole_number("photons", self.photons, least=2))
        if self.rel_error is not None:
            number("rel_error", self.rel_error, above=0, most=0.5)


# What to trace, how far, and the earlier result to top up.
Order = tuple[Experiment, Goal, Simulation | None]


def relative_error(result: Simulation) -> float:
    """The worst sensor's or, without sensors, the region's: ∫ stderr dV over ∫ fluence dV."""
    if len(result.sensed):
        errors, means = result.sensed_stderr, result.sensed
    else:
        errors, means = (
            np.array([np.sum(values.T * result.tissue.T)])
            for values in (result.fluence_stderr, result.fluence)
        )
    return float(np.max(errors / means)) if means.all() else math.inf


def cube_error(result: Simulation) -> float:
    """The relative error of the fluence in a cube of 1 mm, that a quarter of the region is within.

    The photons that cross a bin go as the square of its side.
    """
    fluence, stderr = (each[result.tissue > 0] for each in (result.fluence, result.fluence_stderr))
    errors = np.divide(stderr, fluence, out=np.full(len(stderr), np.inf), where=fluence > 0)
    return float(np.quantile(errors, 0.25, method="lower")) * result.grid.voxel


def _shortfall(result: Simulation, goal: Goal) -> float:
    """By what factor the photons must grow; at most 1 once the target is met."""
    if goal.cube_error:
        return (cube_error(result) / goal.cube_error) ** 2
    assert goal.rel_error
    hits = result.sensed_hits.min(initial=result.photons)
    return max((relative_error(result) / goal.rel_error) ** 2, FEWEST_HITS / max(hits, 1))


def trace_until(
    experiment: Experiment,
    goal: Goal,
    device: Device,
    result: Simulation | None = None,
    progress: OnProgress | None = None,
) -> Simulation:
    """Trace the photons that `goal` needs beyond those of an earlier `result`."""
    return _trace_block([(experiment, goal, result)], device, progress)[0]


def trace_all(orders: Iterable[Order], device: Device) -> Iterator[Simulation]:
    """As `trace_until` for each, and with the same results, but a GPU takes a block at a time."""
    block: list[Order] = []
    for order in orders:
        if block and not order[0].shares_launches_with(block[0][0]):
            yield from _trace_block(block, device)
            block = []
        block.append(order)
        if len(block) == order[0].block_size(device):
            yield from _trace_block(block, device)
            block = []
    yield from _trace_block(block, device)


def _trace_block(
    orders: Sequence[Order], device: Device, progress: OnProgress | None = None
) -> list[Simulation]:
    experiments, goals = [order[0] for order in orders], [order[1] for order in orders]
    results = [_checked_start(*order) for order in orders]
    while True:
        rounds = [
            range(result.photons if result else 0, _next_stop(result, goal))
            for result, goal in zip(results, goals, strict=True)
        ]
        if not (unfinished := [k for k, numbers in enumerate(rounds) if numbers]):
            return list(map(_finished, experiments, goals, results))
        traced = trace_together(device, [(experiments[k], rounds[k]) for k in unfinished], progress)
        for k, more in zip(unfinished, traced, strict=True):
            results[k] = result = pool(earlier, more) if (earlier := results[k]) else more
            if goals[k].rel_error is not None:
                logger.info("%s photons: %s", f"{result.photons:,}", _describe(result))


def _checked_start(
    experiment: Experiment, goal: Goal, result: Simulation | None
) -> Simulation | None:
    if result is not None and result._identity != experiment.identity:
        raise InputError(
            "the run to top up had another scene, seed, tally or version of the physics; "
            "give the same, or start afresh"
        )
    if (done := result.photons if result else 0) > goal.photons:
        raise InputError(f"photons is {goal.photons:,}, but {done:,} are done; give the new total")
    return result


def _finished(experiment: Experiment, goal: Goal, result: Simulation | None) -> Simulation:
    assert result is not None
    converged = None if goal.rel_error is None else bool(_shortfall(result, goal) <= 1)
    result = replace(result, converged=converged)
    warn_of_trouble(result, experiment.subject)
    if result.converged is False:
        logger.warning(
            "%s: the cap of %s photons came before the target of %.3g%%: %s; raise photons",
            experiment.subject,
            f"{goal.photons:,}",
            100 * (goal.rel_error or 0),
            _describe(result),
        )
    return result


def _next_stop(result: Simulation | None, goal: Goal) -> int:
    if not (goal.rel_error or goal.cube_error):
        return goal.photons
    if result is None:
        return min(_FIRST_ROUND, goal.photons)
    if (shortfall := _shortfall(result, goal)) <= 1:
        return result.photons
    growth = min(max(_MARGIN * shortfall, _SLOWEST_GROWTH), _FASTEST_GROWTH)
    # Whole rounds, so that rounding in the error cannot change where a seeded run stops.
    return min(goal.photons, _FIRST_ROUND * math.ceil(growth * result.photons / _FIRST_ROUND))


def _describe(result: Simulation) -> str:
    hits = result.sensed_hits.min(initial=FEWEST_HITS)
    if hits < FEWEST_HITS:
        return (
            f"only {hits} have reached the sensor, and {FEWEST_HITS} are needed to tell its error"
        )
    return f"the relative error is {100 * relative_error(result):.3g}%"


def warn_of_trouble(result: Simulation, subject: str) -> None:
    if result.lost_photons:
        logger.warning(
            "%s: %d photons, with %.2g of the energy, were trapped by total internal reflection "
            "and dropped; give clear media some absorption or scattering",
            subject,
            result.lost_photons,
            result.energy.lost,
        )
    if not result.fluence.any():
        logger.warning("%s: no light reached the region; use more photons, or move it", subject)
