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

    def __init__(self, problem: Problem, body: Body, background: Background | None) -> None:
        self.problem, self.body, self.background = problem, body, background
        self.factors = body.light.applied_to(problem.smooth_factors)
        self.jacobian = Jacobian(*self.factors, problem.data.pairs)
        self.model = in_data_units(self.jacobian, problem.data, problem.born)
        self.gains = np.ones(self.model.shape[0])
        if body.gains and not problem.born:
            logs = (each[0][own] for each, own in zip(body.gains, problem.pairs, strict=True))
            self.gains = np.exp(sum(logs))
            self.model = Scaled(self.jacobian, self.gains)
        self._columns: dict[Cells, Floats] = {}

    def columns(self, cells: Cells) -> Floats:
        if cells not in self._columns:
            self._columns[cells] = cells.columns(self.model)
        return self._columns[cells]

    @cached_property
    def _doubt(self) -> Floats:
        """What the excitation's fit left over. It is in the Born ratio as far as it is noise."""
        residual = self.body.residual
        return np.zeros(len(self.gains)) if residual is None else np.clip(residual, -1, 1)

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
            terms["doubt"] = Term((signal * self._doubt)[:, None], 1.0)
        return terms | self._of_the_body(image, signal)

    def _of_the_body(self, image: Floats, signal: Floats) -> dict[str, Term]:
        problem, body = self.problem, self.body
        terms: dict[str, Term] = {}
        if not (problem.uncertain.optics or problem.uncertain.optodes):
            return terms
        _, optics, *shifts = body.light.fluorescence(image, problem.pairs)
        if problem.born:
            _, own, *others = body.light.excitation(problem.pairs)
            optics, shifts = optics - own, list(np.subtract(shifts, others))
        if sd := problem.uncertain.optics:
            lit, seen = (optics * signal).reshape(2, -1, len(signal))
            # Without excitation the fluorescence itself has moved the optics from their prior.
            mean = None if body.found else -body.light.departure.optics[0].ravel() / sd
            terms["optics"] = Term((lit + seen).T @ np.linalg.cholesky(body.optics), 1.0, mean=mean)
            terms["bands"] = Term(seen.T, BETWEEN_BANDS * sd)
        for number, role in enumerate(ROLES) if problem.uncertain.optodes else ():
            errors = body.shifts[number][problem.pairs[number]].T
            columns = problem.by_optode(number, shifts[number] * errors * signal)
            terms[f"{role} shifts"] = Term(columns, 1.0)
        return terms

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
