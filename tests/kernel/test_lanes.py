import re

import numba
import numpy as np
import pytest

import mcfmt
from mcfmt.transport.backends import lanes
from mcfmt.transport.kernel.columns import LANES, new_buffer
from mcfmt.transport.kernel.maths import OPTIONS
from mcfmt.transport.packing import Domain


@pytest.mark.slow
def test_the_loops_that_fly_draw_and_turn_are_vectorised():
    """One branch or library call in them would cost most of the speed, and change no result."""
    body = mcfmt.Volume.box((4, 4, 4), voxel=1, medium=mcfmt.Medium(mua=0.1, mus=1, g=0, n=1))
    beam = mcfmt.Pencil((2, 2, 0), (0, 0, 1))
    world = Domain.of(body).world(beam, [], stream=np.uint64(1), roulette=1e-4, fresnel=True)
    trace = numba.njit(**OPTIONS)(lanes._trace.py_func)  # cached code cannot be inspected
    trace(world.with_scratch(LANES), np.zeros(world.layout.size), 0, 0, new_buffer(), 0, 1)
    (code,) = trace.inspect_llvm().values()
    assert len(re.findall(r"^vector\.body\d*:", code, re.MULTILINE)) >= 3
