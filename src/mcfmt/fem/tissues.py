"""One wavelength's diffusion equation as a sum over tissues, and its slopes by their optics.

A field multiplies μa and the transport coefficient, 1 / 3D, from node to node. Each tie between two
nodes takes the geometric mean of their factors, so that no matrix is assembled again.
"""

import copy
from collections.abc import Sequence
from operator import mul

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mcfmt.fem.elements import Mesh
from mcfmt.fem.loads import transport
from mcfmt.fem.node_slopes import NodeSlopes
from mcfmt.fem.nodes import Field, Nodes
from mcfmt.fem.slabs import Slabs
from mcfmt.fem.solve import absorption_matrix, delay_matrix, leak_matrix
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Labels, Volume

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]  # each one's source and detector
_STEP = 1e-4  # in the log optics


class Tissues:
    """`logs` are the changes of each tissue's log μa and log μs′."""

    def __init__(self, volume: Volume, mesh: Mesh, labels: Sequence[int]) -> None:
        self.volume, self.mesh, self.labels = volume, mesh, labels
        media, self.leak = [volume.media[k] for k in labels], leak_matrix(volume, mesh)
        self.stated = np.array([(medium.mua, medium.musp) for medium in media])
        self._g = np.array([medium.g for medium in media])
        self._squares = [medium.n**2 for medium in media]
        self._parts = self._assembled(volume.labels)

    def _assembled(self, labels: Labels) -> list[tuple[sparse.csr_array, sparse.csr_array]]:
        each = (
            (labels == k) * square for k, square in zip(self.labels, self._squares, strict=True)
        )
        return [(absorption_matrix(self.mesh, own), self.mesh.stiffness(own / 3)) for own in each]

    def in_field(self, field: Field, nodes: Nodes) -> "Tissues":
        other = copy.copy(self)
        if field.labels is not self.volume.labels:
            other._parts = self._assembled(field.labels)
        if field.logs.any():
            roots = np.ones((2, self.mesh.size))
            roots[:, nodes.numbers] = np.exp(field.logs * [[0.5], [-0.5]])
            absorbing, spreading = map(sparse.diags_array, roots)
            parts, other._parts = other._parts, []
            for mass, stiffness in parts:
                ties = spreading @ stiffness @ spreading
                ties -= sparse.diags_array(ties.sum(axis=1))
                other._parts.append((absorbing @ mass @ absorbing, ties))
        return other

    def like(self, changed: "Tissues") -> "Tissues | None":
        """In the field of another wavelength's equation, if their refractive indices agree."""
        other = copy.copy(self)
        other._parts = changed._parts
        return other if self._squares == changed._squares else None

    def transport(self, logs: Floats) -> Floats:
        mua, musp = (self.stated * np.exp(logs)).T
        return transport(mua, musp, self._g)

    def _coefficients(self, logs: Floats) -> Floats:
        """[2, tissue]: μa, as cells need it that are longer than the light's reach, and 3D."""
        mua, total = self.stated[:, 0] * np.exp(logs[:, 0]), self.transport(logs)
        fade = np.clip(np.sqrt(3 * mua * total) * self.mesh.factor * self.mesh.grid.voxel, 0.01, 50)
        return np.array(
            [mua * 24 * np.sinh(fade / 2) ** 2 / (np.cosh(fade) + 5) / fade**2, 1 / total]
        )

    def weighted(self, values: Floats) -> sparse.csr_array:
        return absorption_matrix(self.mesh, values * self.volume._per_voxel(lambda m: m.n**2))

    def _matrices(self, logs: Floats) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Of absorption, and of diffusion."""
        each = zip(self._coefficients(logs), zip(*self._parts, strict=True), strict=True)
        absorption, diffusion = (sum(map(mul, factors, parts)) for factors, parts in each)
        return absorption, diffusion

    def solver(self, logs: Floats, absorption: Floats | None, skin: float, fading: float) -> Slabs:
        matrix = sum(self._matrices(logs), self.leak * np.exp(skin))
        matrix = matrix + fading * delay_matrix(self.volume, self.mesh) if fading else matrix
        matrix = matrix if absorption is None else matrix + self.weighted(absorption)
        return Slabs(matrix.astype("f4"), self.mesh.nodes)  # ratios need no more digits

    def slopes(self, logs: Floats, forward: Floats, adjoint: Floats, pairs: Pairs) -> Floats:
        """[tissue, μa or μs′, pair]: −adjoint · ∂K · forward."""
        changes = [
            self._coefficients(logs + s) - self._coefficients(logs - s) for s in _STEP * np.eye(2)
        ]
        sums = []
        for parts in self._parts:
            at = np.flatnonzero(parts[0].diagonal())
            sums.append([((p[at] @ forward.T).T @ adjoint[:, at].T)[pairs] for p in parts])
        return -np.transpose(changes, (2, 0, 1)) / (2 * _STEP) @ np.array(sums)

    def by_nodes(self, logs: Floats, nodes: Nodes) -> NodeSlopes:
        mass, stiffness = (each[nodes.numbers][:, nodes.numbers] for each in self._matrices(logs))
        return NodeSlopes(nodes.numbers, mass.sum(axis=1), stiffness)
