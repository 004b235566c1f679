"""Linear models in which every coefficient has a Gaussian prior: y = Σ Uₖ cₖ + e.

To the terms that are asked about, all others are noise, of the covariance C = diag(v) + U P Uᵀ
(the approximation errors of Kaipio and Somersalo). The priors' widths are solved by MacKay's
evidence updates, and v from the residuals that each row has when it is left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, cho_solve, cholesky, lapack, solve_triangular

from mcfmt import memory
from mcfmt.inference.noise import NoiseEstimate
from mcfmt.scene.vectors import Floats


@dataclass(frozen=True, eq=False)
class Term:
    """Columns, dense or sparse, whose coefficients are independent with the deviation `sd`.

    With a `least`, the deviation is estimated: it starts at `sd` and stays from there to `most`.
    Without a `mean`, theirs is zero. With `scales` [region, coefficient], they also multiply each
    region's light by exp(scales @ coefficients), which the columns leave out.
    """

    columns: Any
    sd: float
    least: float | None = None
    mean: Floats | None = None
    scales: Floats | None = None
    most: float = np.inf

    def with_width(self, sd: float) -> "Term":
        """If its deviation is estimated."""
        if self.least is None:
            return self
        return replace(self, sd=float(np.clip(sd, self.least, self.most)))


class Covariance:
    """C, factorised in the space of the coefficients."""

    def __init__(self, terms: Mapping[str, Term], variance: Floats) -> None:
        self.terms, self.variance, self._sigma = terms, variance, np.sqrt(variance)[:, None]
        # Sparse columns come first, so that the dense ones meet only a corner of the root.
        order = sorted(terms, key=lambda name: not sparse.issparse(terms[name].columns))
        ends = np.cumsum([0, *(terms[name].columns.shape[1] for name in order)])
        self._places = dict(zip(order, map(slice, ends, ends[1:]), strict=True))
        memory.require(
            24 * len(variance) * int(ends[-1]), f"a fit to {len(variance):,} pairs", "bin them"
        )
        thin = [t.columns * t.sd for t in terms.values() if sparse.issparse(t.columns)]
        self._sparse = sparse.diags_array(1 / self._sigma[:, 0]) @ sparse.hstack(
            [sparse.csr_array((len(variance), 0)), *thin], "csr"
        )
        self._first = first = self._sparse.shape[1]
        self._dense = np.empty((len(variance), ends[-1] - first))
        for name in order[len(thin) :]:
            term, place = terms[name], self._places[name]
            own = self._dense[:, place.start - first : place.stop - first]
            np.multiply(term.columns, term.sd / self._sigma, out=own)
        normal = np.zeros((ends[-1], ends[-1]), order="F")
        normal[:first, :first] = (self._sparse.T @ self._sparse).toarray()
        normal[first:, :first] = (self._sparse.T @ self._dense).T
        normal[first:, first:] = self._dense.T @ self._dense
        # Rounding in the largest entries must not outweigh the prior's one.
        normal[np.diag_indices_from(normal)] += 1 + 1e-13 * normal.diagonal()
        self._root = cholesky(normal, lower=True, overwrite_a=True, check_finite=False)

    def without(self, *names: str) -> "Covariance":
        terms = dict(self.terms)
        for name in names:
            del terms[name]
        return Covariance(terms, self.variance)

    def _fitted(self, whitened: Floats) -> Floats:
        right = np.concatenate([self._sparse.T @ whitened, self._dense.T @ whitened])
        return cho_solve((self._root, True), right, check_finite=False)

    def _predicted(self, scaled: Floats) -> Floats:
        return self._sparse @ scaled[: self._first] + self._dense @ scaled[self._first :]

    def solve(self, columns: Floats) -> Floats:
        """C⁻¹ columns."""
        whitened = columns.reshape(len(columns), -1) / self._sigma
        rest = whitened - self._predicted(self._fitted(whitened))
        return (rest / self._sigma).reshape(columns.shape)

    def gram(self, columns: Floats) -> Floats:
        """columnsᵀ C⁻¹ columns, for half the work of `solve`."""
        whitened = columns / self._sigma
        right = np.concatenate([self._sparse.T @ whitened, self._dense.T @ whitened])
        fitted = solve_triangular(self._root, right, lower=True, check_finite=False)
        return whitened.T @ whitened - fitted.T @ fitted

    def centred(self, data: Floats) -> Floats:
        return data - sum(t.columns @ t.mean for t in self.terms.values() if t.mean is not None)

    def coefficients(self, data: Floats) -> dict[str, Floats]:
        scaled = self._fitted(self.centred(data) / self._sigma[:, 0])
        return {
            name: scaled[self._places[name]] * term.sd + (0 if term.mean is None else term.mean)
            for name, term in self.terms.items()
        }

    @cached_property
    def _inverse_root(self) -> Floats:
        return lapack.dtrtri(self._root, lower=True)[0] if self._root.size else self._root

    def posterior(self, *names: str) -> Floats:
        """The covariance of these terms' coefficients, given the data."""
        root = np.hstack([self._inverse_root[:, self._places[k]] * self.terms[k].sd for k in names])
        return root.T @ root

    def determined(self, name: str) -> float:
        """How many of a term's coefficients the data fix, rather than the prior."""
        root = self._inverse_root[:, self._places[name]]
        return root.shape[1] - float(np.einsum("ij,ij->", root, root))

    def leverage(self) -> Floats:
        first, root = self._first, self._inverse_root
        whitened = self._sparse @ root[:, :first].T
        whitened[:, first:] += blas.dtrmm(1.0, root[first:, first:], self._dense.T, lower=True).T
        return np.minimum(np.einsum("ij,ij->i", whitened, whitened), 1 - 1e-9)

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        """Errors [row, count] of this covariance."""
        shared = self._predicted(random.standard_normal((len(self._root), count)))
        return self._sigma * (shared + random.standard_normal(shared.shape))

    def draw_coefficients(self, random: np.random.Generator, count: int) -> dict[str, Floats]:
        """The errors [coefficient, count] that remain of each term once it is fitted."""
        drawn = self._inverse_root.T @ random.standard_normal((len(self._root), count))
        return {k: self.terms[k].sd * drawn[place] for k, place in self._places.items()}


@dataclass(frozen=True, eq=False)
class Fit:
    covariance: Covariance
    coefficients: dict[str, Floats]
    noise: NoiseEstimate

    @property
    def terms(self) -> Mapping[str, Term]:
        return self.covariance.terms

    def part(self, *names: str) -> Floats:
        """What these terms predict."""
        parts = (self.terms[k].columns @ self.coefficients[k] for k in names)
        return sum(parts, np.zeros(len(self.covariance.variance)))

    def deviations(self, name: str) -> Floats:
        """A term's coefficients, less their prior mean."""
        mean = self.terms[name].mean
        return self.coefficients[name] - (0 if mean is None else mean)

    def errors(self, name: str) -> Floats:
        return np.sqrt(self.covariance.posterior(name).diagonal())


def fit(
    data: Floats,
    terms: Mapping[str, Term],
    noise: NoiseEstimate,
    rounds: int,
    earlier: Mapping[str, Term] | None = None,
) -> Fit:
    """Fit the coefficients, after so many `rounds` of estimating the noise and the widths.

    A width that is estimated starts from that of the `earlier` term of the same name.
    """
    terms = dict(terms)
    for name, term in (earlier or {}).items():
        if name in terms:
            terms[name] = terms[name].with_width(term.sd)
    for _ in range(rounds):
        solved = _solved(data, terms, noise)
        noise = noise.refitted(data, solved.part(*terms), solved.covariance.leverage())
        terms = {name: _with_estimated_width(name, solved) for name in terms}
        del solved  # or two factorisations would be in memory
    return _solved(data, terms, noise)


def _solved(data: Floats, terms: Mapping[str, Term], noise: NoiseEstimate) -> Fit:
    covariance = Covariance(terms, noise.inflated)
    return Fit(covariance, covariance.coefficients(data), noise)


def _with_estimated_width(name: str, solved: Fit) -> Term:
    """MacKay's update. One pseudo-observation keeps the width of a term that the data lack."""
    if (term := solved.terms[name]).least is None:
        return term
    squares = np.sum(solved.deviations(name) ** 2) + term.sd**2
    width = np.sqrt(squares / (max(solved.covariance.determined(name), 0) + 1))
    return term.with_width(width)


def normal_draws(covariance: Floats, count: int, random: np.random.Generator) -> Floats:
    """[draw, variable], about zero. The covariance may be singular, and span many decades."""
    sizes = np.sqrt(np.abs(covariance.diagonal())) + 1e-150
    values, vectors = np.linalg.eigh(covariance / np.outer(sizes, sizes))
    # Rounding can flip an eigenvector. The symmetric root gives a seed the same draws regardless.
    root = (vectors * values.clip(0) ** 0.5) @ vectors.T
    return random.standard_normal((count, len(sizes))) @ root * sizes
