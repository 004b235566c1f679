"""Detectors with a hole."""

from itertools import pairwise

import numpy as np
import pytest
from statistics_helpers import assert_agree

import mcfmt
from mcfmt import Box, Detector, Gates, Isotropic, Medium, Pencil, Volume

UP, DOWN = (0, 0, -1), (0, 0, 1)
CLEAR = Volume.box((9, 9, 3), voxel=1, medium=Medium(mua=0, mus=0, g=0, n=1))
SLAB = Volume.box((16, 16, 4), voxel=0.5, medium=Medium(mua=0.05, mus=2, g=0.5, n=1.4))
BEAM = Pencil((8, 8, 0), DOWN)


def rings(centre, direction, edges, **keys):
    return [
        Detector(centre, direction, inner_radius=inner, radius=outer, **keys)
        for inner, outer in pairwise(edges)
    ]


@pytest.mark.parametrize("na", [1, 0.8])
def test_a_ring_collects_its_solid_angle_within_its_cone(simulate, na):
    height, edges = 2, np.array([0.5, 1, 2, 3, 4])
    detectors = rings((4.5, 4.5, 3), UP, edges, na=na)
    result = simulate(CLEAR, Isotropic((4.5, 4.5, 1)), detectors=detectors, photons=400_000)
    cosines = np.maximum(height / np.hypot(edges, height), np.sqrt(1 - na**2))
    assert_agree(result.detected, result.detected_stderr, -np.diff(cosines) / 2, precision=0.05)


def test_a_rings_greens_function_is_its_solid_angle_from_each_point(monte_carlo):
    inner, outer = 2, 4
    voxel = mcfmt.region(CLEAR, Box((4, 4, 0), (5, 5, 1)))
    greens = monte_carlo(
        CLEAR, rings((4.5, 4.5, 3), UP, (inner, outer)), photons=10**6, region=voxel
    )
    # ∫ cos θ / (4π d²) over the ring, as a mean over the voxel, by Gauss's rule.
    nodes, weights = np.polynomial.legendre.leggauss(8)
    x, y, height, radius = np.meshgrid(nodes / 2, nodes / 2, 2.5 + nodes / 2, 3 + nodes)
    seen = np.mean(
        [
            radius
            * height
            / (
                2
                * np.linalg.norm([x - radius * np.cos(a), y - radius * np.sin(a), height], axis=0)
                ** 3
            )
            for a in np.linspace(0, 2 * np.pi, 16, endpoint=False)
        ],
        axis=0,
    )
    expected = seen @ weights @ weights @ weights @ weights / 8
    assert_agree(greens.values.ravel(), greens.stderr.ravel(), expected, precision=0.06)


def test_rings_share_out_a_disks_light_in_each_gate(simulate):
    detectors = [*rings((8, 8, 0), DOWN, (0, 1, 2.5, 5)), Detector((8, 8, 0), DOWN, radius=5)]
    detected = simulate(
        SLAB, BEAM, detectors=detectors, gates=Gates(0.09, 3), photons=20_000
    ).detected
    assert detected.min() > 0
    # Rounding may count a photon on an edge twice, or not at all.
    np.testing.assert_allclose(detected[:-1].sum(axis=0), detected[-1], rtol=1e-5, atol=1 / 20_000)


def test_the_excitation_predicted_for_a_ring_is_near_what_it_collects(simulate, monte_carlo):
    # The first ring lies around the beam, whose bright spot must not count.
    detectors = [*rings((8, 8, 0), DOWN, (2, 4)), *rings((8, 8, 4), UP, (1, 3, 5))]
    scene = {"detectors": detectors, "region": mcfmt.region(SLAB, binning=32), "photons": 100_000}
    predicted = monte_carlo(SLAB, [BEAM], **scene).collected[0]
    direct = simulate(SLAB, BEAM, seed=1, **scene)
    assert np.all(direct.detected_stderr < 0.02 * direct.detected)
    np.testing.assert_allclose(predicted, direct.detected, rtol=0.1)
