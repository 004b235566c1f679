"""How long jobs take: as modelled, as this machine took before, and as they take in this run."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from mcfmt.atomic import cache_folder, replacing
from mcfmt.errors import InputError

# For a rule without a model, in seconds; and the work after which a run's own pace counts by half.
_USUAL, _TRUSTED = 1.0, 10.0


class Cost(NamedTuple):
    """A rule's jobs, and the modelled core-seconds of each.

    Photons `scale` with the threads. A rule that runs `beside` others holds up only the report.
    """

    jobs: int
    seconds: float
    scales: bool = False
    beside: bool = False


def wall_seconds(cost: Cost, cores: int) -> float:
    return cost.seconds * (cost.jobs / cores if cost.scales else math.ceil(cost.jobs / cores))


def _side_by_side(seconds: Sequence[float], slots: int) -> float:
    return max(sum(seconds) / slots, max(seconds, default=0))


class History:
    """Each rule's measured time over its modelled, by the modelled one's power of two."""

    def __init__(self) -> None:
        self._path = cache_folder() / "pace.json"
        self._ratios: dict[str, dict[str, float]] = {}
        with suppress(OSError, ValueError):
            self._ratios = json.loads(self._path.read_bytes())

    def corrected(self, rule: str, cost: Cost) -> Cost:
        """By the job of the nearest size, which counts for less the more it differs."""
        known, size = self._ratios.get(rule, {}), round(math.log2(cost.seconds))
        steps = (step for step in (0, 1, -1, 2, -2) if str(size + step) in known)
        ratio = next((known[str(size + step)] ** (1 / (1 + abs(step))) for step in steps), 1)
        return cost._replace(seconds=cost.seconds * ratio)

    def add(self, rule: str, modelled: float, measured: float) -> None:
        known, size = self._ratios.setdefault(rule, {}), str(round(math.log2(modelled)))
        ratio = measured / modelled
        known[size] = (ratio**2 * known.get(size, ratio)) ** (1 / 3)

    def save(self) -> None:
        with suppress(InputError), replacing(self._path) as scratch:
            scratch.write_text(json.dumps(self._ratios))


@dataclass
class _Rule:
    waiting: int
    expected: float
    threads: int = 1
    took: list[float] = field(default_factory=list)


class Pace:
    """The time left to a run. `jobs` counts them by rule, and `costs` has those with a model."""

    def __init__(self, jobs: Mapping[str, int], costs: Mapping[str, Cost], cores: int) -> None:
        self._costs, self._cores, self._history = costs, cores, History()
        self._rules = {name: _Rule(count, _USUAL) for name, count in jobs.items()}
        for name in jobs.keys() & costs.keys():
            cost, rule = self._history.corrected(name, costs[name]), self._rules[name]
            rule.threads = max(1, cores // cost.jobs) if cost.scales else 1
            rule.expected = cost.seconds / rule.threads
        self._running: dict[int, tuple[_Rule, float]] = {}

    def start(self, job: int, name: str) -> None:
        rule = self._rules.setdefault(name, _Rule(0, _USUAL))
        rule.waiting, self._running[job] = max(0, rule.waiting - 1), (rule, time.monotonic())

    def end(self, job: int, *, well: bool = True) -> None:
        if job in self._running:
            rule, start = self._running.pop(job)
            rule.took += [time.monotonic() - start] * well

    def knows(self, name: str) -> bool:
        return name in self._costs or bool(self._rules[name].took)

    def seconds_left(self) -> float:
        """The rules run in turn, but for those `beside` others, and each one's jobs at once."""
        now, left, beside = time.monotonic(), 0.0, list[float]()
        # Photons may be stored already, so they say nothing of how busy the machine is.
        alike = [
            self._rules[n] for n, c in self._costs.items() if n in self._rules and not c.scales
        ]
        took = sum(sum(rule.took) for rule in alike)
        expected = sum(rule.expected * len(rule.took) for rule in alike)
        for name, rule in self._rules.items():
            # A few short jobs say little of a long one.
            trusted = max(_TRUSTED, rule.expected)
            each = rule.expected * (took + trusted) / (expected + trusted)
            each = median(rule.took) if rule.took else each
            spent = [now - start for own, start in self._running.values() if own is rule]
            # A job that is overdue is given a third as long again.
            rests = [max(each - seconds, seconds / 3) for seconds in spent] + [each] * rule.waiting
            if name not in self._costs or self._costs[name].beside:
                beside += rests
            else:
                left += _side_by_side(rests, max(1, self._cores // rule.threads))
        return left + _side_by_side(beside, self._cores)

    def remember(self) -> None:
        """For the next run's estimate. Photons are left out, since most runs find them stored."""
        for name, cost in self._costs.items():
            if (rule := self._rules.get(name)) and rule.took and not cost.scales:
                self._history.add(name, cost.seconds, median(rule.took))
        self._history.save()
