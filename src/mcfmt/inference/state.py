"""What is estimated so far, about which the next fit is linear."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mcfmt.data.fitted_optics import TracedBody
from mcfmt.data.greens import Greens
from mcfmt.inference import priors
from mcfmt.inference.dye.cells import Cells
from mcfmt.inference.dye.sampler import LumpDraws
from mcfmt.inference.linear import Fit, Term
from mcfmt.inference.noise import NoiseEstimate
from mcfmt.inference.posterior import Convergence
from mcfmt.inference.scan import Scan
from mcfmt.inverse.system import in_data_units
from mcfmt.operators.composed import Scaled
from mcfmt.operators.jacobian import Jacobian
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Labels

if TYPE_CHECKING:
    from mcfmt.fem.response import Fields, Glow, Perturbation, Slopes

_RELINEARISE = 0.15  # the rms change of the log optics


class Retraced(NamedTuple):
    """In this `body`: each row's log `error` of diffusion's ratio, and the photons'
    `noise` that is left in it."""

    body: TracedBody
    error: Floats
    noise: Term


@dataclass(frozen=True, eq=False)
class OpticalFit:
    """The optics, optodes and skin. `fields` is diffusion's light in the body that they make.

    Slopes are taken in the `plain` body, which lacks the field and the shifts. With those in it, a
    fit would favour optics that make them more potent, and so cheaper: too much absorption.

    Before the data, the `optics` have this `mean`, and their covariance this lower `root`.
    For each role, `shift_errors` is [optode, 2],
    and `gains` has the logarithms and their errors, [2, optode]. `gains`, `fit` and `residual`,
    each row's log of measured over fitted light, need a measured excitation. `retraced` needs
    photons that were traced again.
    """

    fields: "Fields"
    plain: "Fields"
    root: Floats
    shift_errors: list[Floats]
    gains: list[Floats] = field(default_factory=list)
    fit: Fit | None = None
    residual: Floats | None = None
    convergence: tuple[Convergence, ...] = ()
    mean: Floats | float = 0.0
    retraced: Retraced | None = None

    @property
    def perturbation(self) -> "Perturbation":
        return self.fields.perturbation

    @property
    def optics(self) -> Floats:
        """Each tissue's log μa and log μs′ at excitation, and then the weights of the field."""
        at = self.perturbation
        return np.append(at.optics[0], at.field.weights if at.field else [])

    @property
    def covariance(self) -> Floats:
        """Of the tissues' part of the `optics`."""
        root = self.root[: self.perturbation.optics[0].size]
        return root @ root.T + np.diag(self.ratio_errors**2)

    @property
    def ratio_errors(self) -> Floats:
        """What diffusion's ratios add to the errors of each tissue's log μa and log μs′."""
        return priors.RATIO_ERROR * np.linalg.norm(self.perturbation.optics[0], axis=1).repeat(2)

    def change_by(self, tissues: Floats, weights: Floats) -> Floats:
        """[2, node]: that of the log optics by these changes of the `optics`, to first order."""
        shares, field = self.fields.shares, self.perturbation.field
        change = tissues.T @ shares / shares.sum(axis=0)
        return change + field.modes.combined(weights) if field else change

    def moved_from(self, before: "Perturbation", *, even: bool = False) -> float:
        """The rms change of the log optics over the body; if `even`, but for their unevenness."""
        now = self.perturbation
        weights = 0 * self.optics[now.optics[0].size :]
        if now.field and before.field:
            weights = now.field.weights - before.field.weights
            weights[: even * now.field.uneven] = 0
        change = self.change_by(now.optics[0] - before.optics[0], weights)
        squares = np.average(change**2, axis=1, weights=self.fields.shares.sum(axis=0))
        return float(np.sqrt(squares.max()))

    def relinearised(self) -> "OpticalFit":
        """With a new `plain` body, if the old one has become too unlike this."""
        now, before = self.perturbation, self.plain.perturbation
        moved = max(self.moved_from(before, even=True), abs(now.skin - before.skin))
        is_alike = now.absorption is before.absorption and bool(now.field) == bool(before.field)
        return (
            self if is_alike and moved < _RELINEARISE else replace(self, plain=self.fields.plain())
        )

    def perturbed(self, **changes: Any) -> "OpticalFit":
        return replace(self, fields=self.fields.perturbed(**changes))


@dataclass(eq=False)
class ExcitationStep:
    """One Gauss–Newton step's equations. `residual` is log(measured / modelled) in `fields`."""

    fields: "Fields"
    plain: "Fields"
    residual: Floats
    noise: NoiseEstimate
    earlier: Fit | None
    terms: dict[str, Term] = field(default_factory=dict)
    modelled: dict[str, Floats] = field(default_factory=dict)

    def add(self, name: str, term: Term, modelled: Floats | None = None) -> None:
        """A term that perturbs the body gives what of it `fields` has `modelled` already."""
        self.terms[name] = term
        if modelled is not None:
            self.modelled[name] = modelled

    @property
    def data(self) -> Floats:
        return self.residual + sum(self.modelled.values())


class Region:
    """`shape` is each cell's share of the dye, whose `amount` is as last found, or zero if that was
    negative. `lump` and `texture` name the region's terms."""

    amount = 0.0

    def __init__(self, number: int, cells: Cells) -> None:
        self.cells, self.shape = cells, cells.volumes / cells.volumes.sum()
        self.lump, self.texture = f"lump {number}", f"texture {number}"


def is_whole(mask: Mask, labels: Labels) -> bool:
    """Whether it is all of some tissues."""
    return np.array_equal(mask, np.isin(labels, np.unique(labels[mask])))


class State(ABC):
    """`forward` gives the data in their own units, with the rows' `gains`, from the `greens` of the
    estimated body. `linear` is the last fit, `image` its yield, and `signal` that yield's light.
    The tissues lie at `labels`, fill `tissue_shares` [tissue, bin], and have the yields `levels`.
    A unit of yield in each gives `tissue_lights` [row, tissue]."""

    optical: OpticalFit  # only with the scan's `physics`
    linear: Fit
    noise: NoiseEstimate
    levels: Floats
    image: Floats
    signal: Floats

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.regions: list[Region] = []
        self.draws: LumpDraws | None = None
        self.greens: tuple[Greens, ...] = ()
        self.shadow = 0.0  # the share of its own light that the dye absorbs
        self.excitation_residual = np.zeros(len(scan.data.pairs))
        self._glow: Glow | None = None
        self._glow_of = True, 0

    @property
    def is_fitted(self) -> bool:
        return hasattr(self, "linear")

    @abstractmethod
    def refitted(self, fields: "Fields") -> OpticalFit:
        """The fit of the excitation, begun again from this body."""

    def set_body(self, optical: OpticalFit | None) -> None:
        scan, forward = self.scan, self.scan.forward
        if optical:
            if self._glow and optical.plain is not self.optical.plain:
                self._glow = None
            factors = optical.fields.applied_to(scan.physics.denoised)
            self.optical, self.greens = optical, factors
            forward = Jacobian(*factors, scan.data.pairs)
            if optical.residual is not None:
                self.excitation_residual = optical.residual.clip(-1, 1)
        self._without_gains = in_data_units(forward, scan.data, scan.born)
        self._columns: dict[Region, Floats] = {}
        field, volume = optical and optical.perturbation.field, scan.volume
        self.labels = field.labels if field else volume.labels
        inside = (integrate(self.labels == k, volume.grid, forward.grid) for k in scan.labels)
        self.tissue_shares = np.array([per_tissue(each, forward.tissue).ravel() for each in inside])

    def set_gains(self, gains: Floats) -> None:
        self.gains = gains
        self.forward = Scaled(self._without_gains.model, self._without_gains.factors * gains)
        self.tissue_lights = np.transpose([self.forward @ each for each in self.tissue_shares])

    def set_image(self, levels: Floats) -> None:
        """With the lumps above these `levels` of the tissues."""
        # Not the last fit's own light, whose fitted field the effects' columns would stand in for.
        self.levels, self.image = levels, self.lump_image() + levels @ self.tissue_shares
        self.signal = self.forward @ self.image
        # Slopes are costly, and change little once the lumps have their first shapes.
        if self._glow_of != (lumps := (self.draws is None, len(self.regions))):
            self._glow_of, self._glow = lumps, None

    def tissues_in(self, region: Region) -> Floats:
        """[tissue, cell]: its mm³ there."""
        shares = [region.cells.share_of(self.labels == label) for label in self.scan.labels]
        return np.array(shares) * region.cells.volumes

    def columns(self, region: Region) -> Floats:
        """[row, cell]: the data from a unit amount in each cell."""
        if region not in self._columns:
            self._columns[region] = region.cells.columns(self._without_gains)
        return self._columns[region] * self.gains[:, None]

    @property
    def glow(self) -> "Glow":
        """Diffusion's light of `image`."""
        if self._glow is None:
            self._glow = self.optical.plain.glow(self.image, self.scan.physics.pairs)
        return self._glow

    def slopes(self, glow: "Glow | None" = None) -> "Slopes":
        """Of the logarithm of the data, for this light or else for `signal`."""
        slopes, fields = (glow or self.glow).slopes, self.optical.plain
        return slopes.less(fields.excitation(self.scan.physics.pairs)) if self.scan.born else slopes

    def light_of(self, region: Region) -> Floats:
        """As last fitted. A region that was added since has none."""
        is_new = region.lump not in self.linear.terms
        return self.linear.part(*(() if is_new else (region.lump, region.texture)))

    def lump_image(self) -> Floats:
        """The flat yield above the background, where it is positive."""
        image = np.zeros(self.scan.forward.grid.size)
        for region in self.regions:
            dye = region.amount * region.shape
            image += region.cells.image(dye, self.scan.forward.tissue)
        return image
