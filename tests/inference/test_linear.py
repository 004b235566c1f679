import numpy as np
import pytest
from scipy import sparse

from mcfmt.inference.linear import Covariance, Fit, Term, normal_draws


def test_the_covariance_matches_its_dense_matrix():
    random = np.random.default_rng(0)
    dense, thin = random.normal(size=(30, 4)), sparse.random_array((30, 9), density=0.2, rng=random)
    variance, data = random.uniform(0.5, 2, 30), random.normal(size=30)
    found = Covariance({"a": Term(dense, 3.0), "b": Term(thin, 0.5)}, variance)
    matrix = np.diag(variance) + 9 * dense @ dense.T + 0.25 * (thin @ thin.T).toarray()
    inverse = np.linalg.inv(matrix)
    np.testing.assert_allclose(found.solve(data), inverse @ data)
    np.testing.assert_allclose(found.gram(dense), dense.T @ inverse @ dense)
    np.testing.assert_allclose(found.coefficients(data)["a"], 9 * dense.T @ inverse @ data)
    np.testing.assert_allclose(found.posterior("a"), 9 * np.eye(4) - 81 * dense.T @ inverse @ dense)
    np.testing.assert_allclose(found.leverage(), 1 - variance * inverse.diagonal())


def test_an_unknown_term_is_an_error():
    covariance = Covariance({"lump 1": Term(np.ones((3, 1)), 1.0)}, np.ones(3))
    fit = Fit(covariance, covariance.coefficients(np.ones(3)), None)
    assert fit.part("lump 1") == pytest.approx(0.75)
    for call in fit.part, fit.errors, covariance.without:
        with pytest.raises(KeyError, match="lump"):
            call("lump")


def test_an_estimated_width_stays_within_its_bounds():
    term = Term(np.ones((3, 1)), 1.0, least=0.5, most=4.0)
    assert [term.with_width(sd).sd for sd in (0.1, 2, 9)] == [0.5, 2, 4]
    assert Term(term.columns, 1.0).with_width(9).sd == 1


def test_draws_have_their_covariance_and_rounding_does_not_change_them():
    root, count = np.array([[1, 0], [0.6, 0.8], [0.6, 0.8]]), 40_000
    sizes = np.array([1e-9, 1, 1e4])
    draws = normal_draws(root @ root.T * np.outer(sizes, sizes), count, np.random.default_rng(0))
    assert np.cov((draws / sizes).T) == pytest.approx(root @ root.T, abs=4 * np.sqrt(2 / count))
    # These two have eigenvectors that are a quarter turn apart.
    first, second = (
        normal_draws(np.array([[1, tiny], [tiny, 1]]), 5, np.random.default_rng(0))
        for tiny in (1e-12, -1e-12)
    )
    assert first == pytest.approx(second)
