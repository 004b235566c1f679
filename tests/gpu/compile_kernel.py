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
from mcfmt.transport.packing import Domain

# A tally's value is widened and added; nothing else may be float64.
TALLY_INSTRUCTION = re.compile(r"(atom|red)\.(global\.)?add\.f64|cvt\.(ftz\.)?f64\.f32")


def faults(capability, modulated):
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
        backend.make_kernel("", modulated), signature, cc=capability, fastmath=True
    )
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
            *([] if modulated else [f"-maxrregcount={backend.MOST_REGISTERS}"]),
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
    # An architecture's major number, with an m after it for modulated light.
    print(json.dumps({key: faults((int(key[0]), 0), "m" in key) for key in sys.argv[1:]}))
