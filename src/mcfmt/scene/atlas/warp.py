"""Smooth maps from a body into the atlas, fitted many at a time by Gauss–Newton.

A map is `basis(points) @ weights`. The basis is 1, x, y and z, and then the modes of a Gaussian
process, the smoothest first, so a fit is refined by giving it more of them. In the atlas, x runs
to the animal's left, y to its tail and z to its back.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial.distance import cdist

from mcfmt.scene.atlas import strain
from mcfmt.scene.atlas.features import Features, Singles
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats

AFFINE = 4
LUNG = 2  # its column among the costs
# The displacement's SD and its reach, in mm: the pose, the build, and local differences.
_BENDS = ((8.0, 30.0), (1.5, 11.0), (0.6, 5.0))
_KNOTS = 400
# The SD of the log of a stretch, in each piece of so many mm³.
_STRETCH, _LUMP = 0.15, 3000.0
# The mm² of skin, and the mm³ of tissue, that count as one observation.
_PATCH, _PIECE = 20.0, 15.0
# The misfit at which a density begins to count as an outlier.
_DENSITY = 0.2
# A flat face is a cut if its normal has this cosine with the atlas's length. It costs what a
# skin does that fits fairly.
_ACROSS, _CUT = 0.7, 0.3


class Basis:
    def __init__(self, body: Features) -> None:
        points = body.points(body.trunk)
        self.centre = points.mean(axis=0)
        spacing = np.cbrt(len(points) / _KNOTS) * body.grid.voxel
        self._knots = body.samples(float(spacing), 2.0).inner
        # The modes hold nothing affine, so that the first four weights tell place and pose.
        linear = self._linear(self._knots)
        rest = np.eye(len(linear)) - linear @ np.linalg.pinv(linear)
        kernel = self._kernel(self._knots)
        variances, modes = np.linalg.eigh(rest @ kernel @ rest)
        kept = np.flatnonzero(variances > 1e-3)[::-1]
        self._modes = modes[:, kept] / np.sqrt(variances[kept])
        self._trend = np.linalg.pinv(linear) @ kernel @ self._modes

    def _linear(self, points: Floats) -> Floats:
        return np.column_stack([np.ones(len(points)), points - self.centre])

    def _kernel(self, points: Floats) -> Floats:
        squares = cdist(points, self._knots, "sqeuclidean")
        return np.sum([sd**2 * np.exp(-squares / (2 * far**2)) for sd, far in _BENDS], axis=0)

    def __call__(self, points: Floats, modes: int) -> Singles:
        parts = []
        for part in np.array_split(points, 1 + len(points) // 2000):
            linear = self._linear(part)
            bends = self._kernel(part) @ self._modes[:, :modes] - linear @ self._trend[:, :modes]
            parts.append(np.hstack([linear, bends]).astype(np.float32))
        return np.vstack(parts)

    def slopes(self, modes: int) -> Floats:
        """At points throughout the body, enough of them for these modes."""
        points = self._knots[:: max(1, len(self._knots) // (20 + modes))]
        steps = [self(points + step, modes) - self(points - step, modes) for step in np.eye(3) / 2]
        return np.stack(steps, axis=1).astype(float)


@dataclass(frozen=True)
class Level:
    """Samples `spacing` mm apart, densities blurred by `blur` mm, and a skin that counts as an
    outlier from `slack` mm."""

    spacing: float
    blur: float
    slack: float
    modes: int
    steps: int


def tailward(weights: Floats) -> Floats:
    """For each map, the direction in the body that leads to the tail."""
    slopes = weights[:, 1:AFFINE, 1]
    return np.asarray(slopes / np.linalg.norm(slopes, axis=1, keepdims=True))


class Match:
    """The cost of maps at one level. `weights` is indexed [map, basis function, axis]."""

    def __init__(self, body: Features, atlas: Features, basis: Basis, level: Level) -> None:
        self.level, self.samples = level, body.samples(level.spacing, level.blur)
        self.height, self.densities = atlas.height, atlas.densities(level.blur)
        self.shown = body.shown.astype(np.float32)
        self.on_skin = basis(self.samples.skin, level.modes)
        # A skin alone has nothing inside to compare.
        inner = slice(None if body.shown.any() else 0)
        self.within = basis(self.samples.inner[inner], level.modes)
        self.seen = self.samples.densities[inner]
        self.precision = 1.0 * (np.arange(self.on_skin.shape[1]) >= AFFINE)
        self.slopes = basis.slopes(level.modes)
        volume = len(self.samples.inner) * self.samples.volume
        self.stiffness = volume / len(self.slopes) / _LUMP / _STRETCH**2

    def cuts(self, weights: Floats) -> Mask:
        return self.samples.flat & (np.abs(tailward(weights) @ self.samples.normals.T) > _ACROSS)

    def _misfits(
        self, weights: Floats, heights: Singles, densities: Singles
    ) -> tuple[Singles, Singles, Mask, Singles]:
        """Those of the skin and of the densities, where a cut lies in the atlas, and the gains."""
        free = self.cuts(weights) & (heights[..., 0] < 0)
        # How thick bone comes out depends on the CT's voxels and threshold.
        gains = np.sqrt((np.sum(self.seen**2, axis=0) + 1e-3) / (np.sum(densities**2, 1) + 1e-3))
        gains = gains.clip([0.5, 1], [1.4, 1]).astype(np.float32)[:, None] * self.shown
        skin = heights * ~free[..., None] / self.level.slack
        return skin, (gains * densities - self.seen) / _DENSITY, free, gains

    def costs(self, weights: Floats, *, rough: bool = False) -> Floats:
        """Minus the log posterior of each map, in parts: skin, bone, lung and prior.

        A `rough` cost is a quick one, for rigid maps."""
        single = weights.astype(np.float32)
        heights, densities = (
            field.nearest(basis @ single) if rough else field.at(basis @ single)[0]
            for field, basis in ((self.height, self.on_skin), (self.densities, self.within))
        )
        skin, inner, free, _ = self._misfits(weights, heights, densities)
        on_skin = np.log1p(skin**2).sum(axis=(1, 2)) + _CUT * free.sum(axis=1)
        within = np.log1p(inner**2).sum(axis=1) * self.samples.volume / _PIECE
        prior = np.sum(weights**2, axis=2) @ self.precision
        if not rough:
            prior += self.stiffness * np.sum(strain.strains(self.slopes, weights) ** 2, axis=(1, 2))
        return np.column_stack([on_skin * self.samples.area / _PATCH, within, prior]) / 2

    def _step(self, weights: Floats) -> Floats:
        single, (maps, size, _) = weights.astype(np.float32), weights.shape
        heights, up = self.height.at(self.on_skin @ single)
        densities, denser = self.densities.at(self.within @ single)
        skin, inner, free, gains = self._misfits(weights, heights, densities)
        terms = (
            (
                self.on_skin,
                skin,
                up * ~free[..., None, None] / self.level.slack,
                self.samples.area / _PATCH,
            ),
            (
                self.within,
                inner,
                denser * gains[..., None] / _DENSITY,
                self.samples.volume / _PIECE,
            ),
        )
        strains, rows = strain.linearised(self.slopes, weights)
        gradient = self.stiffness * (strains[:, None] @ rows).reshape(weights.shape)
        gradient += self.precision[:, None] * weights
        hessian = np.zeros((maps, size, 3, size, 3))
        for basis, misfits, slopes, share in terms:
            weighted = slopes * (share / (1 + misfits**2))[..., None]
            gradient += basis.T @ np.einsum("mpca,mpc->mpa", weighted, misfits)
            for a, b in combinations_with_replacement(range(3), 2):
                curvature = np.einsum("mpc,mpc->mp", weighted[..., a], slopes[..., b])
                hessian[:, :, a, :, b] += (basis.T * curvature[:, None]) @ basis
                hessian[:, :, b, :, a] = hessian[:, :, a, :, b]
        square = hessian.reshape(maps, 3 * size, -1) + np.diag(np.repeat(self.precision + 0.1, 3))
        square += self.stiffness * np.swapaxes(rows, 1, 2) @ rows
        return -np.linalg.solve(square, gradient.reshape(maps, -1, 1)).reshape(weights.shape)

    def fitted(self, weights: Floats) -> Floats:
        weights = np.pad(weights, [(0, 0), (0, len(self.precision) - weights.shape[1]), (0, 0)])
        step = np.zeros_like(weights)
        for _ in range(self.level.steps):
            # Reweighting takes steps that are too short, which momentum makes up for.
            step = self._step(weights) + 0.4 * step
            weights = weights + step
        return weights
