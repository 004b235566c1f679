"""The fit's parts, each against something independent."""

from dataclasses import replace

import numpy as np
import pytest
import rod
from scipy import sparse, stats
from scipy.sparse.linalg import spsolve

import mcfmt
from mcfmt.analysis import rehearsal
from mcfmt.analysis.amounts.denoise import denoised
from mcfmt.analysis.shadow import shadow_of_both
from mcfmt.data.greens import Factors
from mcfmt.fem.response import Response
from mcfmt.fem.slabs import Slabs
from mcfmt.inverse import lumps
from mcfmt.inverse.mixed import Covariance, Term


def test_the_covariance_matches_its_dense_matrix():
    random = np.random.default_rng(0)
    dense, thin = random.normal(size=(30, 4)), sparse.random_array((30, 9), density=0.2, rng=random)
    variance, data = random.uniform(0.5, 2, 30), random.normal(size=30)
    found = Covariance({"a": Term(dense, 3.0), "b": Term(thin, 0.5)}, variance)
    matrix = np.diag(variance) + 9 * dense @ dense.T + 0.25 * (thin @ thin.T).toarray()
    inverse = np.linalg.inv(matrix)
    np.testing.assert_allclose(found.solve(data), inverse @ data)
    np.testing.assert_allclose(found.coefficients(data)["a"], 9 * dense.T @ inverse @ data)
    np.testing.assert_allclose(found.posterior("a"), 9 * np.eye(4) - 81 * dense.T @ inverse @ dense)
    np.testing.assert_allclose(found.leverage(), 1 - variance * inverse.diagonal())


def test_the_sampler_matches_weighted_draws_from_its_prior():
    random = np.random.default_rng(0)
    centres = np.argwhere(np.ones((4, 4, 4))).astype(float)
    lump, rows = (
        lumps.Lump(centres, np.ones(64), 1),
        np.exp(random.normal(size=(6, 3)) @ centres.T / 3),
    )
    rows *= 4 / rows.mean(axis=1, keepdims=True)
    data = rows[:, 21] + random.normal(size=6)
    signals = lump.drawn(random, 40_000) @ rows.T
    means, errors = signals @ data / np.sum(signals**2, axis=1), np.sum(signals**2, axis=1) ** -0.5
    weights = np.exp((means / errors) ** 2 / 2)
    mean = np.average(means, weights=weights)
    spread = np.average((means - mean) ** 2 + errors**2, weights=weights) ** 0.5
    drawn = lumps.sample([lump], rows.T @ rows, rows.T @ data, random, swarm=512, generations=8)
    assert drawn.amounts.mean() == pytest.approx(mean, abs=4 * spread / 512**0.5)
    assert drawn.amounts.std() == pytest.approx(spread, rel=4 / 1024**0.5)


def test_slabs_match_a_sparse_solver():
    shape, line = (
        (4, 6, 5),
        lambda n: sparse.diags_array([-1, 2.1, -1], offsets=[-1, 0, 1], shape=(n, n)),
    )
    matrix = sparse.csr_array(sparse.kron(line(4), sparse.kron(line(6), line(5))))
    loads = np.random.default_rng(0).random((3, 120))
    np.testing.assert_allclose(
        Slabs(matrix, shape).solve(loads), spsolve(matrix.tocsc(), loads.T).T
    )


@pytest.fixture(scope="module")
def response():
    body = mcfmt.Volume.from_shapes([(rod.SHAPE, rod.STATED)], voxel=0.5)
    return Response(body, body, rod.SOURCES, rod.DETECTORS, rod.model()[0].grid)


@pytest.mark.slow
def test_the_slopes_match_differences(response):
    pairs, none = tuple(np.indices((16, 20)).reshape(2, -1)), response.none
    image = 1.0 * rod.LESION.contains(*rod.model()[0].grid.centres())
    optics = np.array([[[0.1, -0.2]], [[-0.1, 0.3]]])
    moves = {"source_shifts": 0, "detector_shifts": 1}
    for name, step in (
        ("optics", optics),
        *((k, np.add(getattr(none, k), (0.3, -0.2))) for k in moves),
    ):
        ends = [response.at(replace(none, **{name: way * step})) for way in (1, -1)]
        for light in (lambda x: x.excitation(pairs), lambda x: x.fluorescence(image, pairs)):
            change = np.log(light(ends[0]).light / light(ends[1]).light) / 2
            own = step.ravel() if name == "optics" else step[0]
            expected = own @ getattr(light(response.stated), name).reshape(len(own), -1)
            # A shift within one linear element has a slope of its own.
            allowed = 0.1 if name == "optics" else 0.25
            assert np.linalg.norm(change - expected) < allowed * np.linalg.norm(change), name


def test_diffusions_ratio_carries_the_born_ratio_to_other_optics(response):
    optics = np.broadcast_to(np.log([0.04 / 0.03, 1 / 0.8]), (2, 1, 2))
    carried = response.at(replace(response.none, optics=optics)).applied_to(Factors(*rod.model()))
    body = mcfmt.Volume.from_shapes([(rod.SHAPE, rod.TRUE)], voxel=0.5)
    true = mcfmt.Jacobian(*rod.greens(body, rod.SOURCES, rod.DETECTORS, 10_000, 3))
    image = 1.0 * rod.LESION.contains(*true.grid.centres()).ravel()
    models = mcfmt.Jacobian(*rod.model()), mcfmt.Jacobian(*carried), true
    before, after, wanted = (each @ image / each._excitation() for each in models)
    assert np.median(before / wanted) != pytest.approx(1, abs=0.1)
    assert np.median(after / wanted) == pytest.approx(1, abs=0.04)


def test_smoothing_lowers_the_noise_and_keeps_real_detail(response):
    guide, random = response.stated.fluences()[0], np.random.default_rng(0)
    tissue, true = rod.model()[0].tissue, guide.copy()
    true[:, 6, 6] *= random.uniform(0.3, 2, (16, 1))  # a tube that the guide does not know
    noise = 0.05 * true * random.normal(size=(2, *true.shape))
    noisy = replace(rod.model()[0], values=true + noise[0], stderr=0.05 * true, _noise=noise[1])
    errors = denoised(noisy, guide).values[:, tissue > 0] / true[:, tissue > 0] - 1
    tube = np.zeros(tissue.shape, bool)
    tube[6, 6] = True
    assert errors.std() < 0.035
    assert errors[:, tube[tissue > 0]].std() < 0.075


def test_a_faint_balls_shadow_is_that_of_its_self_energy():
    body = mcfmt.Volume.box((8, 8, 8), voxel=0.5, medium=mcfmt.Medium(mua=0, mus=1, g=0, n=1))
    ball = 1e-4 * mcfmt.Sphere((4, 4, 4), 3).contains(*body.grid.centres())
    found = shadow_of_both(
        np.array([ball, 0 * ball]), body.labels * 0.5**3, body.grid, (body, body)
    )
    assert found == pytest.approx(1e-4 * 3 * 2 / 5 * 3**2, rel=0.02)  # μa · 2R² / 5D


def test_counts_follow_poissons_law_at_the_stated_power():
    counts = rehearsal.counts_for(1, 1, 750, 1)
    assert counts == pytest.approx(1e-3 * 750e-9 / (6.62607e-34 * 2.99792e8), rel=1e-3)
    instrument = rehearsal.Instrument(counts=counts, read_noise=3)
    light = np.full((1, 10_000), 40 / counts)
    measured = instrument.measure(light, (100, 100), np.random.default_rng(0))[0]
    assert instrument.noise._variance(light[0, 0]) * counts**2 == pytest.approx(49)
    assert stats.chi2.sf(np.sum((measured * counts - 40) ** 2) / 49, 10_000) == pytest.approx(
        0.5, abs=0.499
    )
