"""Share tasks among workers of unequal power, and model how long that takes."""

import heapq
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

Strategy = Literal["equal", "proportional", "dynamic"]


def ranges(tasks: int, powers: Sequence[float]) -> list[range]:
    """Each worker's tasks, in proportion to its power (Eq. 7 of Quan et al.).

    Shares are rounded down, and each task left over goes to whoever would finish it first.
    """
    power = np.asarray(powers, float)
    counts = np.floor(tasks * power / power.sum()).astype(int)
    for _ in range(tasks - counts.sum()):
        counts[np.argmin((counts + 1) / power)] += 1
    return [range(*ends) for ends in pairwise([0, *np.cumsum(counts).tolist()])]


def makespan(costs: Sequence[float], powers: Sequence[float], strategy: Strategy) -> float:
    """The time until the last worker ends, if a task takes its cost over the worker's power."""
    if strategy != "dynamic":
        shares = ranges(len(costs), powers if strategy == "proportional" else [1] * len(powers))
        loads = (sum(costs[share.start : share.stop]) for share in shares)
        return max(load / power for load, power in zip(loads, powers, strict=True))
    free_at = [(0.0, worker) for worker in range(len(powers))]
    for cost in costs:
        time, worker = free_at[0]
        heapq.heapreplace(free_at, (time + cost / powers[worker], worker))
    return max(free_at)[0]
