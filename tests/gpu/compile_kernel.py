"""Compile the kernel without a driver, and print what is wrong with it for each architecture."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import mcfmt
from mcfmt.transport.backends import cuda as backend
from mcfmt.transport.kernel.records import Features
from mcfmt.transport.packing import Domain

# A tally's value is widened and added; nothing else may be float64.
TALLY_INSTRUCTION = re.compile(r"(atom|red)\.(global\.)?add\.f64|cvt\.(ftz\.)?f64\.f32")


KERNELS = {
    "plain": Features(*[False] * 7),
    "study": Features(*[True] * 4, waves=False, detectors=False, sensors=False),
    "steady": Features(*[True] * 7)._replace(waves=False),
    "modulated": Features(*[True] * 7),
}


def launch_parameters(signature, arguments):
    """What a launch hands the driver. Without one, an array's words are only counted."""
    from numba.cuda.dispatcher import _Kernel

    def prepare(kind, value, *rest):
        if isinstance(value, np.ndarray):
            rest[-1].extend([0] * (5 + 2 * value.ndim))
        else:
            _Kernel._prepare_args(kernel, kind, value, *rest)

    kernel, found = SimpleNamespace(extensions=[], _prepare_args=prepare), []
    for each in zip(signature, arguments, strict=True):
        prepare(*each, 0, [], found)
    return found


def faults(capability, features):
    from cuda.pathfinder import find_nvidia_binary_utility
    from numba import cuda
    from numba.cuda import dispatcher
    from numba.cuda.typing.typeof import typeof

    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
    body = mcfmt.Volume.box((2, 2, 2), voxel=1, medium=mcfmt.Medium(mua=1, mus=1, g=0, n=1))
    source = mcfmt.Isotropic((1, 1, 1))
    world = Domain.of(body).world(source, [], stream=np.uint64(1), roulette=0, fresnel=True)
    launch = backend._shared_out(1, np.zeros((1, 2), np.int64), 0, 0)
    scores = np.zeros((1, 1, 3))
    arguments = world._replace(**backend._stacked([world])), scores, launch, backend.QUORUM
    signature = tuple(map(typeof, arguments))
    ptx, _ = cuda.compile_ptx(
        backend.make_kernel("", features), signature, cc=capability, fastmath=True
    )
    declared = re.search(r"\.entry \S+\((.*?)\)", ptx, re.S)[1].count(".param")
    assert len(launch_parameters(signature, arguments)) == declared
    for helper, given in (
        (backend.fold, (scores, launch.edges, 1, scores)),
        (backend.clear, (scores,)),
    ):
        cuda.compile_ptx(helper, tuple(map(typeof, given)), cc=capability)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(ptx)
        command = [
            find_nvidia_binary_utility("ptxas"),
            "-v",
            *([] if features.waves else [f"-maxrregcount={backend.MOST_REGISTERS}"]),
            f"-arch=sm_{capability[0]}0",
            "kernel.ptx",
        ]
        report = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stderr
    wide = set(re.findall(r"^\s*(?:@\S+\s+)?([a-z][\w.]*\.f64[\w.]*)", ptx, re.M))
    assert wide, "the tallies themselves were not found"
    memory = re.findall(r"(\d+) bytes (stack frame|spill stores|spill loads)", report)
    assert memory, report
    return {
        "float64": sorted(name for name in wide if not TALLY_INSTRUCTION.fullmatch(name)),
        "memory": [kind for size, kind in memory if int(size)],
        "registers": int(re.search(r"Used (\d+) registers", report)[1]),
    }


if __name__ == "__main__":
    # Each is an architecture's major number and one of KERNELS, as in 9study.
    print(json.dumps({key: faults((int(key[0]), 0), KERNELS[key[1:]]) for key in sys.argv[1:]}))
