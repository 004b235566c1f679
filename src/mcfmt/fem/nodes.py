"""A mesh's nodes as a grid on which fields are given, and a body's departure from its tissues."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats, point
from mcfmt.scene.volume import Labels

if TYPE_CHECKING:  # scikit-fem is slow to import
    from mcfmt.fem.elements import Mesh


class Basis(Protocol):
    """Modes of the log optics at the nodes."""

    def combined(self, weights: Floats) -> Floats:
        """[2, node]: their weighted sum."""

    def sums(self, values: Floats) -> Floats:
        """[mode, k]: of each one's product with `values` [2, node, k]."""


class Field(NamedTuple):
    """The tissues lie at `labels`, and `logs` [2, node] changes log μa and log 1/3D.

    Slopes are taken by the `weights` of the `modes`, which stand for both. So many
    of the first are `uneven`, and make the `logs`.
    """

    labels: Labels
    logs: Floats
    modes: Basis
    weights: Floats
    uneven: int


class Nodes:
    """Those that touch the body: `numbers` in the mesh, and the `cubes` of `grid` around them."""

    def __init__(self, mesh: "Mesh", labels: Labels, tissues: Sequence[int]) -> None:
        self._mesh, self._labels, self._tissues = mesh, labels, tissues
        means = mesh.voxel_means(np.argwhere(labels))
        self.numbers = np.unique(means.indices)
        self.to_voxels = means[:, self.numbers]  # [voxel of the body, node]
        cell = mesh.factor * mesh.grid.voxel
        self.grid = Grid(mesh.nodes, cell, point("origin", np.subtract(mesh.grid.origin, cell / 2)))
        self.cubes = np.unravel_index(self.numbers, mesh.nodes)

    def shares_of(self, labels: Labels) -> Floats:
        """[tissue, node]: how much of each cube these labels of the same body fill."""
        each = np.equal.outer(labels[labels > 0], self._tissues) / self._mesh.factor**3
        return (self.to_voxels.T @ each).T

    @cached_property
    def shares(self) -> Floats:
        return self.shares_of(self._labels)

    def on_grid(self, values: Floats) -> Floats:
        full = np.zeros(self.grid.shape)
        full[self.cubes] = values
        return full
