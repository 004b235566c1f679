"""One emitter in one domain: trace a range of its photons, and read the tallies."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcfmt.data.simulation import Energy, Modulated, Simulation
from mcfmt.digest import digest_of
from mcfmt.errors import number, whole_number
from mcfmt.scene.optodes import Detector, Optode
from mcfmt.scene.vectors import Floats
from mcfmt.transport import importance
from mcfmt.transport.backends.devices import Device
from mcfmt.transport.batches import Moments, Run
from mcfmt.transport.condensed import is_condensed, resolves_time
from mcfmt.transport.kernel import PHYSICS_VERSION, layout, records
from mcfmt.transport.packing import Domain

logger = logging.getLogger(__name__)

# Float32 rounding leaves about 10⁻⁸, and up to 10⁻⁴ where a step absorbs less than one ulp.
BALANCE_TOLERANCE = 1e-3

_OF_THE_EMITTER = {"emitter", "seed", "purpose", "index"}

OnProgress = Callable[[int, int], None]
Numbers = NDArray[np.uint64]


class _Clock(NamedTuple):
    tracer: str
    seconds: float
    busy_seconds: float


@dataclass(frozen=True, eq=False)
class Experiment:
    """The optodes are already placed. `seed`, `purpose` and `index` select the random streams."""

    domain: Domain
    emitter: Optode
    detectors: tuple[Detector, ...] = ()
    seed: int = 0
    purpose: str = "model"
    index: int = 0
    roulette: float = 1e-4
    fresnel: bool = True
    variance_reduction: bool = False
    scattering: str = "exact"

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", whole_number("seed", self.seed, least=0))
        object.__setattr__(self, "roulette", number("roulette", self.roulette, least=0, most=0.1))
        gates, grid = self.domain.gates, self.domain.volume.grid
        if is_condensed(self.scattering) and resolves_time(gates, grid):
            logger.info("%s: scattering is exact, since the gates resolve time", self.subject)
            object.__setattr__(self, "scattering", "exact")

    @property
    def subject(self) -> str:
        return f"{self.emitter.role} {self.emitter.name or self.index + 1}"

    @cached_property
    def _world(self) -> records.World:
        key = repr((self.seed, self.purpose, self.emitter.role, self.index)).encode()
        return self.domain.world(
            self.emitter,
            self.detectors,
            stream=np.uint64(int.from_bytes(hashlib.sha256(key).digest()[:8], "little")),
            roulette=self.roulette,
            fresnel=self.fresnel,
            condensed=is_condensed(self.scattering),
        )

    @cached_property
    def _windowed(self) -> records.World:
        domain, attenuation = self.domain, self.domain.attenuation
        if self.detectors or domain.sensors or domain.surface:  # they may lie outside the region
            attenuation = replace(attenuation, wanted=None)
        centres = domain.partition.centres if self._world.features.boxes else None
        return attenuation.with_windows(self._world, centres, roulette=self.roulette > 0)

    @cached_property
    def identity(self) -> str:
        """A digest of all that decides what each photon scores. No optode's name does."""
        return digest_of(
            PHYSICS_VERSION,
            self.domain.digest,
            [replace(optode, name="") for optode in (self.emitter, *self.detectors)],
            self._world.sensors.tolist(),
            int(self._world.stream),
            self.roulette,
            bool(self.fresnel),
            bool(self.variance_reduction),
            self.scattering,
        )

    def trace(
        self, device: Device, numbers: range | Numbers, progress: OnProgress | None = None
    ) -> Simulation:
        """Trace a range of photon numbers, or replay a list of them."""
        return trace_together(device, [(self, numbers)], progress)[0]

    def block_size(self, device: Device) -> int:
        return device.block_size(self._world)

    def shares_launches_with(self, other: "Experiment") -> bool:
        return all(
            getattr(self, name) == getattr(other, name)
            for name in {field.name for field in fields(self)} - _OF_THE_EMITTER
        )

    def _run(self, numbers: range | Numbers) -> tuple[Run, float]:
        """With the seconds that its weight windows took."""
        world, planning = self._world, 0.0
        if self.variance_reduction:
            importance.prepare(world)
            start = time.perf_counter()
            world, planning = self._windowed, time.perf_counter() - start
        if not isinstance(numbers, range):
            world, numbers = world._replace(numbers=numbers), range(len(numbers))
        return Run(world, Moments(numbers, int(world.layout.size))), planning

    def find(
        self, device: Device, numbers: range, progress: OnProgress | None = None
    ) -> tuple[Numbers, float]:
        """Which of these photons reach the first sensor, and the seconds that it took."""
        marking = self.domain.layout(len(self.detectors), marks=len(numbers))
        world = self._world._replace(layout=marking, first_number=np.int64(numbers.start))
        moments = Moments(numbers, int(marking.size))
        clock = _tally(device, [Run(world, moments)], progress)
        self._check_balance(_energy(moments.mean()))
        return (numbers.start + marking.marked(moments.sums)).astype(np.uint64), clock.seconds

    def _read(self, moments: Moments, clock: _Clock) -> Simulation:
        domain, parts, photons = self.domain, self._world.layout, moments.photons
        mean, stderr = moments.mean(), moments.stderr()
        self._check_balance(energy := _energy(mean))
        totals = parts.sensors(moments.sums)
        scale = np.nan_to_num(domain.volume.grid.voxel / domain.sensor_volumes, nan=1)
        # All N histories count, those that scored nothing too: how many arrive is random as well.
        spread = np.maximum(totals[layout.SQUARES] - totals[layout.SUM] ** 2 / photons, 0)
        return Simulation(
            fluence=domain.fluence(mean),
            fluence_stderr=domain.fluence(stderr),
            grid=domain.region,
            tissue=domain.tissue,
            gates=domain.gates,
            detected=parts.detectors(mean).copy(),
            detected_stderr=parts.detectors(stderr).copy(),
            sensed=scale * totals[layout.SUM] / photons,
            sensed_stderr=scale * np.sqrt(spread / (photons * max(photons - 1, 1))),
            sensed_hits=totals[layout.HITS].astype(np.int64),
            energy=energy,
            energy_stderr=_energy(stderr),
            lost_photons=round(moments.sums[layout.LOST_PHOTONS]),
            photons=photons,
            batches=len(moments.batches),
            seed=self.seed,
            device=clock.tracer,
            transport_seconds=clock.seconds,
            modulated=self._modulated(mean, stderr),
            _busy_seconds=clock.busy_seconds,
            _noise=domain.fluence(moments.noise()),
            _escaped=np.array([parts.exits(mean), parts.exits(stderr) ** 2]),
            _identity=self.identity,
        )

    def _modulated(self, mean: Floats, stderr: Floats) -> Modulated | None:
        domain, parts = self.domain, self._world.layout
        if not domain.frequencies:
            return None

        def each(read: Callable[[Floats, int], NDArray], values: Floats) -> NDArray:
            return np.array([read(values, wave) for wave in range(len(domain.frequencies))])

        return Modulated(
            frequencies=domain.frequencies,
            fluence=each(domain.fluence, mean),
            fluence_stderr=np.abs(each(domain.fluence, stderr)),
            detected=each(parts.detectors, mean),
            detected_stderr=np.abs(each(parts.detectors, stderr)),
            _escaped=each(parts.exits, mean).astype(np.complex64),
        )

    def _check_balance(self, energy: Energy) -> None:
        total = sum(vars(energy).values())
        if not abs(total - 1) <= BALANCE_TOLERANCE:
            raise RuntimeError(
                f"{self.subject}: the energy sums to {total:.6f}, not 1, so the result cannot be "
                "trusted. This is a fault in mcfmt; please report it with the scene."
            )


def _energy(per_photon: Floats) -> Energy:
    slots = {field.name: getattr(layout, field.name.upper()) for field in fields(Energy)}
    return Energy(**{name: float(per_photon[slot]) for name, slot in slots.items()})


def trace_together(
    device: Device,
    block: Sequence[tuple[Experiment, range | Numbers]],
    progress: OnProgress | None = None,
) -> list[Simulation]:
    """Trace a range of photons of each of a block of experiments that can share launches.

    They share the time by their photons. A replay must be alone.
    """
    planned = list(device.each(lambda k: block[k][0]._run(block[k][1]), len(block)))
    clock = _tally(device, [run for run, _ in planned], progress)
    photons = sum(len(numbers) for _, numbers in block)

    def read(k: int) -> Simulation:
        (run, planning), share = planned[k], len(block[k][1]) / photons
        own = _Clock(clock.tracer, planning + share * clock.seconds, share * clock.busy_seconds)
        return block[k][0]._read(run.moments, own)

    return list(device.each(read, len(block)))


def _tally(device: Device, block: Sequence[Run], progress: OnProgress | None) -> _Clock:
    done, lock = sum(run.moments.batches[0].start for run in block), threading.Lock()
    total = sum(run.moments.batches[-1].stop for run in block)

    def tick(photons: int) -> None:
        nonlocal done
        with lock:
            done += photons
            if progress:
                progress(done, total)

    device.prepare(block[0].world)
    with device.held() as tracer:
        start = time.perf_counter()
        busy = tracer.run(block, tick)
        return _Clock(tracer.name, time.perf_counter() - start, busy)
