"""Dye and autofluorescence throughout the body: a level for each tissue, and a field around it."""

from collections.abc import Iterator, Sequence

import numpy as np

from mcfmt.inverse.mixed import Fit, Term
from mcfmt.operators.model import ForwardModel
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume

LEVELS = ("main level", "levels")
FIELDS = {"fine field": 1, "broad field": 2.2}  # their bumps' spacing, over the finest
_BUMPS_INSIDE = 250
# The optodes' gains hide part of the field, so the data are not trusted to show it smoother.
_UNEVEN, _LEAST_UNEVEN = 0.3, 0.15
# Organs differ in their background by about this multiple of the main tissue's.
_BETWEEN_TISSUES = 2.0
# A tissue that has less than this share outside the regions cannot show its own level.
_LEAST_OUTSIDE = 0.25


class Background:
    """The main tissue is the largest outside the regions. Other levels are told from its."""

    def __init__(
        self, volume: Volume, labels: Sequence[int], regions: Mask, model: ForwardModel
    ) -> None:
        self._grid, self._tissue = model.grid, model.tissue
        inside = [integrate(volume.labels == k, volume.grid, model.grid) for k in labels]
        self._shares = np.array([per_tissue(own, model.tissue).ravel() for own in inside])
        whole, outside = (
            np.bincount(own.ravel(), minlength=max(labels) + 1)[labels]
            for own in (volume.labels, volume.labels[~regions])
        )
        self._free = outside > _LEAST_OUTSIDE * whole
        self._main = int(np.argmax(outside * self._shares.any(axis=1)))
        self._free[self._main] = False
        self._widths = np.zeros(len(labels))

    def levels(self, found: Fit) -> tuple[Floats, Floats]:
        """Each tissue's yield, and its standard error."""
        both = np.column_stack([np.ones(len(self._widths)), np.diag(self._widths)])
        values = np.concatenate([found.coefficients[name] for name in LEVELS])
        spread = both @ found.covariance.posterior(*LEVELS) @ both.T
        return both @ values, np.sqrt(spread.diagonal())

    def image(self, found: Fit) -> Floats:
        return np.maximum(self.levels(found)[0], 0) @ self._shares

    def terms(self, model: ForwardModel, sizes: Floats, earlier: Fit | None) -> dict[str, Term]:
        columns = np.transpose([model @ share for share in self._shares])
        even = columns.sum(axis=1)
        most = float(np.median(sizes[even > 0] / even[even > 0]))
        levels = np.hypot(*self.levels(earlier)) if earlier else np.full(len(self._shares), most)
        main = levels[self._main]
        # A tissue that shows a far higher level is believed.
        self._widths = _BETWEEN_TISSUES * np.where(self._free, np.maximum(levels, main), main)
        self._widths[self._main] = 0
        terms = {
            "main level": Term(even[:, None], 3 * most),
            "levels": Term(columns * self._widths, 1.0),
        }
        envelope = np.where(self._free, np.maximum(levels / main, 1), 1) @ self._shares
        for name, coarseness in FIELDS.items():
            bumps = np.transpose([model @ (envelope * bump) for bump in self._bumps(coarseness)])
            terms[name] = Term(bumps, _UNEVEN * main, least=_LEAST_UNEVEN * main * bool(earlier))
        return terms

    def _bumps(self, coarseness: float) -> Iterator[Floats]:
        """Gaussians on a lattice. With unit weights of random sign, they sum to a unit field."""
        spacing = coarseness * (self._tissue.sum() / _BUMPS_INSIDE) ** (1 / 3)
        profiles = []
        for axis in map(np.ravel, self._grid.centres()):
            count = int(np.ptp(axis) / spacing) + 2
            nodes = axis.mean() + spacing * (np.arange(count) - (count - 1) / 2)
            own = np.exp(-(((axis - nodes[:, None]) / spacing) ** 2))
            profiles.append(own * (own > 0.01) / np.linalg.norm(own, axis=0))
        for i, j, k in np.ndindex(*map(len, profiles)):
            bump = profiles[0][i][:, None, None] * profiles[1][j][:, None] * profiles[2][k]
            if bump[self._tissue > 0].max() > 0.3:
                yield bump.ravel()
