"""Intervals in small random bodies whose organ and uneven optics the model is not told.

benchmarks/coverage_in_animals.py measures the same in mice.
"""

import numpy as np
import pytest
import rod

import mcfmt
from mcfmt.analysis import rehearsal

pytestmark = pytest.mark.slow


def hidden_body(random):
    """An organ anywhere, and slabs along the rod that each have optics of their own."""

    def medium(mua, musp, spread):
        a, s = np.exp(random.uniform(-1, 1, 2) * spread)
        return mcfmt.Medium.reduced(mua=mua * a, musp=musp * s, g=0.5, n=1.37)

    usual = medium(0.03, 0.8, 0.35)
    parts = [
        (mcfmt.Cylinder((0, 0, z), (0, 0, z + 3.5), 6.5), medium(usual.mua, usual.musp, (0.3, 0.1)))
        for z in (-7, -3.5, 0, 3.5)
    ]
    organ = mcfmt.Sphere(tuple(random.uniform(-1.8, 1.8, 3)), random.uniform(2.5, 3.8))
    return mcfmt.Volume.from_shapes([*parts, (organ, medium(0.08, 0.8, 0.35))], voxel=0.5)


def amounts_in(seed):
    random = np.random.default_rng(seed)
    body = hidden_body(random)
    rig = (
        [rehearsal.shifted(body, o, 0.2, random) for o in own]
        for own in (rod.SOURCES, rod.DETECTORS)
    )
    jacobian = mcfmt.Jacobian(*rod.greens(body, *rig, 20_000, seed))
    dye, true = (
        2e-5 * rehearsal.uneven(jacobian.grid, 0.3, 4, random),
        random.uniform(0.01, 0.03, 2),
    )
    for region, amount in zip(rod.REGIONS.values(), true, strict=True):
        lesion = mcfmt.Sphere(
            tuple(region.centre + random.uniform(-0.5, 0.5, 3)), random.uniform(1, 1.5)
        )
        inside = lesion.contains(*jacobian.grid.centres())
        dye += amount * inside / np.sum(inside * jacobian.tissue)
    instrument = rehearsal.Instrument(relative=0.03, leakage=1e-4, gains=0.15)
    light = instrument.measure([jacobian @ dye.ravel(), jacobian._excitation()], (16, 20), random)
    data = mcfmt.Measurements(jacobian.pairs, light[0], excitation=light[1], calibrated=True)
    return [
        (x.amount / t, x.low / t, x.high / t)
        for x, t in zip(rod.quantify(data).regions.values(), true, strict=True)
    ]


def test_intervals_hold_where_the_optics_are_not_as_stated():
    amount, low, high = np.transpose([each for seed in range(10, 16) for each in amounts_in(seed)])
    # Sound intervals would miss four or more of twelve in two trials of a thousand.
    assert np.sum((low < 1) & (high > 1)) >= 9
    assert np.median((high - low) / 2 / amount) < 0.5
    assert np.median(np.abs(amount - 1)) < 0.25
