"""Blocks of optodes, on a CPU that takes them as a GPU does."""

import numpy as np

import mcfmt
from mcfmt.transport.backends.devices import acquire
from mcfmt.transport.experiment import Experiment
from mcfmt.transport.packing import Domain
from mcfmt.transport.precision import Goal, trace_all, trace_until

BODY = mcfmt.Volume.box((4, 6, 4), voxel=1, medium=mcfmt.Medium(mua=0.2, mus=2, g=0.5, n=1.3))
BEAMS = [mcfmt.Pencil((2, y + 0.5, 0), (0, 0, 1)) for y in range(5)]


def test_monte_carlo_gives_the_same_functions_in_blocks(in_blocks):
    alone = mcfmt.monte_carlo(BODY, BEAMS, photons=500, device="cpu")
    sizes = in_blocks(3)
    together = mcfmt.monte_carlo(BODY, BEAMS, photons=500, device="cpu")
    assert sizes == [3, 2]
    np.testing.assert_allclose(together.values, alone.values, rtol=1e-5)


def test_each_run_of_a_block_stops_where_it_would_alone(in_blocks):
    domain, sizes = Domain.of(BODY), in_blocks(8)
    runs = [Experiment(domain, beam, index=k) for k, beam in enumerate(BEAMS[:3])]
    runs.append(Experiment(domain, BEAMS[3], variance_reduction=True))  # shares no launch
    with acquire("cpu", 1) as device:
        begun = trace_until(runs[0], Goal(100), device)
        goals = Goal(300), Goal(10**6, 0.02), Goal(50), Goal(50)
        orders = list(zip(runs, goals, [begun, None, None, None], strict=True))
        sizes.clear()
        together = list(trace_all(orders, device))
        assert sizes[0] == 3
        assert set(sizes[1:]) == {1}
        assert together[1].photons > 4096
        for (run, goal, earlier), found in zip(orders, together, strict=True):
            alone = trace_until(run, goal, device, earlier)
            assert found.photons == alone.photons
            np.testing.assert_allclose(found.fluence, alone.fluence, rtol=1e-5)
