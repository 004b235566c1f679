"""The CUDA back end. Only this module imports numba-cuda, which is an optional extra."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

# numba-cuda 0.30 still refers to this alias, which NumPy 2.5 dropped.
if not hasattr(np, "row_stack"):
    setattr(np, "row_stack", np.vstack)  # noqa: B010

from numba import config, cuda

from mcfmt.caching import cached
from mcfmt.errors import InputError
from mcfmt.transport.backends.pace import Pace
from mcfmt.transport.batches import Run, edges_of, sign_of
from mcfmt.transport.kernel import atomics, boxes, maths, source_digest, warp
from mcfmt.transport.kernel.records import FORK, MOST_FORKS, Boxes, Features, World
from mcfmt.transport.kernel.thread import PHOTON, Quorum, tickets_for, walk_photons

SIMULATED = bool(config.ENABLE_CUDASIM)

THREADS_PER_BLOCK = 128
# More than can be resident is harmless, because a thread that starts late finds no ticket left.
BLOCKS_PER_MULTIPROCESSOR = 8
MOST_REGISTERS = 96
QUORUM = Quorum()
# A display's watchdog ends a launch after about two seconds.
LAUNCH_SECONDS = 0.2
# Batches are traced together until they hold this many photons, so that launches are long.
_PHOTONS_TOGETHER = 2**24
# A block of runs shares each launch: so many, or as many as have so many bytes on the host.
MOST_RUNS, _BYTES_A_BLOCK = 32, 2**28
_MOST_TICKETS = 2**31
_USABLE_MEMORY = 0.9
_OF_THE_BODY = "labels", "slots", "boxes", "facets", "planes"
_OF_THE_BLOCK = "sensors", "sensed", "steps", "numbers"
_OF_THE_RUN = "levels", "media", "apertures", "pattern", "stream"  # the first fields of a `World`
_OWN_FIELDS = len(_OF_THE_RUN)
_WHOLE_WARP = 2**warp.WIDTH - 1
_PI = np.float32(np.pi)
_compiling = threading.Lock()


def _on_gpu(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Compile the decorated function in place of the plain one."""

    def register(own: Callable[..., Any]) -> None:
        if not SIMULATED:
            from numba.cuda.extending import overload

            options = {"forceinline": True, "fastmath": True}
            overload(plain, strict=False, jit_options=options)(lambda *types: own)

    return register


@_on_gpu(atomics.add)
def _add(scores: Any, slot: Any, value: Any) -> None:
    cuda.atomic.add(scores, np.uint32(slot), value)


@_on_gpu(atomics.take_ticket)
def _take_ticket(tickets: Any) -> Any:
    return cuda.atomic.add(tickets, 0, np.uint32(1))


@_on_gpu(warp.own_lane)
def _own_lane() -> Any:
    return np.uint32(cuda.laneid)


@_on_gpu(warp.vote)
def _vote(holds: Any) -> Any:
    return np.uint32(cuda.ballot_sync(_WHOLE_WARP, holds))


@_on_gpu(warp.fetch)
def _fetch(value: Any, lane: Any) -> Any:
    return cuda.shfl_sync(_WHOLE_WARP, np.int32(value), np.int32(lane))


@_on_gpu(warp.gather)
def _gather() -> None:
    cuda.syncwarp()


@_on_gpu(warp.count)
def _count(lanes: Any) -> Any:
    return cuda.popc(np.uint32(lanes))


@_on_gpu(maths.log)
def _log(value: Any) -> Any:
    """The hardware's may err above zero just below 1, and the kernel takes none beyond."""
    return -abs(cuda.libdevice.fast_logf(value))


@_on_gpu(maths.on_circle)
def _on_circle(uniform: Any) -> Any:
    angle = _PI * (maths.TWO * uniform - maths.ONE)
    return cuda.libdevice.fast_sinf(angle), -cuda.libdevice.fast_cosf(angle)


_on_gpu(boxes.find_box)(boxes.find_box)


class Launch(NamedTuple):
    """Run r has row r of the grid and of each array. Its blocks of threads are numbered from
    blocks[r] up to blocks[r + 1], and the rest of its row does nothing."""

    blocks: Any
    edges: Any
    tickets: Any
    last_tickets: Any


def make_kernel(digest: str, features: Features) -> Callable[..., None]:
    def trace(worlds: Any, scores: Any, launch: Launch, quorum: Quorum) -> None:
        digest  # noqa: B018 (a closure's contents are part of Numba's cache key)
        run = cuda.blockIdx.y
        block = launch.blocks[run] + cuda.blockIdx.x
        if block >= launch.blocks[run + 1]:
            return
        own = worlds[0][run], worlds[1][run], worlds[2][run], worlds[3][run], worlds[4][run]
        world = World(*(own + worlds[_OWN_FIELDS:-1] + (features,)))
        # Every field has a constant offset, so the compiler keeps this record in registers.
        photon = cuda.local.array(1, PHOTON)[0]
        photon.row = block * cuda.blockDim.x + cuda.threadIdx.x
        tickets, last = launch.tickets[run], launch.last_tickets[run]
        walk_photons(photon, world, scores[run], launch.edges[run], tickets, last, quorum)

    return trace


def fold(scores: Any, edges: Any, first_sign: int, totals: Any) -> None:
    """As `batches.Moments.take` does, so that only the totals travel to the host."""
    runs, slots = totals.shape[0], totals.shape[1]
    for index in range(cuda.grid(1), runs * slots, cuda.gridsize(1)):
        run, slot, sign = index // slots, index % slots, first_sign
        for batch in range(edges.shape[1] - 1):
            score, photons = scores[run, batch, slot], edges[run, batch + 1] - edges[run, batch]
            totals[run, slot, 0] += score
            totals[run, slot, 1] += score * score / max(photons, 1)
            totals[run, slot, 2] += sign * score
            scores[run, batch, slot] = 0
            sign = -sign


def clear(values: Any) -> None:
    rows, columns = values.shape[1], values.shape[2]
    for index in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        values[index // (rows * columns), index // columns % rows, index % columns] = 0


@cache
def _kernels(index: int, features: Features) -> tuple[Any, Any, Any]:
    """One set for each GPU, since a dispatcher compiles for the first device that calls it."""
    limit = {} if SIMULATED or features.waves else {"max_registers": MOST_REGISTERS}
    trace = cuda.jit(make_kernel(source_digest(), features), fastmath=True, **limit)
    return cached(trace), cached(cuda.jit(fold)), cached(cuda.jit(clear))


@dataclass(frozen=True)
class Card:
    index: int
    name: str
    uuid: str
    capability: tuple[int, int]
    multiprocessors: int


def cards() -> list[Card]:
    if SIMULATED:
        return [Card(0, "CUDA simulator", "simulator", (9, 0), 1)]
    found = []
    for index, gpu in enumerate(cuda.gpus):
        name = gpu.name.decode() if isinstance(gpu.name, bytes) else gpu.name
        capability = tuple(gpu.compute_capability)
        found.append(Card(index, name, str(gpu.uuid), capability, gpu.MULTIPROCESSOR_COUNT))
    return found


def free_bytes() -> float:
    context = cuda.current_context()
    if not SIMULATED:
        context.deallocations.clear()  # Numba frees lazily
    return context.get_memory_info().free


@dataclass
class Gpu:
    """Allocating on a GPU takes longer than tracing a small function, so memory is kept."""

    card: Card
    # Host arrays with their copies. The excitation's and the emission's volume both stay.
    _resident: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    _buffers: dict[str, Any] = field(default_factory=dict)
    _paces: dict[tuple[int, bytes, bool], Pace] = field(default_factory=dict)
    _compiled: frozenset[Features] = frozenset()

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def _shape(self) -> tuple[int, int]:
        return self.card.multiprocessors * BLOCKS_PER_MULTIPROCESSOR, THREADS_PER_BLOCK

    def prepare(self, world: World) -> None:
        """Launch each kernel with nothing to do. It touches no buffer, so it needs no lease."""
        if (features := world.features) in self._compiled:
            return
        with _compiling, cuda.gpus[self.card.index]:
            trace, fold, clear = _kernels(self.card.index, features)
            table = cuda.to_device(np.zeros((1, 3, 3)))
            launch = Launch(*map(cuda.to_device, _shared_out(1, np.zeros((1, 2), np.int64), 0, 0)))
            worlds = _emptied(world)._replace(
                **{name: cuda.to_device(array) for name, array in _stacked([world]).items()}
            )
            trace[1, THREADS_PER_BLOCK](worlds, table, launch, QUORUM)
            fold[self._shape](table, launch.edges, 1, table)
            clear[self._shape](table)
            cuda.synchronize()
            self._compiled |= {features}

    def block_size(self, world: World) -> int:
        each = 24 * int(world.layout.size) + len(world.labels)  # its totals, and its windows
        return max(1, min(MOST_RUNS, self._shape[0], _BYTES_A_BLOCK // each))

    def run(self, block: Sequence[Run], tick: Callable[[int], None]) -> float:
        world, began = block[0].world, time.perf_counter()
        slots, batches = int(world.layout.size), max(len(run.moments.batches) for run in block)
        edges = _padded([edges_of(run.moments.batches) for run in block])
        with cuda.gpus[self.card.index]:
            wanted = math.ceil(_PHOTONS_TOGETHER / (edges[:, 1] - edges[:, 0]).sum())
            together = self._batches_that_fit(world, len(block), min(batches, wanted))
            trace, fold, clear = _kernels(self.card.index, world.features)
            worlds, pace = self._upload([run.world for run in block]), self._pace(world)
            scores = self._buffer("scores", (len(block), together, slots), np.float64)
            totals = self._buffer("totals", (len(block), slots, 3), np.float64)
            clear[self._shape](scores)
            clear[self._shape](totals)
            for first in range(0, batches, together):
                group = edges[:, first : first + together + 1].copy()
                left = int((group[:, -1] - group[:, 0]).sum())
                for start, stop in _launches(pace, sum(map(tickets_for, group))):
                    plan = _shared_out(self._shape[0], group, start, stop)
                    launch = Launch(*map(self._copy, Launch._fields, plan))
                    grid = int(np.diff(plan.blocks).max()), len(block)
                    trace[grid, THREADS_PER_BLOCK](worlds, scores, launch, QUORUM)
                    cuda.synchronize()
                    tick(done := min(left, stop - start))
                    left -= done
                fold[self._shape](scores, launch.edges, sign_of(first), totals)
            for row, run in enumerate(block):
                totals[row].copy_to_host(run.moments.totals)
        return time.perf_counter() - began

    def _pace(self, world: World) -> Pace:
        """Functions in one body take about equally long, so each starts at the last one's pace."""
        key = id(world.labels), world.media.tobytes(), world.features.windows
        threads = math.prod(self._shape)  # fewer photons than this would end no sooner
        fresh = Pace(threads, LAUNCH_SECONDS, least=threads)
        self._paces = {k: pace for k, pace in self._paces.items() if k[0] in self._resident}
        return self._paces.setdefault(key, fresh)

    def _buffer(self, name: str, shape: tuple[int, ...], dtype: Any) -> Any:
        """One with more rows will do, since a block shrinks as its runs reach their goals."""
        kept = self._buffers.get(name)
        if kept is not None and 0 not in shape and _has_room(kept, shape):
            return kept[: shape[0]]
        del kept
        self._buffers.pop(name, None)
        self._buffers[name] = cuda.device_array(shape, dtype)
        return self._buffers[name]

    def _copy(self, name: str, host: Any) -> Any:
        buffer = self._buffer(name, host.shape, host.dtype)
        if host.size:
            buffer.copy_to_device(host)
        return buffer

    def _batches_that_fit(self, world: World, runs: int, wanted: int) -> int:
        slots, threads = int(world.layout.size), math.prod(self._shape)
        new_forks = world.features.windows and "branches" not in self._buffers
        if _has_room(self._buffers.get("scores"), (runs, wanted, slots)) and not new_forks:
            return wanted
        for name in ("scores", "totals"):
            self._buffers.pop(name, None)
        arrays: tuple[Any, ...] = (
            world.labels,
            world.slots,
            world.facets,
            world.planes,
            *world.boxes,
        )
        new = arrays * (id(world.labels) not in self._resident) + (world.numbers,)
        fixed = sum(array.nbytes for array in new) + runs * (24 * slots + len(world.levels))
        each = 8 * slots * runs  # for a batch of every run
        fixed += 4 * threads * len(world.sensors)
        if new_forks:
            fixed += threads * MOST_FORKS * FORK.itemsize
        free = min(free_bytes(), 2.0**60) * _USABLE_MEMORY
        if fixed + each > free:
            raise InputError(
                f"this run needs {(fixed + each) / 1e9:.3g} GB on the {self.name}, which has "
                f"{free / 1e9:.3g} GB to spare; use a smaller region, more binning or fewer gates"
            )
        # Half of what is left: the tallies' share must not starve another program on the GPU.
        return min(wanted, max(1, int((free - fixed) / 2 // each)))

    def _upload(self, worlds: Sequence[World]) -> World:
        world, threads = worlds[0], math.prod(self._shape)
        copies = {name: self._copy(name, array) for name, array in _stacked(worlds).items()}
        for name in _OF_THE_BODY:
            host = getattr(world, name)
            entry = self._resident.pop(id(host), None) or (host, _to_device(host))
            self._resident[id(host)], copies[name] = entry, entry[1]
        for key in list(self._resident)[: -2 * len(_OF_THE_BODY)]:
            del self._resident[key]
        scratch = world.with_scratch(threads)
        forks = "branches" if scratch.branches.size else "no branches"
        copies["branches"] = self._buffer(forks, scratch.branches.shape, FORK)
        copies |= {name: self._copy(name, getattr(scratch, name)) for name in _OF_THE_BLOCK}
        return world._replace(**copies)


def _has_room(buffer: Any, shape: tuple[int, ...]) -> bool:
    return buffer is not None and buffer.shape[0] >= shape[0] and buffer.shape[1:] == shape[1:]


def _padded(rows: Sequence[Any]) -> Any:
    """As one array. Short rows repeat their last value, if they have one."""
    longest = max(map(len, rows))
    table = np.zeros((len(rows), longest), rows[0].dtype)
    for own, row in zip(table, rows, strict=True):
        if len(row):
            own[: len(row)], own[len(row) :] = row, row[-1]
    return table


def _stacked(worlds: Sequence[World]) -> dict[str, Any]:
    """The fields in which they differ, with a row for each."""
    arrays = {name: _padded([getattr(w, name) for w in worlds]) for name in _OF_THE_RUN[:-1]}
    return arrays | {"stream": np.array([world.stream for world in worlds], np.uint64)}


def _shared_out(blocks: int, edges: Any, start: int, stop: int) -> Launch:
    """A part of all the runs' tickets. Each run has its share of those, and of the threads."""
    tickets = list(map(tickets_for, edges))
    if max(tickets) > _MOST_TICKETS:
        raise InputError("photons exceeds 6 × 10¹⁰, the most for one run on a GPU; use fewer")
    total, spare = max(sum(tickets), 1), blocks - len(tickets)
    shares = np.cumsum([0] + [1 + spare * own // total for own in tickets], dtype=np.int32)
    first, last = ([own * end // total for own in tickets] for end in (start, stop))
    return Launch(
        shares,
        edges,
        np.array(first, np.uint32)[:, None].copy(),
        np.array(last, np.uint32),
    )


def _to_device(host: Any) -> Any:
    return Boxes(*map(cuda.to_device, host)) if isinstance(host, Boxes) else cuda.to_device(host)


def _emptied(value: Any) -> Any:
    """The same types on the GPU, with no row in any array."""
    if isinstance(value, World | Boxes):
        return type(value)(*map(_emptied, value))
    return cuda.to_device(value[:0]) if isinstance(value, np.ndarray) else value


def _launches(pace: Pace, tickets: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < tickets:
        stop = min(start + pace.size, tickets)
        with pace.timing(stop - start):
            yield start, stop
        start = stop
