"""The steps that need atomics on a GPU. On the CPU each thread has its own arrays.

The CUDA back end overloads both with atomics. The plain bodies serve the CUDA simulator.
"""

import threading
from typing import Any

from numba.extending import overload
from numpy import float32 as f32
from numpy import uint32 as u32

from mcfmt.transport.kernel.maths import OPTIONS
from mcfmt.transport.kernel.records import Scores

ON_CPU: dict[str, Any] = {
    "target": "cpu",
    "strict": False,
    "jit_options": {"forceinline": True, **OPTIONS},
}
_simulator_lock = threading.Lock()


def add(scores: Scores, slot: Any, value: f32) -> None:
    with _simulator_lock:
        scores[slot] += value


def take_ticket(tickets: Any) -> int:
    with _simulator_lock:
        tickets[0] += 1
        return tickets[0] - 1


@overload(add, **ON_CPU)
def _add(scores: Any, slot: Any, value: Any) -> Any:
    def on_cpu(scores: Scores, slot: Any, value: f32) -> None:
        scores[u32(slot)] += value

    return on_cpu


@overload(take_ticket, **ON_CPU)
def _take_ticket(tickets: Any) -> Any:
    def on_cpu(tickets: Any) -> int:
        tickets[0] += 1
        return tickets[0] - 1

    return on_cpu
