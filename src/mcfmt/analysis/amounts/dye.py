"""Fit the fluorescence in one body: first the widths of all that is uncertain, then the lumps."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mcfmt.analysis.amounts.background import FIELDS, LEVELS, Background
from mcfmt.analysis.amounts.body import ROLES, Body
from mcfmt.analysis.amounts.cells import Cells
from mcfmt.analysis.amounts.problem import Problem
from mcfmt.data.greens import Greens
from mcfmt.data.uncertain import BETWEEN_BANDS
from mcfmt.inverse.lumps import Posterior, sample
from mcfmt.inverse.mixed import Covariance, Fit, Term, fit
from mcfmt.inverse.scatter import Scatter
from mcfmt.inverse.screening import NoiseLaw, first_scatter, in_data_units
from mcfmt.operators.composed import Scaled
from mcfmt.operators.jacobian import Jacobian
from mcfmt.scene.vectors import Floats

OF_DYE = ("lump", "texture", *LEVELS, *FIELDS)  # how the names of such terms start
_TEXTURES, _NOISY_LUMPS = 40, 4
_PROBES, _STRAY = 48, 5.5  # the latter in standard deviations


class Dye:
    """The equations in the data's own units, for the body as it is now thought to be."""

    def __init__(
        self, problem: Problem, body: Body, background: Background | None, shared: float
    ) -> None:
        self.problem, self.body, self.background = problem, body, background
        self.factors = body.light.applied_to(problem.smooth_factors)
        self.jacobian = Jacobian(*self.factors, problem.data.pairs)
        self._plain = in_data_units(self.jacobian, problem.data, problem.born)
        self._plain_columns: dict[Cells, Floats] = {}
        self._doubt, self._fitted_gains = np.zeros((2, len(problem.data.pairs)))
        if body.gains and body.residual is not None:
            self._doubt = np.clip(body.residual, -1, 1)
            for (logs, _), own in zip(body.gains, problem.pairs, strict=True):
                self._fitted_gains += logs[own]
        self._share(shared)
        self._common = np.zeros(0)

    def _share(self, shared: float) -> None:
        """Of what the excitation's fit left over, the fluorescence has this share too.

        It has all of a flaw in the body, which the Born ratio cancels, and none of the noise of the
        modelled excitation, which that ratio adds.
        """
        self.shared = float(np.clip(shared, 0, 1))
        known = -self._doubt if self.problem.born else self._fitted_gains
        self.gains = np.exp(known + self.shared * self._doubt)
        self.model = Scaled(self.jacobian, self._plain.factors * self.gains)

    def columns(self, cells: Cells) -> Floats:
        if cells not in self._plain_columns:
            self._plain_columns[cells] = cells.columns(self._plain)
        return self._plain_columns[cells] * self.gains[:, None]

    def scatter(self, earlier: Fit | None) -> Scatter:
        problem = self.problem
        law = NoiseLaw(problem.data, problem.noise, problem.born, self._doubt)
        scatter = replace(earlier.scatter, law=law) if earlier else first_scatter(self.model, law)
        excluded = self.model.factors == 0
        if problem.born and self.body.wild is not None:
            excluded |= self.body.wild
        return replace(scatter, excluded=excluded)

    def fit(
        self,
        regions: Sequence[Cells],
        shapes: Sequence[Floats],
        image: Floats | None,
        earlier: Fit | None,
        rounds: int,
        *,
        shaped: bool = False,
    ) -> Fit:
        """Each region's dye is its shape, of any amount, and a texture that only moves it about.

        `image` is the dye as last found, which the slopes of the uncertain optics need. Once the
        lumps are `shaped`, a texture has to earn its width.
        """
        if earlier and "doubt" in earlier.terms:
            self._share(self.shared + earlier.coefficients["doubt"][0])
        scatter = self.scatter(earlier)
        terms = self._nuisances(scatter, image, earlier)
        for number, (cells, shape) in enumerate(zip(regions, shapes, strict=True)):
            columns, weights = self.columns(cells), 1 / scatter.sizes
            signal = columns @ shape
            # The amount whose light would match the data's.
            size = np.sqrt(len(signal)) / (np.linalg.norm(signal * weights) + 1e-150)
            terms[f"lump {number}"] = Term(signal[:, None], 30 * size)
            where = (shape + cells.volumes / cells.volumes.sum()) / 2
            texture = (columns - (columns @ where)[:, None]) * np.sqrt(where)
            weighted = texture * weights[:, None]
            leading = np.linalg.eigh(weighted.T @ weighted)[1][:, -_TEXTURES:]
            if shaped and earlier:
                size = abs(earlier.coefficients[f"lump {number}"][0]) / 10 + 1e-6 * size
            terms[f"texture {number}"] = Term(texture @ leading, 0.3 * size, least=0)
        if earlier:
            terms |= self._photon_noise(regions, shapes, earlier)
        learned = {k: t for k, t in earlier.terms.items() if "texture" not in k} if earlier else {}
        return fit(self.problem.data.values, terms, scatter, rounds, learned)

    def _photon_noise(
        self, regions: Sequence[Cells], shapes: Sequence[Floats], earlier: Fit
    ) -> dict[str, Term]:
        """Each Green's function errs by its own factor at each lump, in all of its pairs."""
        problem, columns = self.problem, []
        signals = [earlier.part(f"lump {k}", f"texture {k}") for k in range(len(regions))]
        strengths = [np.sum(signal**2 / earlier.scatter.variance) for signal in signals]
        for k in np.argsort(strengths)[-_NOISY_LUMPS:]:
            dye = regions[k].image(shapes[k], self.model.tissue) * self.model.tissue.ravel()
            for role, greens in enumerate(self.factors):
                if greens.stderr is not None and greens._noise is not None:
                    errors = _relative_errors(greens, dye)[problem.pairs[role]]
                    columns.append(problem.by_optode(role, (signals[k] * errors)[None]))
        return {"photons": Term(sparse.hstack(columns, "csr"), 1.0, least=1.0)} if columns else {}

    def _nuisances(
        self, scatter: Scatter, image: Floats | None, earlier: Fit | None
    ) -> dict[str, Term]:
        problem, sizes = self.problem, scatter.sizes
        terms: dict[str, Term] = {}
        if self.background:
            terms |= self.background.terms(self.model, sizes, earlier)
        if problem.uncertain.leakage:
            light = problem.data.excitation
            light = self.jacobian._excitation() * self.gains if light is None else light
            most = float(np.median(sizes[light > 0] / light[light > 0]))
            terms["leakage"] = Term(light[:, None], 3 * most)
        # These follow the predicted light, so the first fit, which has none, goes without.
        if image is None or earlier is None:
            return terms
        signal = earlier.part(*(name for name in earlier.terms if name.startswith(OF_DYE)))
        for number, role in enumerate(ROLES):
            columns = problem.by_optode(number, signal[None])
            terms[f"{role} gains"] = Term(columns, 0.05 if self.body.gains else 0.2, least=0.003)
        if self._doubt.any():
            terms["doubt"] = Term((signal * self._doubt)[:, None], 0.3)
        return terms | self._of_the_body(
            image, signal, signal**2 / (scatter.variance * scatter.discount)
        )

    def _of_the_body(self, image: Floats, signal: Floats, weights: Floats) -> dict[str, Term]:
        problem, body = self.problem, self.body
        terms: dict[str, Term] = {}
        if not (problem.uncertain.optics or problem.uncertain.optodes):
            return terms
        _, optics, *shifts = body.light.fluorescence(image, problem.pairs)
        if problem.born:
            _, own, *others = body.light.excitation(problem.pairs)
            optics, shifts = optics - own, list(np.subtract(shifts, others))
        if sd := problem.uncertain.optics:
            lit, seen = optics.reshape(2, -1, len(signal))
            slopes = np.hstack(
                [(lit + seen).T @ np.linalg.cholesky(body.optics), BETWEEN_BANDS * sd * seen.T]
            )
            # What scales all pairs alike is kept out of the fit. As a column it would be the last
            # fit's own light, and so explain the data more cheaply than the terms that made it.
            self._common = weights @ slopes / (weights.sum() or 1)
            mean = np.zeros(len(self._common))
            # Without excitation the fluorescence itself has moved the optics from their prior.
            mean[: len(lit)] = 0 if body.found else -body.light.departure.optics[0].ravel() / sd
            terms["optics"] = Term((slopes - self._common) * signal[:, None], 1.0, mean=mean)
        for number, role in enumerate(ROLES) if problem.uncertain.optodes else ():
            errors = body.shifts[number][problem.pairs[number]].T
            columns = problem.by_optode(number, shifts[number] * errors * signal)
            terms[f"{role} shifts"] = Term(columns, 1.0)
        return terms

    def error_of_scale(self, found: Fit) -> float:
        """What the uncertain optics do to all amounts alike, as a relative error."""
        if "optics" not in found.terms:
            return 0.0
        left = (
            self._common if self.body.found else found.covariance.posterior("optics") @ self._common
        )
        return float(np.sqrt(left @ self._common))

    def lumps(
        self,
        regions: Sequence[Cells],
        noise: Covariance,
        random: np.random.Generator,
        **effort: int,
    ) -> Posterior:
        columns = np.hstack([self.columns(cells) for cells in regions])
        solved, lumps = noise.solve(columns), [cells.lump for cells in regions]
        data = noise.centred(self.problem.data.values)
        return sample(lumps, columns.T @ solved, data @ solved, random, **effort)

    def stray(self, found: Fit, taken: Floats, random: np.random.Generator) -> Floats | None:
        """Where, outside the bins that are `taken`, more dye would explain the data far better."""
        noise, model = found.covariance, self.model
        probes = noise.solve(noise.draw(random, _PROBES))
        spread = np.sqrt(sum(model.rmatvec(probe) ** 2 for probe in probes.T) / _PROBES)
        residual = noise.solve(noise.centred(self.problem.data.values))
        match = model.rmatvec(residual) / (spread + 1e-300)
        match[taken > model.tissue.ravel() / 2] = 0
        if match.max() < _STRAY:
            return None
        index = np.unravel_index(match.argmax(), model.grid.shape)
        return model.grid.origin + (np.array(index) + 0.5) * model.grid.voxel


def _relative_errors(greens: Greens, dye: Floats) -> Floats:
    """Of each function's mean over the dye. The samples of noise tell how far its bins agree."""
    assert greens.stderr is not None
    assert greens._noise is not None
    own = np.flatnonzero(dye)
    mean, most, drawn = (
        each.reshape(len(each), -1)[:, own] @ dye[own]
        for each in (greens.values, greens.stderr, greens._noise)
    )
    seen = (mean > 0) & (most > 0)
    agreement = np.sqrt(np.mean((drawn[seen] / most[seen]) ** 2)) if seen.any() else 0
    return np.divide(agreement * most, mean, out=np.zeros(len(mean)), where=seen)


def as_noise(found: Fit, *skipped: str) -> Covariance:
    """All terms but those whose names start with one of these."""
    terms = {k: term for k, term in found.terms.items() if not k.startswith(skipped)}
    return Covariance(terms, found.covariance.variance)
