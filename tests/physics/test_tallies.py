"""Bookkeeping: balance, binning, roulette, standard errors and seeds."""

from functools import partial

import numpy as np
import pytest
from statistics_helpers import assert_agree

import mcfmt
from mcfmt import Box, Detector, Medium, Pencil, Sphere, Volume

BODY = Volume.from_shapes(
    [
        (Box((0, 0, 0), (4.5, 6, 7)), Medium(mua=0.2, mus=3, g=0.7, n=1.4)),
        (Sphere((2, 3, 3), 1.5), Medium(mua=0.02, mus=1, g=0, n=1.6)),
    ],
    voxel=0.5,
)
BEAM = Pencil((2.2, 3.1, 0), (0.1, 0, 1))


def test_the_fluence_accounts_for_the_absorbed_energy(simulate):
    result = simulate(BODY, BEAM, photons=20_000, roulette=0.05, gates=mcfmt.Gates(0.08))
    absorbed = (np.array([0, 0.2, 0.02])[BODY.labels] * result.fluence * result.tissue).sum()
    assert absorbed == pytest.approx(result.energy.absorbed, rel=1e-5)
    assert sum(vars(result.energy).values()) == pytest.approx(1, abs=1e-6)
    assert min(result.energy.expired, result.energy.specular, abs(result.energy.roulette)) > 0


def test_a_binned_region_holds_the_means_over_its_tissue(device):
    simulate = partial(mcfmt.simulate, device=device)  # windows would change with the region
    fine = simulate(BODY, BEAM, photons=5000).fluence
    grid = mcfmt.region(BODY, Box((1, 1, 2), (4.5, 5, 6)), binning=2)
    coarse = simulate(BODY, BEAM, photons=5000, region=grid)
    assert grid == mcfmt.Grid((4, 4, 4), 1.0, (1, 1, 2))
    overhanging = np.pad(fine[2:, 2:10, 4:12], [(0, 1), (0, 0), (0, 0)], constant_values=np.nan)
    expected = np.nanmean(overhanging.reshape(4, 2, 4, 2, 4, 2), axis=(1, 3, 5))
    np.testing.assert_allclose(coarse.fluence, expected, rtol=1e-5)
    np.testing.assert_allclose(coarse.tissue[:, 0, 0], [1, 1, 1, 0.5])


def test_roulette_changes_no_mean(simulate):
    grid = mcfmt.region(BODY, binning=4)
    heavy = simulate(BODY, BEAM, photons=200_000, seed=1, region=grid, roulette=0.1)
    none = simulate(BODY, BEAM, photons=200_000, seed=2, region=grid, roulette=0)
    assert_agree(
        heavy.fluence,
        heavy.fluence_stderr,
        none.fluence,
        none.fluence_stderr,
        their_dof=31,
        precision=0.5,
    )

    absorbed = [
        getattr(run, k).absorbed for run in (heavy, none) for k in ("energy", "energy_stderr")
    ]
    assert_agree(*absorbed, precision=0.008, their_dof=31)


def test_standard_errors_match_the_spread_between_seeds(simulate):
    grid, seeds = mcfmt.region(BODY, binning=4), 200
    detector = Detector((2, 3, 7), (0, 0, -1), side=4)
    runs = [
        simulate(BODY, BEAM, photons=1000, seed=seed, region=grid, detectors=[detector])
        for seed in range(seeds)
    ]
    values = np.array([[*run.fluence[:, 1, :2].ravel(), *run.detected] for run in runs])
    errors = np.array(
        [[*run.fluence_stderr[:, 1, :2].ravel(), *run.detected_stderr] for run in runs]
    )
    ratio = values.var(axis=0, ddof=1) / np.mean(errors**2, axis=0)
    assert_agree(
        np.log(ratio), np.sqrt(2 / (seeds - 1)), 0, our_dof=seeds - 1, precision=0.45, scale=1
    )


@pytest.mark.parametrize("threads", [2, 5, 48])
def test_a_seed_gives_the_same_result_on_any_number_of_threads(simulate, threads):
    one = simulate(BODY, BEAM, photons=30_011, seed=5, threads=1)
    many = simulate(BODY, BEAM, photons=30_011, seed=5, threads=threads)
    np.testing.assert_allclose(many.fluence, one.fluence, rtol=1e-6)
    np.testing.assert_allclose(many.fluence_stderr, one.fluence_stderr, rtol=1e-5)


def test_seeds_and_optodes_have_streams_of_their_own(monte_carlo):
    first = monte_carlo(BODY, [BEAM, BEAM], photons=1000, seed=1).values
    second = monte_carlo(BODY, [BEAM], photons=1000, seed=2).values
    assert not np.allclose(first[0], first[1], rtol=0.01)
    assert not np.allclose(first[0], second[0], rtol=0.01)
