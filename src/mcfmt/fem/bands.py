"""How light that is made within a body changes with its optics, in each band of a scan.

It serves as `response` does, with a band in the place of a source. Of a `Perturbation`'s `optics`,
the first are each tissue's changes of log μa and log μs′ at all wavelengths: its blood and its
scattering. What the second differ from those tilts its spectra: by a change of the blood's
saturation, and by one of log μs′ over 100 nm.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mcfmt.data.emission import Emission, log_blood
from mcfmt.data.greens import Factors, Greens
from mcfmt.fem.node_slopes import NodeSlopes
from mcfmt.fem.response import Fields, Glow, Perturbation, Response, Slopes, _inverse
from mcfmt.fem.slabs import Slabs
from mcfmt.fem.solve import _load
from mcfmt.fem.tissues import Pairs, Tissues
from mcfmt.scene.grid import Grid
from mcfmt.scene.optodes import Detector
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume

_STEP, _LARGEST_RATIO = 1e-3, 1e3


class BandResponse(Response):
    """`volume` is the body at the wavelength that was traced. The tilts leave the optics as they
    are there, or at the wavelength at which another scan has fitted them."""

    def __init__(
        self,
        volume: Volume,
        detectors: Sequence[Detector],
        region: Grid,
        emission: Emission,
        cell: float,
    ) -> None:
        super().__init__(volume, volume, (), detectors, region, cell)
        self.none = replace(self.none, shifts=self.none.shifts[1:])
        self.emission = emission
        self._pivot = (emission.optics and emission.optics.wavelength) or emission.traced
        self._stated = np.array(
            [[(media[k].mua, media[k].musp) for k in self.labels] for media in emission.media]
        )
        # A beam's load, one transport length inside, would ignore what is absorbed above it.
        loads = [_load(volume, self._equation.mesh, detector) for detector in detectors]
        self._readers = sparse.vstack(loads, "csr")

    def at(self, perturbation: Perturbation) -> "BandFields":
        return BandFields(self, perturbation)

    def _logs(self, optics: Floats) -> Floats:
        """[line, tissue, 2]: the logs that `Tissues` takes, for a perturbation's `optics`."""
        wavelengths, (saturation, slope) = self.emission.wavelengths[:, None], np.diff(optics.T)
        blood = [log_blood(x, saturation.T) - log_blood(x) for x in (wavelengths, self._pivot)]
        tilts = blood[0] - blood[1], slope.T * (wavelengths - self._pivot) / 100
        changed = self._stated * np.exp(optics[0] + np.stack(tilts, axis=-1))
        return np.log(np.maximum(changed, 1e-6) / np.maximum(self._emission.stated, 1e-6))

    def _fluences(self, adjoint: Floats) -> Floats:
        """[detector, x, y, z]."""
        equation = self._equation
        sums = (adjoint @ equation.integrals["detector"].T).reshape(-1, *equation.grid.shape)
        return (sums / np.maximum(equation.tissue, 1e-30)).astype("f4")

    @cached_property
    def traced(self) -> Floats:
        """The detectors' functions in the stated body, at the wavelength that was traced."""
        solver = self._emission.solver(self.none.optics[0], None, 0, 0)
        return self._fluences(solver.solve(self._readers.toarray()))

    @cached_property
    def _shifted_readers(self) -> list[sparse.csr_array]:
        """Those of a beam, and their slopes along each transverse axis."""
        beams, logs, step = self._detectors, self.none.optics[0], self.nodes.grid.voxel / 2
        moves = step * np.eye(2)[:, None] + self.none.shifts[0]
        slopes = [(beams.loads(logs, way) - beams.loads(logs, -way)) / (2 * step) for way in moves]
        return [beams.loads(logs, self.none.shifts[0]), *slopes]


class BandFields(Fields):
    """`pairs` are each row's band and detector."""

    _of: BandResponse

    def perturbed(self, **changes: Any) -> "BandFields":
        return BandFields(self._of, replace(self.perturbation, **changes))

    @cached_property
    def _body(self) -> Tissues:
        body, field = self._of._emission, self.perturbation.field
        return body.in_field(field, self._of.nodes) if field else body

    @cached_property
    def _logs(self) -> Floats:
        return self._of._logs(self.perturbation.optics)

    def _factorised(self) -> Iterator[Slabs]:
        return (self._body.solver(logs, None, 0, 0) for logs in self._logs)

    @cached_property
    def _solvers(self) -> list[Slabs]:
        """They are large, so only a body in which slopes are taken keeps them."""
        return list(self._factorised())

    @cached_property
    def _adjoints(self) -> list[Floats]:
        solvers = vars(self).get("_solvers") or self._factorised()
        return [solver.solve(self._of._readers.toarray()).astype("f4") for solver in solvers]

    @cached_property
    def _by_nodes(self) -> list[NodeSlopes]:
        return [self._body.by_nodes(logs, self._of.nodes) for logs in self._logs]

    def _by_band(self, by_line: Sequence[Floats] | Floats, pairs: Pairs) -> Floats:
        """From [line, detector, …] to [row, …]."""
        values = np.asarray(by_line)
        return np.tensordot(self._of.emission.shares.astype(values.dtype), values, 1)[pairs]

    def _loads(self, image: Floats) -> Floats:
        return image.ravel() @ self._of._equation.integrals["detector"]

    def glow(self, image: Floats, pairs: Pairs) -> "BandGlow":
        return BandGlow(self, image, pairs)

    def fluorescence(self, image: Floats, pairs: Pairs) -> Floats:
        loads = self._loads(image).astype("f4")
        return self._by_band([adjoint @ loads for adjoint in self._adjoints], pairs)

    def applied_to(self, factors: Factors) -> Factors:
        """From the functions that were traced: one for each band and detector, with the band's
        share. The first factor is one everywhere."""
        of, greens = self._of, factors.emission
        bands, traced = of.emission.bands, np.where(of.traced > 0, of.traced, np.inf)
        ratios = np.zeros((len(bands), *traced.shape), "f4")
        for line, adjoint in zip(of.emission.lines, self._adjoints, strict=True):
            ratio = np.clip(of._fluences(adjoint) / traced, 0, _LARGEST_RATIO)
            ratios[bands.index(line.band)] += line.share * ratio
        arrays = {name: getattr(greens, name) for name in ("values", "stderr", "_noise")}
        changed: Any = {k: np.concatenate(v * ratios) for k, v in arrays.items() if v is not None}
        ones, each = np.ones((len(bands), *greens.grid.shape), "f4"), len(greens.names)
        banded = tuple(band for band in bands for _ in range(each))
        return Factors(
            Greens(names=tuple(bands), values=ones, grid=greens.grid, tissue=greens.tissue),
            replace(greens, names=greens.names * len(bands), _bands=banded, **changed),
        )


class BandGlow(Glow):
    _in: BandFields

    def __init__(self, fields: BandFields, image: Floats, pairs: Pairs) -> None:
        self._in, self._pairs, loads = fields, pairs, fields._loads(image)[None]
        self._lights = [solver.solve(loads) for solver in fields._solvers]
        self.light = self._read(fields._of._readers)

    def _read(self, readers: sparse.csr_array) -> Floats:
        return self._in._by_band([readers @ light[0] for light in self._lights], self._pairs)

    @cached_property
    def slopes(self) -> Slopes:
        fields, of, optics = self._in, self._in._of, self._in.perturbation.optics
        lines = zip(fields._logs, self._lights, fields._adjoints, strict=True)
        each = (0 * (detectors := np.arange(of._readers.shape[0])), detectors)
        by_logs = [fields._body.slopes(*line, each) for line in lines]
        steps = _STEP * np.eye(4).reshape(4, 2, 1, 2)
        chain = np.array([of._logs(optics + step) - fields._logs for step in steps]) / _STEP
        by_optics = fields._by_band(np.einsum("klta,ltad->ldkt", chain, by_logs), self._pairs)
        by_optics = by_optics.reshape(len(self.light), 2, 2, -1).transpose(1, 3, 2, 0)
        beam, *by_shifts = map(self._read, of._shifted_readers)
        shifts = np.array([by_shifts]) * _inverse(beam)
        return Slopes(self.light, by_optics * _inverse(self.light), shifts)

    @cached_property
    def _by_nodes(self) -> Floats:
        """[row, 2, node]."""
        fields = self._in
        each = zip(fields._by_nodes, self._lights, fields._adjoints, strict=True)
        lines = [own.between(*map(own.at_nodes, np.broadcast_arrays(*both))) for own, *both in each]
        slopes = fields._by_band(np.transpose(lines, (0, 3, 1, 2)), self._pairs)
        return slopes * _inverse(self.light)[:, None, None].astype("f4")

    def by_field(self) -> Floats:
        if not (field := self._in.perturbation.field):
            return np.zeros((len(self.light), 0))
        return field.modes.sums(self._by_nodes.transpose(1, 2, 0)).T.astype(float)

    def summed_by_nodes(self, weights: Floats) -> Floats:
        return np.tensordot(weights.astype("f4"), self._by_nodes, 1)
