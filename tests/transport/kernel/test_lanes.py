"""The CPU's vector lanes."""

import re

import numba
import numpy as np
import pytest
from llvmlite import binding

import mcfmt
from mcfmt.transport.backends import lanes
from mcfmt.transport.kernel.columns import LANES, new_buffer
from mcfmt.transport.kernel.maths import OPTIONS
from mcfmt.transport.packing import Domain

BODY = mcfmt.Volume.from_shapes(
    [
        (mcfmt.Box((0, 0, 0), (6, 5, 7)), mcfmt.Medium(mua=0.2, mus=2, g=0.7, n=1.37)),
        (mcfmt.Sphere((3, 2, 3), 1.8), mcfmt.Medium(mua=0.05, mus=0.5, g=0, n=1.6)),
    ],
    voxel=1,
)
BEAM = mcfmt.Fibre((2.7, 2.4, 0), (0.2, 0, 1), radius=1, na=0.4)
BELOW = mcfmt.Detector((3, 2.5, 7), (0, 0, -1), radius=2.4, inner_radius=0.5)


@pytest.mark.parametrize("windows", [False, True])
def test_lanes_score_what_the_scalar_walk_does_with_the_same_photons(windows):
    scene = {
        "photons": 20_000,
        "detectors": [BELOW],
        "sensors": [mcfmt.Sensor(detector="1"), mcfmt.Sensor(at=(3, 2, 5))],
        "gates": mcfmt.Gates(0.12, 2),
        "roulette": 0.05,
        "variance_reduction": windows,
    }
    ours, walked, other = (
        mcfmt.simulate(BODY, BEAM, device=device, seed=seed, threads=1, **scene)
        for device, seed in (("cpu", 0), ("scalar", 0), ("cpu", 1))
    )
    assert (ours.device, walked.device) == ("cpu", "scalar")
    # Rounding sends a rare photon another way. A share f of them would leave √f of the distance
    # between two seeds, so a twentieth allows one in 400.
    for name in ("fluence", "fluence_stderr"):
        apart, noise = (
            np.linalg.norm(
                (getattr(run, name) - getattr(ours, name)) / ours.fluence.sum(-1)[..., None]
            )
            for run in (walked, other)
        )
        assert apart < noise / 20, name
    for name in ("detected", "sensed"):
        apart = np.abs(getattr(walked, name) - getattr(ours, name))
        assert np.all(apart < getattr(ours, f"{name}_stderr") / 4), name


def test_lanes_and_the_scalar_walk_bring_the_same_photons_to_a_detector():
    ours, walked = (
        mcfmt.find_seeds(BODY, BEAM, BELOW, photons=20_000, device=device, threads=1).numbers
        for device in ("cpu", "scalar")
    )
    assert len(np.setxor1d(ours, walked)) < len(ours) / 400


@pytest.mark.long
def test_the_loops_that_fly_draw_and_turn_are_vectorised():
    """One branch or library call in them would cost most of the speed, and change no result."""
    body = mcfmt.Volume.box((4, 4, 4), voxel=1, medium=mcfmt.Medium(mua=0.1, mus=1, g=0, n=1))
    beam = mcfmt.Pencil((2, 2, 0), (0, 0, 1))
    world = Domain.of(body).world(beam, [], stream=np.uint64(1), roulette=1e-4, fresnel=True)
    trace = numba.njit(**OPTIONS)(lanes._trace.py_func)  # cached code cannot be inspected
    scores, edges = np.zeros((1, world.layout.size)), np.zeros(2, np.int64)
    trace(world.with_scratch(LANES), scores, 0, edges, new_buffer(), 0, 1)
    (code,) = trace.inspect_llvm().values()
    # Two to fly, two to draw, one to turn and one to locate. Inlining adds the ".i".
    assert len(re.findall(r"^vector\.body\d*(?:\.i\d*)*:", code, re.MULTILINE)) >= 6
    if binding.get_host_cpu_features().get("avx512f"):
        assert set(re.findall(r"fdiv [a-z ]*<(\d+) x float>", code)) == {"16"}
