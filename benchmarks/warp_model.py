"""How many of a warp's 32 threads work at once: modelled, by running the GPU's code as Python.

A Green's function has fewer photons than a large GPU has threads, so a warp gets one for each of
its own. Its launch lasts as many steps as its slowest warp. A long run refills every thread.
"""

import threading
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
from scenes import SCENES

import mcfmt
from mcfmt.transport.experiment import Experiment
from mcfmt.transport.kernel import thread, walk, warp, windows
from mcfmt.transport.kernel.records import World
from mcfmt.transport.packing import Domain

LOADS = {"A function": (True, 32, 4), "A long run": (False, 320, 1)}  # windows, photons, warps


class Warp:
    """Its threads take turns, and hand on whenever they exchange values."""

    def __init__(self) -> None:
        self.own, self.rounds = threading.local(), [[None] * warp.WIDTH for _ in range(2)]
        self.turns = [threading.Semaphore(lane == 0) for lane in range(warp.WIDTH)]
        self.calls: dict[str, Counter[int]] = {}  # for each step, the threads in each round

    def exchange(self, value: Any) -> list[Any]:
        own = self.own
        values, own.round = self.rounds[own.round % 2], own.round + 1
        values[own.lane] = value
        self.turns[(own.lane + 1) % warp.WIDTH].release()
        self.turns[own.lane].acquire()
        return values

    def counted(self, step: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            self.calls.setdefault(step.__name__, Counter())[self.own.round] += 1
            return step(*arguments)

        return call

    def run(self, world: World, numbers: range, quorum: thread.Quorum) -> None:
        tables = ("media", "apertures", "facets", "planes", "branches")
        world = world.with_scratch(warp.WIDTH)
        world = world._replace(**{name: getattr(world, name).view(np.recarray) for name in tables})
        photons = np.zeros(warp.WIDTH, thread.PHOTON).view(np.recarray)
        shared = np.zeros((1, world.layout.size)), np.array([numbers.start, numbers.stop])
        tickets = np.zeros(1, np.uint32)

        def body(lane: int) -> None:
            self.own.lane, self.own.round, photons[lane].row = lane, 0, lane
            self.turns[lane].acquire()
            thread.walk_photons(photons[lane], world, *shared, tickets, len(numbers), quorum)
            self.turns[(lane + 1) % warp.WIDTH].release()

        warp.simulated.lane, warp.simulated.exchange = lambda: self.own.lane, self.exchange
        steps = {name: self.counted(getattr(walk, name)) for name in ("fly", "draw", "serve")}
        threads = [threading.Thread(target=body, args=[lane]) for lane in range(warp.WIDTH)]
        with mock.patch.multiple(thread, **steps):
            for each in threads:
                each.start()
            for each in threads:
                each.join()


def own_branch(photon: Any, world: World, alive: bool, spent: bool, batch: Any) -> tuple[bool, Any]:
    if alive or not photon.pending:
        return alive, batch
    walk.resume(photon, world, photon.row, *windows.claim_copy(photon, world))
    return True, batch


DESIGNS = {
    "Each thread for itself": (thread.Quorum(np.int32(1), np.int32(0)), own_branch),
    "Waiting and sharing": (thread.Quorum(), thread._take_branch),
}


def main() -> None:
    warnings.filterwarnings("ignore", "overflow encountered")  # the generators wrap by design
    scene = SCENES["slab1"]
    beam = mcfmt.Pencil(scene.position, scene.direction)
    experiment = Experiment(Domain.of(scene.volume), beam, scattering="condensed")
    print(
        "Modelled, in slab1: a warp's passes through each step, and the threads at work in one.\n"
    )
    print("| Load | Design | Flights | Scatterings | Rare events |\n|---|---|---|---|---|")
    for load, (windowed, photons, count) in LOADS.items():
        world = experiment._windowed if windowed else experiment._world
        for design, (quorum, take_branch) in DESIGNS.items():
            warps, cells = [Warp() for _ in range(count)], []
            with mock.patch.object(thread, "_take_branch", take_branch):
                for number, each in enumerate(warps):
                    each.run(world, range(number * photons, (number + 1) * photons), quorum)
            for step in ("fly", "draw", "serve"):
                busy = [threads for each in warps for threads in each.calls[step].values()]
                cells.append(f"{len(busy) / count:,.0f} ({np.mean(busy) / warp.WIDTH:.0%})")
            print(f"| {load} | {design} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
