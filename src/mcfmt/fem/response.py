"""How the light changes when a body differs from its description, by diffusion theory.

Only ratios and slopes come from here. They multiply Green's functions that know the body better,
so diffusion's error counts only as far as it changes with the perturbation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mcfmt.data.greens import Factors
from mcfmt.fem.loads import transport_coefficient
from mcfmt.fem.node_slopes import NodeSlopes
from mcfmt.fem.nodes import Field, Nodes
from mcfmt.fem.optodes import Optodes
from mcfmt.fem.slabs import Slabs
from mcfmt.fem.solve import Diffusion
from mcfmt.fem.tissues import Pairs, Tissues
from mcfmt.scene.grid import Grid
from mcfmt.scene.optodes import Detector, Optode
from mcfmt.scene.region import bin_of_each_voxel
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume

_CELLS = 8000  # with a third as many, a buried organ's μs′ is fitted 17% too low
_LARGEST_RATIO = 100.0
_PAIRS_AT_ONCE = 64
_FADING = 0.1  # 1/ns; it shortens a delay by under 1%


@dataclass(frozen=True, eq=False)
class Perturbation:
    """`optics[wavelength, tissue]` holds the changes of log μa and log μs′, at excitation and at
    emission. Each role's `shifts` are in mm along its optodes' `transverse_axes`. `absorption` is
    the dye's μa in each bin, at both wavelengths. `skin` is the change in the log of the surface's
    loss. `fading` weights the light of each time t by exp(−fading · t), in 1/ns.
    The `field` holds at both wavelengths."""

    optics: Floats
    shifts: Sequence[Floats]
    absorption: Floats | None = None
    skin: float = 0.0
    fading: float = 0.0
    field: Field | None = None


class Slopes(NamedTuple):
    """Each pair's light, and the slopes of its logarithm, with the pair as the last axis."""

    light: Floats
    optics: Floats  # as in a Perturbation
    shifts: Floats  # [role, axis, pair]

    def less(self, other: "Slopes") -> "Slopes":
        """With the slopes of this light's ratio to the other."""
        return Slopes(self.light, self.optics - other.optics, self.shifts - other.shifts)


def _solved(solver: Slabs, loads: sparse.csr_array | Floats) -> Floats:
    return solver.solve(loads.toarray() if isinstance(loads, sparse.sparray) else loads)


def _transport_length(volume: Volume) -> float:
    return float(1 / volume._per_voxel(transport_coefficient)[volume.labels > 0].mean())


def cell_of(volume: Volume, cells: int) -> float:
    """The side in mm of about so many. Diffusion has no detail below a transport length."""
    cell = round((np.count_nonzero(volume.labels) / cells) ** (1 / 3)) * volume.grid.voxel
    return max(cell, min(_transport_length(volume), 1.0))


class Response:
    """The diffusion equation of a body at both wavelengths, for placed optodes.

    Tissues go by their place in `labels`.
    """

    def __init__(
        self,
        excitation: Volume,
        emission: Volume,
        sources: Sequence[Optode],
        detectors: Sequence[Detector],
        region: Grid,
        cell: float | None = None,
    ) -> None:
        counts = np.bincount(excitation.labels.ravel())[1:]
        self.labels: list[int] = (np.flatnonzero(counts) + 1).tolist()
        self.transport_length = _transport_length(excitation)
        self._equation, self._bins = (
            Diffusion(excitation, region, cell or cell_of(excitation, _CELLS)),
            bin_of_each_voxel(excitation.grid, region),
        )
        mesh = self._equation.mesh
        self.nodes = Nodes(mesh, excitation.labels, self.labels)
        self._excitation = Tissues(excitation, mesh, self.labels)
        self._emission = (
            self._excitation if emission is excitation else Tissues(emission, mesh, self.labels)
        )
        self._placed = sources, detectors
        self._detectors = Optodes(self._excitation, detectors)
        self.none = Perturbation(
            np.zeros((2, len(self.labels), 2)),
            [np.zeros((len(placed), 2)) for placed in self._placed],
        )

    @cached_property
    def _sources(self) -> Optodes:
        return Optodes(self._excitation, self._placed[0])

    @cached_property
    def node_means(self) -> sparse.csr_array:
        """[bin, node]: from values at the `nodes` to their mean over each bin's tissue."""
        sums = self._equation.integrals["detector"][:, self.nodes.numbers]
        return sparse.diags_array(_inverse(sums.sum(axis=1))) @ sums

    def on_voxels(self, image: Floats) -> Floats:
        return np.append(image, 0)[self._bins]

    def towards(self, excitation: Volume, emission: Volume) -> Floats:
        """The `optics` of the perturbation that gives the same tissues these volumes' media."""
        volumes, stated = (
            (excitation, emission),
            np.array([self._excitation.stated, self._emission.stated]),
        )
        other = [[(v.media[k].mua, v.media[k].musp) for k in self.labels] for v in volumes]
        return np.log(_ratio(np.array(other), stated))

    def at(self, perturbation: Perturbation) -> "Fields":
        return Fields(self, perturbation)

    @cached_property
    def excitation(self) -> Floats:
        """[source, detector] in the stated body, for Green's functions that lack it."""
        collected = self._equation.greens(*self._placed, None).collected
        assert collected is not None
        return collected.clip(0)

    @cached_property
    def stated(self) -> "Fields":
        return self.at(self.none)


class Fields:
    """Diffusion's light in one perturbed body. Each field is solved for when first needed."""

    def __init__(self, response: Response, perturbation: Perturbation) -> None:
        self._of, self.perturbation = response, perturbation
        self._excitation_of: tuple[Pairs, Slopes] | None = None
        self._by_field_of: tuple[Pairs, Floats] | None = None

    @property
    def shares(self) -> Floats:
        return self._of.nodes.shares

    def perturbed(self, **changes: Any) -> "Fields":
        return Fields(self._of, replace(self.perturbation, **changes))

    def plain(self) -> "Fields":
        """This body with even tissues, and with its optodes unshifted."""
        field = (own := self.perturbation.field) and own._replace(logs=0 * own.logs)
        return self.perturbed(field=field, shifts=self._of.none.shifts)

    @cached_property
    def _bodies(self) -> list[Tissues]:
        lit, seen = self._of._excitation, self._of._emission
        if not (field := self.perturbation.field):
            return [lit, seen]
        changed = lit.in_field(field, self._of.nodes)
        return [changed, seen.like(changed) or seen.in_field(field, self._of.nodes)]

    def _solver(self, wavelength: int) -> Slabs:
        dye = self.perturbation.absorption
        absorption = None if dye is None else self._of.on_voxels(dye[wavelength])
        at = self.perturbation
        return self._bodies[wavelength].solver(
            at.optics[wavelength], absorption, at.skin, at.fading
        )

    @cached_property
    def _excitation_solver(self) -> Slabs:
        return self._solver(0)

    @cached_property
    def _emission_solver(self) -> Slabs:
        return self._solver(1)

    @cached_property
    def _forward(self) -> Floats:
        loads = self._of._sources.loads(self.perturbation.optics[0], self.perturbation.shifts[0])
        return _solved(self._excitation_solver, loads)

    def _readers(self, wavelength: int) -> sparse.csr_array:
        perturbation = self.perturbation
        return self._of._detectors.loads(perturbation.optics[wavelength], perturbation.shifts[1])

    @cached_property
    def _adjoint(self) -> Floats:
        return _solved(self._emission_solver, self._readers(1))

    @cached_property
    def collected(self) -> Floats:
        return (self._readers(0) @ self._forward.T).T

    @cached_property
    def _excitation_adjoint(self) -> Floats:
        return _solved(self._excitation_solver, self._readers(0))

    def excitation(self, pairs: Pairs) -> Slopes:
        if self._excitation_of and self._excitation_of[0] is pairs:
            return self._excitation_of[1]
        adjoint, optics = self._excitation_adjoint, self.perturbation.optics
        bulk = np.zeros((*optics.shape, len(pairs[0])))
        bulk[0] = self._bodies[0].slopes(optics[0], self._forward, adjoint, pairs)
        slopes = self._slopes(self.collected[pairs], bulk, adjoint, self._forward, 0, pairs)
        self._excitation_of = pairs, slopes
        return slopes

    @cached_property
    def _by_nodes(self) -> list[NodeSlopes]:
        each = zip(self._bodies, self.perturbation.optics, strict=True)
        return [body.by_nodes(logs, self._of.nodes) for body, logs in each]

    def _by_field(self, pairs: Pairs, *bands: tuple[Floats, Floats]) -> Floats:
        """[pair, mode], from the forward and the adjoint fields at one wavelength or at both."""
        if not (field := self.perturbation.field):
            return np.zeros((len(pairs[0]), 0))
        each = zip(self._by_nodes, bands, strict=False)
        lights = [(own, own.at_nodes(f), own.at_nodes(a)) for own, (f, a) in each]
        found = []
        for start in range(0, len(pairs[0]), _PAIRS_AT_ONCE):
            sources, detectors = (own[start : start + _PAIRS_AT_ONCE] for own in pairs)
            slopes = np.zeros((2, len(self._of.nodes.numbers), len(sources)), "f4")
            for own, f, a in lights:
                own.between(f.take(sources, 1), a.take(detectors, 1), out=slopes)
            found.append(field.modes.sums(slopes))
        return np.hstack(found).T

    def excitation_by_field(self, pairs: Pairs) -> Floats:
        """[pair, mode]: the slopes of the log excitation by the field's weights."""
        if not (self._by_field_of and self._by_field_of[0] is pairs):
            slopes = self._by_field(pairs, (self._forward, self._excitation_adjoint))
            self._by_field_of = pairs, slopes * _inverse(self.collected[pairs])[:, None]
        return self._by_field_of[1]

    def excitation_by_skin(self, pairs: Pairs) -> Floats:
        """The slope of each pair's log excitation."""
        light = self.collected[pairs]
        leak = self._of._excitation.leak * np.exp(self.perturbation.skin)
        lost = ((self._forward @ leak) @ self._excitation_adjoint.T)[pairs]
        return -lost * _inverse(light)

    def glow(self, image: Floats, pairs: Pairs) -> "Glow":
        return Glow(self, image, pairs)

    def fluorescence(self, image: Floats, pairs: Pairs) -> Floats:
        dye = self._of._excitation.weighted(self._of.on_voxels(image))
        return ((self._forward @ dye) @ self._adjoint.T)[pairs]

    def fluorescence_over(self, other: "Fields", image: Floats, pairs: Pairs) -> Floats:
        return _ratio(self.fluorescence(image, pairs), other.fluorescence(image, pairs))

    @cached_property
    def _faded(self) -> "Fields":
        return self.perturbed(fading=_FADING)

    def delay(self, image: Floats | None, pairs: Pairs) -> Floats:
        """The mean time in ns: of this yield's light, or of the excitation."""
        if image is None:
            return np.log(_ratio(self.collected, self._faded.collected)[pairs]) / _FADING
        return np.log(self.fluorescence_over(self._faded, image, pairs)) / _FADING

    def delays(self, image: Floats | None, pairs: Pairs) -> Slopes:
        """The `delay`, and its slopes."""
        whole, faded = (
            fields.excitation(pairs) if image is None else fields.glow(image, pairs).slopes
            for fields in (self, self._faded)
        )
        slopes = ((a - b) / _FADING for a, b in zip(whole[1:], faded[1:], strict=True))
        return Slopes(np.log(_ratio(whole.light, faded.light)) / _FADING, *slopes)

    def _slopes(
        self, light: Floats, bulk: Floats, adjoint: Floats, forward: Floats, band: int, pairs: Pairs
    ) -> Slopes:
        of, at = self._of, self.perturbation
        entering, sources = of._sources.slopes(at.optics[0], at.shifts[0], adjoint, pairs)
        leaving, detectors = of._detectors.slopes(
            at.optics[band], at.shifts[1], forward, (pairs[1], pairs[0])
        )
        bulk[0] += entering
        bulk[band] += leaving
        inverse = _inverse(light)
        return Slopes(light, bulk * inverse, np.array([sources, detectors]) * inverse)

    def excitation_ratio(self) -> Floats:
        """[source, detector], over that in the stated body."""
        return _ratio(self.collected, self._of.stated.collected)

    @cached_property
    def fluences(self) -> list[Floats]:
        """For each role, [optode, x, y, z], up to a factor for each optode."""
        equation, fluences = self._of._equation, []
        for role, fields in ("source", self._forward), ("detector", self._adjoint):
            sums = (fields @ equation.integrals[role].T).reshape(-1, *equation.grid.shape)
            fluences.append((sums / np.maximum(equation.tissue, 1e-30)).astype("f4"))
        # They are large, and only a plain body solves for more.
        del self._excitation_solver, self._emission_solver
        return fluences

    def applied_to(self, factors: Factors) -> Factors:
        """The stated body's Green's functions, as they would be in this one."""
        carried = []
        for greens, now, before in zip(
            factors, self.fluences, self._of.stated.fluences, strict=True
        ):
            ratio = _ratio(now, before)
            arrays = {name: getattr(greens, name) for name in ("values", "stderr", "_noise")}
            changed = {k: (v * ratio).astype(v.dtype) for k, v in arrays.items() if v is not None}
            if greens.collected is not None:
                changed["collected"] = greens.collected * self.excitation_ratio()
            carried.append(replace(greens, **changed))
        return Factors(*carried)


class Glow:
    """The light of a yield, which is nowhere negative, and the slopes of its logarithm."""

    def __init__(self, fields: Fields, image: Floats, pairs: Pairs) -> None:
        self._in, self._pairs = fields, pairs
        dye = fields._of._excitation.weighted(fields._of.on_voxels(image))
        self._emitted = _solved(fields._emission_solver, fields._forward @ dye)
        self._adjoint = _solved(fields._excitation_solver, fields._adjoint @ dye)
        self._bands = (fields._forward, self._adjoint), (self._emitted, fields._adjoint)
        self.light = (fields._readers(1) @ self._emitted.T).T[pairs]

    @cached_property
    def slopes(self) -> Slopes:
        fields, pairs = self._in, self._pairs
        each = zip(fields._bodies, fields.perturbation.optics, self._bands, strict=True)
        bulk = [body.slopes(logs, *both, pairs) for body, logs, both in each]
        return fields._slopes(self.light, np.array(bulk), self._adjoint, self._emitted, 1, pairs)

    def by_field(self) -> Floats:
        """[pair, mode]."""
        return self._in._by_field(self._pairs, *self._bands) * _inverse(self.light)[:, None]

    def summed_by_nodes(self, weights: Floats) -> Floats:
        """[2, node]: of the pairs' weighted sum, by log μa and log 1/3D at each node."""
        shape = len(self._emitted), len(self._adjoint)
        table = sparse.csr_array((weights * _inverse(self.light), self._pairs), shape).toarray()
        each = zip(self._in._by_nodes, self._bands, strict=True)
        parts = [own.between(*map(own.at_nodes, (f, table @ a))) for own, (f, a) in each]
        return np.sum(parts, axis=(0, 3))


def _inverse(light: Floats) -> Floats:
    return np.divide(1, light, out=np.zeros(len(light)), where=light > 0)


def _ratio(now: Floats, before: Floats) -> Floats:
    """A coarse mesh can give light below zero in the darkest tissue; nothing changes there."""
    ratio = np.divide(now, before, out=np.ones(now.shape), where=(now > 0) & (before > 0))
    return np.clip(ratio, 1 / _LARGEST_RATIO, _LARGEST_RATIO)
