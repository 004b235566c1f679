"""The fields by which a body may depart from its stated tissues."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.linalg import circulant

from mcfmt.data.uncertain import Uncertain
from mcfmt.fem.loads import transport
from mcfmt.fem.nodes import Field, Nodes
from mcfmt.inference import priors
from mcfmt.inference.bumps import Bumps
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Labels, Volume

UNEVEN, ORGANS = "uneven optics", "organs' places"
_MOST_INSIDE = 150  # bumps of the finest scale
_BROAD = 2.2  # times the fine scale, for the other half of a field's variance
_FALLS = {UNEVEN: priors.UNEVEN_DETAIL, ORGANS: priors.ORGANS_DETAIL}
_MAPS = {UNEVEN: 2, ORGANS: 3}  # of μa and μs′, and along each axis
_SIZES = np.array([[1], [priors.UNEVEN_SCATTERING]])
_REACH = 0.42  # the least height in the body of a bump that is kept
_DITHER = 1.22074 ** -np.arange(1.0, 4)  # multiples of these fill the unit cube evenly (Roberts)
_BLUR = 0.6  # mm, of a border whose slope is taken
_CLEAR, _LEAST_ROOT = 1e-3, 0.25  # in 1/mm; of a factor on the optics


class Modes:
    """`kinds` has the numbers of the modes of each kind, and `is_organ` the tissues that move.

    With standard normal weights, those of `UNEVEN` vary log μa by one within each tissue, and those
    of `ORGANS` move the soft tissues by 1 mm along each axis.
    """

    def __init__(
        self,
        nodes: Nodes,
        volume: Volume,
        labels: Sequence[int],
        uncertain: Uncertain,
        fixed: Sequence[int] = (),
    ) -> None:
        self._nodes, self._volume, self._labels = nodes, volume, np.array(labels)
        self._is_soft, self.is_organ = ~np.isin(labels, fixed), np.zeros(len(labels), bool)
        spacing = nodes.grid.voxel * (nodes.shares.sum() / _MOST_INSIDE) ** (1 / 3)
        spacing, shares = max(spacing, priors.UNEVEN_LENGTH), nodes.shares
        self._spacings = {UNEVEN: spacing, ORGANS: max(priors.ORGANS_LENGTH, spacing)}
        self._bumps: dict[str, list[Bumps]] = {}
        if uncertain.uneven:
            self._bumps[UNEVEN] = self._two_scales(UNEVEN, shares.sum(axis=0))
            # A tissue's mean has a parameter of its own.
            self._means = shares / shares.sum(axis=1, keepdims=True)
            self._portions = (shares / shares.sum(axis=0)).astype("f4")
            self._offsets = self._sums(UNEVEN, self._means.T[None], np.ones_like(shares[:1]))
        if uncertain.organs and self._is_soft.sum() > 1:
            organs = np.argsort(shares.sum(axis=1) * self._is_soft)[-self._is_soft.sum() : -1]
            self.is_organ[organs] = True
            self._bumps[ORGANS] = self._two_scales(ORGANS, shares[organs].sum(axis=0))
        ends = np.cumsum([0, *(_MAPS[k] * sum(map(len, own)) for k, own in self._bumps.items())])
        self.kinds = dict(zip(self._bumps, map(slice, ends, ends[1:]), strict=True))

    def field(self, logs: Floats, weights: Floats) -> Field:
        """With each tissue's log μa and log μs′ changed by `logs`."""
        labels, gradients = self._volume.labels, None
        # Attenuation is nearly linear in the roots of the optics, so the modes add to those.
        roots = (1 + self.uneven(weights) / 2).clip(_LEAST_ROOT)
        if ORGANS in self.kinds:
            labels = self._moved(self.moves(weights).T)
            gradients = np.array([self.gradient(each, labels) for each in self._by_tissue(logs)])
        uneven = self.kinds.get(UNEVEN, slice(0)).stop
        return Field(labels, 2 * np.log(roots), _Basis(self, gradients), weights, uneven)

    def split(self, optics: Floats) -> tuple[Floats, Field | None]:
        """Each tissue's two log changes, and the field of the weights that follow those."""
        tissues, weights = np.split(optics, [2 * len(self._labels)])
        logs = tissues.reshape(-1, 2)
        return logs, self.field(logs, weights) if self.kinds else None

    def _by_tissue(self, logs: Floats) -> Floats:
        """[2, tissue]: log μa and log 1/3D."""
        media = [self._volume.media[label] for label in self._labels]
        mua, musp = (np.exp(logs) * [(m.mua, m.musp) for m in media]).T
        return np.log([mua.clip(_CLEAR), transport(mua, musp, np.array([m.g for m in media]))])

    def of_detail(self, slopes: Floats, logs: Floats, labels: Labels) -> dict[str, float]:
        """For each kind, the deviation that one further, finer scale of its field would give to a
        value with these `slopes` [2, node]."""
        maps = {UNEVEN: slopes * _SIZES}
        if ORGANS in self.kinds:
            each = zip(slopes, self._by_tissue(logs), strict=True)
            maps[ORGANS] = np.sum([own * self.gradient(x, labels) for own, x in each], axis=0)
        nodes, deviations = self._nodes, {}
        for kind in self.kinds:
            width = self._spacings[kind] / _BROAD / nodes.grid.voxel / 2**0.5
            bell = np.exp(-((np.arange(-int(3 * width) - 1, int(3 * width) + 2) / width) ** 2) / 2)
            sums = np.array([nodes.on_grid(each) for each in maps[kind]])
            for axis in 1, 2, 3:
                sums = ndimage.convolve1d(sums, bell / np.linalg.norm(bell), axis, mode="constant")
            deviations[kind] = float(np.linalg.norm(sums)) / (2 * _BROAD ** _FALLS[kind]) ** 0.5
        return deviations

    def gradient(self, values: Floats, labels: Labels) -> Floats:
        """[axis, node]: of such a map, across the borders between soft tissues."""
        nodes, shares = self._nodes, self._nodes.shares_of(labels)
        soft = self._is_soft @ shares
        totals, weights = (
            ndimage.gaussian_filter(nodes.on_grid(x), _BLUR / nodes.grid.voxel, mode="constant")
            for x in (values * self._is_soft @ shares, soft)
        )
        slopes = np.gradient(totals / np.maximum(weights, 1e-12), nodes.grid.voxel)
        return (
            np.array([each[nodes.cubes] for each in slopes]) * soft / shares.sum(axis=0)
        ).astype("f4")

    @cached_property
    def _soft(self) -> Labels:
        """The nearest soft tissue, everywhere."""
        labels = self._volume.labels
        others = ~np.isin(labels, self._labels[self._is_soft])
        nearest = ndimage.distance_transform_edt(
            others, return_distances=False, return_indices=True
        )
        return labels[tuple(nearest)]

    def _moved(self, moves: Floats) -> Labels:
        """The labels, with the soft tissues moved by so many mm [node, axis]."""
        stated = self._volume.labels
        if not moves.any():
            return stated
        voxels = np.argwhere(stated)
        # Rounded alike, all voxels of a border would stay until it has moved by half of one.
        dither = voxels @ circulant(_DITHER) % 1 - 0.5
        places = voxels + 0.99 * dither - self._nodes.to_voxels @ moves / self._volume.grid.voxel
        labels = stated.copy()
        labels[stated > 0] = ndimage.map_coordinates(self._soft, places.T, order=0, mode="nearest")
        return np.where(self._soft == stated, labels, stated)

    def uneven(self, weights: Floats) -> Floats:
        """[2, node]: the change of the log optics by all modes' `weights`, but for the moves."""
        if UNEVEN not in self.kinds:
            return np.zeros((2, len(self._nodes.numbers)))
        maps = self._maps(UNEVEN, weights)
        return (maps - maps @ self._means.T @ self._portions) * _SIZES

    def moves(self, weights: Floats) -> Floats:
        """[axis, node], in mm."""
        return self._maps(ORGANS, weights)

    def by_uneven(self, values: Floats) -> Floats:
        """[mode, k]: the sums of those of `UNEVEN` with `values` [2, node, k]."""
        ones = np.ones((1, values.shape[1]), "f4")
        sums = [self._sums(UNEVEN, each[None], ones) for each in values]
        return np.vstack((sums - self._offsets @ (self._portions @ values)) * _SIZES[:, None])

    def by_moves(self, gradients: Floats, values: Floats) -> Floats:
        """[mode, k]: how those of `ORGANS` change the sums of `values` [map, node, k] with maps
        that have these `gradients` [map, axis, node]."""
        return -np.vstack([self._sums(ORGANS, values, gradients[:, axis]) for axis in range(3)])

    def _two_scales(self, kind: str, shares: Floats) -> list[Bumps]:
        """The fine and the broad bumps that reach the nodes with these shares."""
        nodes, spacing = self._nodes, self._spacings[kind]
        given = nodes.grid, nodes.numbers, nodes.on_grid(shares) > 0.25
        return [Bumps(*given, spacing * each, _REACH) for each in (1, _BROAD)]

    def _maps(self, kind: str, weights: Floats) -> Floats:
        (fine, broad), each = self._bumps[kind], np.split(weights[self.kinds[kind]], _MAPS[kind])
        maps = [fine.field(own[: len(fine)]) + broad.field(own[len(fine) :]) for own in each]
        return np.array(maps) / 2**0.5

    def _sums(self, kind: str, values: Floats, factors: Floats) -> Floats:
        return np.vstack([bumps.sums(values, factors) for bumps in self._bumps[kind]]) / 2**0.5


class _Basis(NamedTuple):
    """The `modes`, in a body whose log optics have these `gradients` [2, axis, node] if organs
    may move."""

    modes: Modes
    gradients: Floats | None

    def combined(self, weights: Floats) -> Floats:
        change = self.modes.uneven(weights)
        if self.gradients is None:
            return change
        return change - np.sum(self.gradients * self.modes.moves(weights), axis=1)

    def sums(self, values: Floats) -> Floats:
        parts = [self.modes.by_uneven(values)] if UNEVEN in self.modes.kinds else []
        if self.gradients is not None:
            parts.append(self.modes.by_moves(self.gradients, values))
        return np.vstack(parts)
