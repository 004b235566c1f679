"""Run under NUMBA_ENABLE_CUDASIM=1: the real launch code, beside the CPU with the same photons."""

import itertools
import sys
import threading
import warnings
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

import mcfmt
from mcfmt.transport.backends import cuda as backend
from mcfmt.transport.backends import devices, pace
from mcfmt.transport.backends.devices import acquire
from mcfmt.transport.experiment import Experiment
from mcfmt.transport.kernel import warp
from mcfmt.transport.packing import Domain
from mcfmt.transport.precision import Goal, trace_all

# isort: split
from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray

# The simulator gives records their attributes only in arrays that are a kernel's own arguments.
FakeCUDAArray.__getitem__ = lambda self, index, plain=FakeCUDAArray.__getitem__: (
    self._ary.view(np.recarray)[index]
    if self._ary.dtype.names and not isinstance(np.ravel(index)[0], slice)
    else plain(self, index)
)
warnings.filterwarnings("ignore", "overflow encountered")  # the generators wrap around by design
backend.THREADS_PER_BLOCK, backend.BLOCKS_PER_MULTIPROCESSOR = 3, 2
# A block stands in for a warp. The simulator spins while its threads meet, so it must yield soon.
sys.setswitchinterval(1e-5)
meetings = {}


def exchange(value):
    fresh = threading.Barrier(backend.THREADS_PER_BLOCK), {}
    barrier, values = meetings.setdefault(tuple(threading.current_thread().blockIdx), fresh)
    values[warp.own_lane()] = value
    barrier.wait(timeout=60)
    everyone = [values[lane] for lane in sorted(values)]
    barrier.wait(timeout=60)
    return everyone


warp.simulated.lane = lambda: threading.current_thread().threadIdx.x
warp.simulated.exchange = exchange
backend.LAUNCH_SECONDS, pace._LONGEST_SECONDS, backend._PHOTONS_TOGETHER = 0.01, 0.01, 14

kernels, compiled, leased = backend._kernels, set(), []


def type_of(value):
    if isinstance(value, tuple):
        return tuple(map(type_of, value))
    return getattr(value, "dtype", type(value)), len(getattr(value, "shape", ()))


class Compiling:
    """A GPU's kernel is compiled when it first meets its arguments' types."""

    def __init__(self, kernel):
        self.kernel = kernel

    def __getitem__(self, shape):
        def call(*arguments):
            key = self.kernel, type_of(arguments)
            assert key in compiled or not leased, "compiled within the lease"
            compiled.add(key)
            self.kernel[shape](*arguments)

        return call


@contextmanager
def lease(identities):
    leased.append(identities)
    try:
        yield 0
    finally:
        leased.pop()


backend._kernels, devices.lease = lambda *which: list(map(Compiling, kernels(*which))), lease

body = mcfmt.Volume.box((2, 3, 2), voxel=1, medium=mcfmt.Medium(mua=0.3, mus=1, g=0.5, n=1.3))
beam, target = (
    mcfmt.Pencil((1.2, 1.4, 0), (0, 0, 1)),
    mcfmt.Detector((1, 1.5, 2), (0, 0, -1), side=2),
)
domain = Domain.of(
    body,
    gates=mcfmt.Gates(0.04, 2),
    sensors=[mcfmt.Sensor(detector="1"), mcfmt.Sensor(at=(1, 1, 1))],
)
experiment, numbers = Experiment(domain, beam, (target,), roulette=0.1), range(5, 80)


def assert_alike(ours, theirs):
    for name in ("fluence", "fluence_stderr", "_noise", "detected", "sensed", "sensed_stderr"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-3, atol=1e-6)


with acquire("scalar", 1) as cpu, acquire("auto") as gpu:
    assert gpu.name == "CUDA simulator"
    seen = []
    found = experiment.find(gpu, numbers, lambda done, _: seen.append(done))[0]
    assert len(found) > 2
    assert np.array_equal(found, experiment.find(cpu, numbers)[0])
    assert seen[-1] == numbers.stop
    assert len(seen) > 7, "each of the seven groups of batches should take a launch or more"
    resident = [copy for _, copy in gpu.choice[0]._resident.values()]
    split = replace(experiment, variance_reduction=True)
    for each, lot in ((experiment, numbers), (experiment, found), (split, numbers)):
        assert_alike(each.trace(gpu, lot), each.trace(cpu, lot))
    assert all(
        a is b for a, (_, b) in itertools.zip_longest(resident, gpu.choice[0]._resident.values())
    )

    # Blocks of optodes that differ in shape, gain, windows and count, under modulated light.
    lamp = mcfmt.Pattern((1, 1.5, 0), (0, 0, 1), size=(1, 2), right=(1, 0, 0), image=[[1, 3]])
    plain, launches, share_out = Domain.of(body, frequencies=[100]), [], backend._shared_out
    block = [
        (Experiment(plain, optode, index=k, variance_reduction=True), Goal(photons), None)
        for k, (optode, photons) in enumerate([(beam, 40), (target, 9), (lamp, 33), (beam, 2)])
    ]
    backend.BLOCKS_PER_MULTIPROCESSOR, backend.MOST_RUNS, backend._PHOTONS_TOGETHER = 4, 3, 1000
    backend._launches = lambda _, tickets: [(0, tickets // 3), (tickets // 3, tickets)]
    backend._shared_out = lambda *given: launches.append(share_out(*given)) or launches[-1]
    for ours, theirs in zip(trace_all(block, gpu), trace_all(block, cpu), strict=True):
        assert_alike(ours, theirs)
    assert [len(each.edges) for each in launches][-4:] == [3, 3, 1, 1]

    backend.free_bytes = lambda: 1000
    try:
        replace(experiment, domain=Domain.of(body)).trace(gpu, numbers)
    except mcfmt.InputError as error:
        print(error)
