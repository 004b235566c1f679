"""The image's standard deviation, and the rough operator that it is found with."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import nnls
from smooth_problem import BODY, DENSE, EMISSION, EXCITATION, JACOBIAN, noisy

from mcfmt import Jacobian
from mcfmt.inverse.deviation import deviation
from mcfmt.inverse.lcurve import l_curve
from mcfmt.inverse.reconstruct import solve
from mcfmt.inverse.system import System
from mcfmt.inverse.tikhonov import Problem
from mcfmt.operators.single import SingleJacobian


@pytest.mark.parametrize("seed", range(3))
def test_single_precision_holds_six_digits_of_every_row_however_dim(seed):
    random = np.random.default_rng(seed)
    sources, detectors = (
        replace(own, values=own.values**8 * 10 ** random.uniform(-30, 0, (len(own.names), 1, 1, 1)))
        for own in (EXCITATION, EMISSION)
    )
    jacobian = Jacobian(sources, detectors, JACOBIAN.pairs[seed :: 1 + 20 * seed])
    dense = (jacobian @ np.eye(jacobian.shape[1]))[:, BODY]
    rows, columns = 1 / dense.sum(axis=1), random.uniform(1, 10, len(BODY))
    single, dense = SingleJacobian(jacobian, rows, columns), rows[:, None] * dense * columns
    image, data = random.random(len(BODY)), random.random(len(rows))
    assert single.matvec(image) == pytest.approx(dense @ image, rel=2e-6)
    assert single.rmatvec(data) == pytest.approx(data @ dense, rel=2e-6, abs=0)


@pytest.mark.parametrize("lam", [1e-2, 1e-5])
def test_the_deviation_is_that_of_images_solved_exactly_from_each_draw(lam):
    data = noisy(0.02)
    sigma = np.full(len(data.values), 0.02 * data.values.mean())
    problem = Problem(System(JACOBIAN, data._with(sigma=sigma)), "identity")
    errors = sigma * np.random.default_rng(2).standard_normal((8, len(sigma)))
    damping = np.sqrt(lam) * np.linalg.norm(DENSE, 2) * np.eye(len(BODY))

    def exact(values):
        return nnls(np.vstack([DENSE[:, BODY], damping]), np.pad(values, (0, len(BODY))))[0]

    changes = [exact(data.values + error) - exact(data.values) for error in errors]
    expected = np.sqrt(np.mean(np.square(changes), axis=0))
    result = solve(problem, (lam, "given"), nonnegative=True)
    found = deviation(problem, result, l_curve(problem), errors, True, 0).ravel()[BODY]
    # Sixteen draws tell it to a fifth.
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)
