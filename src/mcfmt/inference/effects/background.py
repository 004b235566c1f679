"""Dye and autofluorescence throughout the body: a level for each tissue, and a field around it."""

import numpy as np
from scipy.special import erfcx

from mcfmt.inference import priors
from mcfmt.inference.bumps import Bumps
from mcfmt.inference.effects import Effect
from mcfmt.inference.linear import Fit, Term
from mcfmt.inference.modes import ORGANS
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import Region, State
from mcfmt.scene.vectors import Floats

LEVELS = MAIN_LEVEL, OTHER_LEVELS = "main level", "other levels"
FIELDS = FINE_FIELD, BROAD_FIELD = "fine field", "broad field"
_SPACINGS = 1, 2.2  # of their bumps, over the finest
_BUMPS_INSIDE = 250
# A tissue that has less than this share outside the regions cannot show its own level.
_LEAST_OUTSIDE = 0.25


class Background(Effect):
    """The main tissue is the largest outside the regions. Other levels are told from its."""

    name = "background"
    in_data = f"G A (level of each tissue + field), field ≥ {priors.LEAST_UNEVEN:.0%} of the level"
    adds_light = True

    @staticmethod
    def applies(scan: Scan) -> bool:
        return scan.uncertain.background or not scan.masks

    def __init__(self, scan: Scan) -> None:
        super().__init__(scan)
        volume, labels = scan.volume, scan.labels
        whole, self._outside = (
            np.bincount(voxels.ravel(), minlength=max(labels) + 1)[labels]
            for voxels in (volume.labels, volume.labels[~np.any(scan.masks, axis=0)])
        )
        self._free = self._outside > _LEAST_OUTSIDE * whole
        self.main, self._widths = 0, np.zeros(len(labels))
        self._made_for: tuple[object, Floats] = None, np.zeros(0)
        self._is_difference = scan.data.baseline is not None or scan.mixed is not None
        grid, tissue = scan.forward.grid, scan.forward.tissue
        finest = (tissue.sum() / _BUMPS_INSIDE) ** (1 / 3)
        bins = np.arange(grid.size)
        self._bumps = [Bumps(grid, bins, tissue > 0, each * finest) for each in _SPACINGS]
        self._bump_shares: list[Floats] = []

    def levels(self, fit: Fit) -> tuple[Floats, Floats]:
        """Each tissue's yield, and its standard error."""
        both = np.column_stack([np.ones(len(self._widths)), np.diag(self._widths)])
        values = np.concatenate([fit.coefficients[name] for name in LEVELS])
        spread = both @ fit.covariance.posterior(*LEVELS) @ both.T
        return both @ values, np.sqrt(spread.diagonal())

    def terms(self, state: State) -> dict[str, Term]:
        forward, columns = state.forward, state.tissue_lights
        self.main = int(np.argmax(self._outside * state.tissue_shares.any(axis=1)))
        self._free[self.main] = False
        even = columns.sum(axis=1)
        most = state.noise.matching(even)
        levels = np.full(len(self._widths), most)
        if state.is_fitted:
            fitted, errors = self.levels(state.linear)
            # A level below zero follows some other error, and must not widen its own prior.
            levels = np.hypot(fitted if self._is_difference else fitted.clip(0), errors)
        main = levels[self.main]
        self._widths = priors.BETWEEN_TISSUES * np.where(self._free, np.maximum(levels, main), main)
        self._widths[self.main] = 0
        mean, sd = self._main_prior(state, priors.LEVEL * most)
        terms = {
            MAIN_LEVEL: Term(even[:, None], sd, mean=np.array([mean])),
            OTHER_LEVELS: Term(columns * self._widths, 1.0),
        }
        envelope = self._envelope(state, np.where(self._free, np.maximum(levels / main, 1), 1))
        # The bumps' light is costly, and only scales with the body's later, small changes.
        plain = state.optical.plain if self.scan.light else None
        if plain is not self._made_for[0] or not _is_near(self._made_for[1], envelope):
            self._made_for = plain, envelope
            whole = np.maximum(forward.model @ np.ones(len(envelope)), 1e-300)
            lights = forward.model._of_sums(lambda rows: np.vstack(self._in_bumps(rows)))
            self._bump_shares = np.vsplit(lights.T / whole, [len(self._bumps[0])])
        least = priors.LEAST_UNEVEN * main * state.is_fitted
        for name, light in zip(FIELDS, self._bump_shares, strict=True):
            terms[name] = Term((even * light).T, priors.UNEVEN * main, least=least)
        return terms

    def dye_in(self, state: State, region: Region) -> dict[str, Floats]:
        """For each term, the dye that a unit of each coefficient puts into the region."""
        volumes = state.tissues_in(region).sum(axis=1)
        fields = map(np.ravel, self._in_bumps(region.cells.in_bins[:, None]))
        return dict(zip(FIELDS, fields, strict=True)) | {
            MAIN_LEVEL: volumes.sum(keepdims=True),
            OTHER_LEVELS: volumes * self._widths,
        }

    def _main_prior(self, state: State, vague: float) -> tuple[float, float]:
        """No dye is negative, though a difference of two lights may be. That waits for the lumps'
        shapes: a wrong one would pull the level below zero, where the right one could not free it.
        """
        if not state.is_fitted or self._is_difference or (state.regions and not state.draws):
            return 0.0, vague
        fit, before = state.linear, state.linear.terms[MAIN_LEVEL].sd
        precision = max(fit.errors(MAIN_LEVEL)[0] ** -2 - before**-2, vague**-2)
        level = fit.coefficients[MAIN_LEVEL] + fit.deviations(MAIN_LEVEL) / before**2 / precision
        return positive_prior(float(level[0]), precision**-0.5, vague)

    def _envelope(self, state: State, levels: Floats) -> Floats:
        """The field's size in each bin. It is greater where an organ's border may lie instead."""
        scan, envelope = self.scan, levels @ state.tissue_shares
        if not (scan.uncertain.optics and ORGANS in scan.modes.kinds):
            return envelope
        slopes = np.linalg.norm(scan.modes.gradient(levels, state.labels), axis=0)
        borders = scan.physics.response.node_means @ slopes * scan.uncertain.organs
        return np.hypot(envelope, borders / priors.UNEVEN)

    def _in_bumps(self, weights: Floats) -> list[Floats]:
        """For each field, [bump, k]: the sums of each bump's dye with `weights` [bin, k]."""
        return [bumps.sums(weights[None], self._made_for[1][None]) for bumps in self._bumps]


def positive_prior(value: float, error: float, vague: float) -> tuple[float, float]:
    """The mean and the deviation of the Gaussian prior that does to a measured `value` what a bound
    at zero does, in its first two moments. It is `vague` where that bound is far."""
    z = max(value / error, -30)
    lift = (2 / np.pi) ** 0.5 / erfcx(-z / 2**0.5)
    lost = lift * (lift + z)  # the share of the variance
    if lost < error**2 / (error**2 + vague**2):
        return 0.0, vague
    return error * (z + 1 / (lift + z)), error * (1 / lost - 1) ** 0.5


def _is_near(before: Floats, now: Floats) -> bool:
    return before.shape == now.shape and np.allclose(before, now, rtol=0.3)
