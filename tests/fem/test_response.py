"""Diffusion's solver, slopes and ratios, each against something independent."""

from dataclasses import replace

import numpy as np
import pytest
import rod
from scipy import sparse
from scipy.sparse.linalg import spsolve

import mcfmt
from mcfmt.data.greens import Factors
from mcfmt.fem.loads import transport
from mcfmt.fem.response import Response
from mcfmt.fem.slabs import Slabs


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


def test_single_precision_holds_light_that_has_faded_by_twenty_decades():
    line = sparse.diags_array([-1, 2.2, -1], offsets=[-1, 0, 1], shape=(70, 70))
    side = sparse.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(6, 6), dtype=float)
    matrix, loads = sparse.csr_array(sparse.kronsum(side, line)), np.eye(1, 420)
    exact = spsolve(matrix.tocsc(), loads[0])
    assert exact.min() < 1e-19
    np.testing.assert_allclose(Slabs(matrix.astype("f4"), (70, 6, 1)).solve(loads)[0], exact, 1e-4)


def test_diffuse_light_fades_as_the_transport_equations_slowest_mode():
    """That mode is an eigenvalue of the equation's first 40 Legendre moments."""
    random, orders = np.random.default_rng(0), np.arange(40)
    mua, g = random.uniform(0.05, 0.3, 30), random.uniform(0, 0.95, 30)
    rates = (2 * orders + 1) * (mua[:, None] + (1 - g[:, None] ** orders) / (1 - g[:, None]))
    ties = np.diag(orders[1:], 1) / np.sqrt(rates[:, None] * rates[..., None])
    exact = 1 / np.linalg.eigvalsh(ties, "U").max(axis=1)
    assert np.sqrt(3 * mua * transport(mua, np.ones(30), g)) == pytest.approx(exact, rel=0.005)
    assert np.all(np.sqrt(3 * mua * (mua + 1)) > 1.01 * exact)


@pytest.fixture(scope="module")
def response():
    body = mcfmt.Volume.from_shapes([(rod.SHAPE, rod.STATED)], voxel=0.5)
    return Response(body, body, rod.SOURCES, rod.DETECTORS, rod.model()[0].grid)


@pytest.mark.slow
def test_the_slopes_match_differences(response):
    pairs, none = tuple(np.indices((16, 20)).reshape(2, -1)), response.none
    image = 1.0 * rod.LESION.contains(*rod.model()[0].grid.centres())
    optics = np.array([[[0.1, -0.2]], [[-0.1, 0.3]]])
    changes = [("optics", (optics, -optics), optics.ravel(), lambda slopes: slopes.optics)]
    for role in range(2):
        shifts = [each + (k == role) * np.array([0.3, -0.2]) for k, each in enumerate(none.shifts)]
        changes.append(
            (
                "shifts",
                (shifts, [-each for each in shifts]),
                shifts[role][0],
                lambda x, k=role: x.shifts[k],
            )
        )
    for name, ways, step, slopes_of in changes:
        ends = [response.stated.perturbed(**{name: way}) for way in ways]
        for light in (lambda x: x.excitation(pairs), lambda x: x.glow(image, pairs).slopes):
            change = np.log(light(ends[0]).light / light(ends[1]).light) / 2
            expected = step @ slopes_of(light(response.stated)).reshape(len(step), -1)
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
