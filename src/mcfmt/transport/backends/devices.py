"""Find the devices that can trace photons, choose one, and lease it."""

import ctypes
import fcntl
import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module, util
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal, Protocol, TypeVar, get_args

from mcfmt.errors import InputError, whole_number
from mcfmt.transport.backends.cpu import Cpu, usable_cores
from mcfmt.transport.batches import Run
from mcfmt.transport.kernel.records import World

if TYPE_CHECKING:
    from mcfmt.transport.backends.cuda import Gpu

logger = logging.getLogger(__name__)

T = TypeVar("T")

# "scalar" is the GPU's per-thread walk on the CPU: a slow baseline, and a stand-in for tests.
DeviceKind = Literal["auto", "cpu", "cuda", "scalar"]

OLDEST_CAPABILITY = (7, 5)  # CUDA 13 compiles for nothing older
OLDEST_DRIVER = 13_000
_LEASE_POLL_SECONDS = 0.001
_queues: dict[tuple[str, ...], threading.Lock] = {}


class Tracer(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, block: Sequence[Run], tick: Callable[[int], None]) -> float:
        """Trace each run's batches into its moments, calling `tick` with each lot of photons done.

        Their worlds differ only by the emitter. Returns the seconds that it would have taken with
        the device to itself.
        """


class Device(Protocol):
    @property
    def name(self) -> str: ...

    def prepare(self, world: World) -> None:
        """Compile, so that neither a timing nor a lease holds that."""

    def block_size(self, world: World) -> int:
        """The most runs like this one that it takes at once."""

    def held(self) -> AbstractContextManager[Tracer]:
        """For one block of runs, so that other jobs have a GPU during the host's work."""

    def each(self, run: Callable[[int], T], count: int) -> Generator[T, None, None]:
        """The results of so many runs, in order."""


@dataclass(frozen=True)
class Gpus:
    """Whichever of these is free first."""

    choice: Sequence["Gpu"]
    threads: int

    @property
    def name(self) -> str:
        return self.choice[0].name

    def prepare(self, world: World) -> None:
        """One card of each kind, since the others then find the code on disk."""
        for gpu in {gpu.card.capability: gpu for gpu in self.choice}.values():
            gpu.prepare(world)

    def block_size(self, world: World) -> int:
        return min(gpu.block_size(world) for gpu in self.choice)

    @contextmanager
    def held(self) -> Iterator[Tracer]:
        with lease([gpu.card.uuid for gpu in self.choice]) as index:
            yield self.choice[index]

    def each(self, run: Callable[[int], T], count: int) -> Generator[T, None, None]:
        """A function's host work outlasts its tracing, so several threads feed a GPU."""
        yield run(0)  # alone, since it packs what the others share
        pool = ThreadPoolExecutor(self.threads)
        try:
            yield from pool.map(run, range(1, count))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


@dataclass(frozen=True)
class Survey:
    """The usable GPUs, and why others are not. `present`: the machine does have a GPU."""

    gpus: tuple["Gpu", ...] = ()
    problems: tuple[str, ...] = ()
    present: bool = False


def _driver_problem() -> Survey | None:
    """Ask the driver directly: importing numba-cuda would cost a CPU user half a second."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Survey(problems=("no NVIDIA driver was found",))
    if status := driver.cuInit(0):
        hidden = " (CUDA_VISIBLE_DEVICES is set)" if "CUDA_VISIBLE_DEVICES" in os.environ else ""
        return Survey(problems=(f"the NVIDIA driver finds no GPU: CUDA error {status}{hidden}",))
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    if version.value < OLDEST_DRIVER:
        return Survey((), ("the NVIDIA driver predates CUDA 13; update it to 580 or later",), True)
    return None


@cache
def survey() -> Survey:
    if os.environ.get("NUMBA_ENABLE_CUDASIM") != "1" and (problem := _driver_problem()):
        return problem
    if util.find_spec("numba_cuda") is None:
        return Survey((), ("numba-cuda is missing; install mcfmt with its cuda extra",), True)
    try:
        backend = import_module("mcfmt.transport.backends.cuda")
        cards = backend.cards()
    except Exception as error:  # a broken toolkit fails in many ways, and each is worth showing
        return Survey((), (f"numba-cuda does not start: {error}",), True)
    old = [card for card in cards if card.capability < OLDEST_CAPABILITY]
    return Survey(
        tuple(backend.Gpu(card) for card in cards if card not in old),
        tuple(f"{c.name} has compute capability {c.capability}, below 7.5" for c in old),
        True,
    )


@cache
def _announce(name: str, problems: tuple[str, ...]) -> None:
    """Once for each process, not for each Green's function."""
    if problems:
        logger.warning("device auto took the CPU, because %s", "; ".join(problems))
    else:
        logger.info("device auto took %s", name)


def usable_gpus(kind: str) -> Sequence["Gpu"]:
    """The GPUs that a run of this kind may take; none means the CPU."""
    if kind not in get_args(DeviceKind):
        raise InputError(f"device is {kind!r}; give auto, cpu or cuda")
    if kind not in ("auto", "cuda"):
        return ()
    found = survey()
    if kind == "cuda" and not found.gpus:
        raise InputError(f"device is cuda, but {'; '.join(found.problems)}; or choose device cpu")
    if kind == "auto":
        unusable = found.problems if found.present and not found.gpus else ()
        _announce(found.gpus[0].name if found.gpus else "the CPU", unusable)
    return found.gpus


@contextmanager
def acquire(kind: str, threads: int | None = None, *, slot: int | None = None) -> Iterator[Device]:
    """The CPU, or the GPUs: all of them, or the one for `slot`."""
    threads = usable_cores() if threads is None else whole_number("threads", threads, least=1)
    if gpus := usable_gpus(kind):
        yield Gpus(gpus if slot is None else [gpus[slot % len(gpus)]], threads)
    else:
        name, driver = ("scalar", "scalar") if kind == "scalar" else ("cpu", "lanes")
        yield Cpu(name, import_module(f"mcfmt.transport.backends.{driver}").trace, threads)


@contextmanager
def lease(identities: Sequence[str]) -> Iterator[int]:
    """Wait until one of these is free, and yield its index. The system ends a killed job's lease.

    Snakemake counts GPUs but does not say which job has which.
    """
    folder = Path(tempfile.gettempdir(), f"mcfmt-leases-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as files:
        # Only the first in a process's queue polls: many would starve the holder of Python's lock.
        with _queues.setdefault(tuple(identities), threading.Lock()):
            locks = [files.enter_context((folder / name).open("w")) for name in identities]
            while (index := _first_free(locks)) is None:
                time.sleep(_LEASE_POLL_SECONDS)
        yield index


def _first_free(locks: Sequence[IO[str]]) -> int | None:
    for index, lock in enumerate(locks):
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return index
    return None
