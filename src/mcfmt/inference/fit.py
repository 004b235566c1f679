"""Fit the model to a scan: take turns between the body and the dye, then sample the lumps."""

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from mcfmt.inference import linear
from mcfmt.inference.dye.cells import Cells
from mcfmt.inference.dye.sampler import Effort, sample
from mcfmt.inference.effects import Effect
from mcfmt.inference.effects.background import Background
from mcfmt.inference.effects.gains import Gains
from mcfmt.inference.effects.optics import Optics
from mcfmt.inference.excitation import fit_excitation, wild_excitation
from mcfmt.inference.model import Model
from mcfmt.inference.noise import NoiseLaw, first_estimate
from mcfmt.inference.posterior import Convergence
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import OpticalFit, Region, State, is_whole
from mcfmt.inference.strays import stray_region
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats

if TYPE_CHECKING:
    from mcfmt.fem.response import Fields

_CELLS_IN_ALL, _FEWEST_CELLS, _MOST_CELLS = 2400, 80, 900
_MOST_STRAYS = 4
_MOST_TURNS = 6
_ROUGHLY, _FINALLY = Effort(draws=128, most_thinning=1), Effort(draws=512, most_thinning=64)


class ScanFit(State):
    """The state at the end of the fit. `regions` has those of the scan, and then any strays.

    `errors` is the covariance of all but the lumps, against which `draws` were made. Give
    `optical` if the excitation is fitted already.
    """

    errors: linear.Covariance

    def __init__(
        self, scan: Scan, random: np.random.Generator, optical: OpticalFit | None = None
    ) -> None:
        super().__init__(scan)
        self.model, self.random = Model(scan), random
        self.background = self.model.find(Background)
        self.convergence: dict[str, Convergence] = {}
        if scan.light and not optical:
            optical = fit_excitation(self.model, scan.physics.response.stated)
        self.first_optical = optical
        self._move_to(optical)
        for mask in scan.masks:
            self._add_region(self.with_its_organs(mask))
        self._refit(4)
        self._refit(2)
        optics = self.model.find(Optics)
        if optics and not scan.has_excitation:  # the lumps cannot be shaped in the stated body
            self._settle(optics, rounds=2)
        self._sample(_ROUGHLY, textures=False)
        self._refit(2)
        if not scan.masks and scan.uncertain.background:  # or lesions would pass for other optics
            self._find_strays()
        if optics:
            self._settle(optics, rounds=1)
        self._find_strays()
        for effect in self.model.effects:
            if effect is not optics:
                self._settle(effect, rounds=1, reshape=True)
        self._sample(_FINALLY)
        self._follow_the_dye()

    def refitted(self, fields: "Fields") -> OpticalFit:
        return fit_excitation(self.model, fields, self.optical)

    def _follow_the_dye(self) -> None:
        levels = np.zeros(len(self.scan.labels))
        if self.background:
            levels = self.background.levels(self.linear)[0].clip(0)
        self.set_image(levels)

    def with_its_organs(self, mask: Mask) -> Mask:
        """A region of whole tissues lies where they were found."""
        stated = self.scan.volume.labels
        moved = np.isin(self.labels, np.unique(stated[mask]))
        return moved if moved.any() and is_whole(mask, stated) else mask

    def _add_region(self, mask: Mask) -> None:
        scan = self.scan
        most = int(np.clip(_CELLS_IN_ALL / max(len(scan.masks), 1), _FEWEST_CELLS, _MOST_CELLS))
        cells = Cells(mask, scan.volume.labels > 0, scan.volume.grid, scan.forward.grid, most)
        self.regions.append(Region(len(self.regions), cells))

    def _move_to(self, optical: OpticalFit | None) -> None:
        self.set_body(optical)
        self._apply_gains(absorb=False)
        self.convergence |= {each.fit: each for each in (optical.convergence if optical else ())}

    def _apply_gains(self, *, absorb: bool) -> None:
        gains = self.model.find(Gains)
        assert gains
        if absorb and self.model.terms_of(Gains):
            gains.absorb(self.linear)
        self.set_gains(gains.factors(self))

    def _refit(self, rounds: int) -> None:
        """One linear fit, with the lumps' shapes fixed."""
        scan, widths = self.scan, {}
        law = NoiseLaw(scan.data, scan.noise, scan.born, self.excitation_residual, scan.mixed)
        if self.is_fitted:
            self._apply_gains(absorb=True)
            self._follow_the_dye()
            noise = replace(self.linear.noise, law=law)
            textures = {region.texture for region in self.regions}
            widths = {k: term for k, term in self.linear.terms.items() if k not in textures}
        else:
            noise = first_estimate(self.forward, law)
        excluded = self.forward.factors == 0
        if scan.born:
            excluded |= wild_excitation(self.optical)
        shared = scan.physics.shared_variance if scan.light else 0
        self.noise = replace(noise, excluded=excluded, shared=lambda sizes: shared * sizes**2)
        terms = self.model.terms(self)
        self.linear = linear.fit(scan.data.values, terms, self.noise, rounds, widths)
        for region in self.regions:
            region.amount = max(self.linear.coefficients[region.lump][0], 0)

    def _settle(self, effect: Effect, *, rounds: int, reshape: bool = False) -> None:
        """Fit in the body that the effect calls for, until it calls for no other."""
        turns = 0
        while turns < _MOST_TURNS and (optical := effect.next_body(self)):
            self._move_to(optical)
            if reshape and turns % 2:
                self._sample(_ROUGHLY)
            self._refit(rounds)
            turns += 1
        if turns or effect.name in self.convergence:
            self.convergence[effect.name] = Convergence(effect.name, turns < _MOST_TURNS, turns)

    def _sample(self, effort: Effort, *, textures: bool = True) -> None:
        if not self.regions:
            return
        skipped = [region.lump for region in self.regions]
        skipped += [] if textures else [region.texture for region in self.regions]
        self.errors = self.linear.covariance.without(*skipped)
        columns = np.hstack([self.columns(region) for region in self.regions])
        solved = self.errors.solve(self.errors.centred(self.scan.data.values))
        cells = [region.cells for region in self.regions]
        overlaps = [np.transpose([own.within(other) for other in cells]) for own in cells]
        normal, right = self.errors.gram(columns), solved @ columns
        lumps, spreads = [own.lump for own in cells], cache(self._spreads)
        self.draws = sample(lumps, overlaps, normal, right, self.random, effort, spreads)
        each = zip(self.regions, self.draws.shares, self.draws.amounts.T, strict=True)
        for region, shares, amounts in each:
            region.shape, region.amount = shares.mean(axis=0), max(float(np.median(amounts)), 0)

    def _spreads(self) -> Floats:
        """The relative errors of each region's light."""
        errors = [np.zeros((len(self.regions), 0)), *self.model.region_errors(self).values()]
        return np.linalg.norm(np.hstack(errors), axis=1)

    def _find_strays(self) -> None:
        """Add a region wherever more dye would explain the data far better. The regions' own lumps
        are shaped first, so that what those can explain is not sought outside."""
        while len(self.regions) < len(self.scan.masks) + _MOST_STRAYS:
            if self.regions:
                self._sample(_ROUGHLY, textures=False)
                self._refit(3)
            if (mask := stray_region(self, self.random)) is None:
                return
            self._add_region(mask)
            self._refit(3)
