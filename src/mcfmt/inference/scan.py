"""What is given: the rows, their forward model, and what is said to be uncertain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mcfmt.data.emission import Emission
from mcfmt.data.fitted_optics import TracedBody
from mcfmt.data.greens import Factors
from mcfmt.data.measurements import Measurements
from mcfmt.data.noise import Noise
from mcfmt.data.uncertain import Uncertain
from mcfmt.errors import InputError
from mcfmt.inference import priors
from mcfmt.inference.denoise import denoised
from mcfmt.inference.linear import Term
from mcfmt.inference.modes import Modes
from mcfmt.inference.neighbours import shared_variance
from mcfmt.inference.roles import Role
from mcfmt.inference.shadow import Absorption
from mcfmt.inference.trend import Trend, overlap_ratio
from mcfmt.operators.jacobian import Jacobian
from mcfmt.operators.model import ForwardModel
from mcfmt.scene.anatomy import ROLES
from mcfmt.scene.optodes import Detector, Optode
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume

if TYPE_CHECKING:
    from mcfmt.fem.response import Response


class Physics:
    """How rows of a source and a detector follow from the body, at excitation and at emission.

    The optodes are placed, and in the order of the factors. The last of them are the detectors.
    """

    optodes: tuple[Sequence[Any], ...]
    emission: Emission | None = None  # of luminescence

    def __init__(
        self,
        factors: Factors,
        data: Measurements,
        volumes: tuple[Volume, Volume],
        optodes: tuple[Sequence[Optode], Sequence[Detector]],
    ) -> None:
        self.factors, self.volumes, self.optodes = factors, volumes, optodes
        self.jacobian = Jacobian(*factors, data.pairs)
        self.pairs = self.jacobian._source_of, self.jacobian._detector_of
        self.roles = tuple(
            Role(name, np.array([optode.position for optode in placed]), of_row)
            for name, placed, of_row in zip(ROLES, optodes, self.pairs, strict=True)
        )
        sources, detectors = (role.positions[role.of_row] for role in self.roles)
        self.shared_variance = shared_variance(self.roles, optodes[1])
        self.distances = np.linalg.norm(sources - detectors, axis=1)

    @cached_property
    def response(self) -> "Response":
        from mcfmt.fem.response import Response

        return Response(*self.volumes, self.optodes[0], self.optodes[1], self.jacobian.grid)

    @cached_property
    def _inside(self) -> Factors:
        return Factors(*map(denoised, self.factors, self.response.stated.fluences))

    @cached_property
    def excitation(self) -> Floats:
        """Each row's, as modelled in the stated body, with little of Monte Carlo's noise."""
        stated, traced = self.response.stated, self.jacobian._excitation()
        overlaps = overlap_ratio(self._inside, stated.fluences)[self.pairs]
        further = {"overlaps": Term(np.log(overlaps / np.median(overlaps))[:, None], 1.0)}
        # Diffusion's error is partly like a change of μs′. Keeping that part keeps its noise too,
        # which only the errors that pixels share allow for.
        if self.shared_variance.any():
            slopes = stated.excitation(self.pairs).optics[0].reshape(-1, len(traced)).T
            further["optics"] = Term(slopes, Uncertain.optics)
        return self.trend.smoothed(traced, stated.collected[self.pairs], further)

    @cached_property
    def trend(self) -> Trend:
        return Trend(self.distances, self.roles, self.near_variance)

    @cached_property
    def near_variance(self) -> Floats:
        """Of each row's log excitation, from what neither voxels nor diffusion resolve."""
        beside = np.exp(-self.distances / self.response.transport_length / 2)
        return priors.LEAST_EXCITATION_VARIANCE + (priors.BESIDE_SOURCE * beside) ** 2

    @cached_property
    def denoised(self) -> Factors:
        sources, detectors = self._inside
        if sources.collected is not None:
            columns = [sources.detectors.index(name) for name in detectors.names]
            collected = sources.collected[:, columns]
            collected[self.pairs] = self.excitation
            sources = replace(sources, collected=collected, detectors=detectors.names)
        return Factors(sources, detectors)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan:
    """`forward` maps dye to the rows of `data`. A row without a source has "" for its name.

    `masks` are the regions, on the voxels of `volume`. Without `absorption`, the dye absorbs no
    more than the media say. `delays` are the excitation's, measured less modelled, in ns. `mixed`
    is the size of the light from which these data were unmixed, whose noise they have. The tissues
    whose labels are `fixed` do not move. `seed` is that of photons that are traced again, and
    `traced` has those of an earlier scan.
    """

    forward: ForwardModel
    data: Measurements
    volume: Volume
    roles: Sequence[Role]
    uncertain: Uncertain
    noise: Noise | None = None
    masks: Sequence[Mask] = ()
    light: Physics | None = None
    born: bool = False
    absorption: Absorption | None = None
    delays: Floats | None = None
    mixed: Floats | None = None
    fixed: Sequence[int] = ()
    seed: int = 0
    traced: TracedBody | None = None

    def __post_init__(self) -> None:
        uncertain = self.uncertain
        if not self.light and (
            uncertain.optics or uncertain.optodes or uncertain.pose or uncertain.leakage
        ):
            raise InputError(
                "uncertain: optics, optodes, pose and leakage need rows with sources; turn them off"
            )

    @property
    def physics(self) -> Physics:
        """For the effects that need a model of the light in the body."""
        assert self.light
        return self.light

    @property
    def luciferase(self) -> Emission:
        """For the effects that apply only to luminescence."""
        assert self.physics.emission
        return self.physics.emission

    @property
    def has_excitation(self) -> bool:
        return self.data.excitation is not None and self.forward._has_excitation

    @cached_property
    def modes(self) -> Modes:
        return Modes(
            self.physics.response.nodes, self.volume, self.labels, self.uncertain, self.fixed
        )

    @cached_property
    def labels(self) -> list[int]:
        """Those of the body's tissues."""
        return (np.flatnonzero(np.bincount(self.volume.labels.ravel())[1:]) + 1).tolist()
