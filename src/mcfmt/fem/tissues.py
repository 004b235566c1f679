"""One wavelength's diffusion equation as a sum over tissues, and its slopes by their optics.

A field multiplies μa and μa + μs′ from node to node. Each tie between two nodes takes the geometric
mean of their factors, so that no matrix is assembled again.
"""

import copy
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mcfmt.fem.elements import Mesh
from mcfmt.fem.loads import LEAST_TRANSPORT
from mcfmt.fem.node_slopes import NodeSlopes
from mcfmt.fem.nodes import Field, Nodes
from mcfmt.fem.slabs import Slabs
from mcfmt.fem.solve import absorption_matrix, delay_matrix, leak_matrix
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Labels, Volume

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]  # each one's source and detector


class Tissues:
    """`logs` are the changes of each tissue's log μa and log μs′."""

    def __init__(self, volume: Volume, mesh: Mesh, labels: Sequence[int]) -> None:
        self.volume, self.mesh, self.labels = volume, mesh, labels
        media, self.leak = [volume.media[k] for k in labels], leak_matrix(volume, mesh)
        self.stated = np.array([(medium.mua, medium.musp) for medium in media])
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
        return np.maximum((self.stated * np.exp(logs)).sum(axis=1), LEAST_TRANSPORT)

    def weighted(self, values: Floats) -> sparse.csr_array:
        return absorption_matrix(self.mesh, values * self.volume._per_voxel(lambda m: m.n**2))

    def _matrices(self, logs: Floats) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Of absorption, and of diffusion."""
        masses, stiffnesses = zip(*self._parts, strict=True)
        muas = self.stated[:, 0] * np.exp(logs[:, 0])
        return (
            sum(mua * mass for mua, mass in zip(muas, masses, strict=True)),
            sum(each / t for t, each in zip(self.transport(logs), stiffnesses, strict=True)),
        )

    def solver(self, logs: Floats, absorption: Floats | None, skin: float, fading: float) -> Slabs:
        matrix = sum(self._matrices(logs), self.leak * np.exp(skin))
        matrix = matrix + fading * delay_matrix(self.volume, self.mesh) if fading else matrix
        matrix = matrix if absorption is None else matrix + self.weighted(absorption)
        return Slabs(matrix.astype("f4"), self.mesh.nodes)  # ratios need no more digits

    def slopes(self, logs: Floats, forward: Floats, adjoint: Floats, pairs: Pairs) -> Floats:
        """[tissue, μa or μs′, pair]: −adjoint · ∂K · forward."""
        slopes = []
        each = self._parts, self.stated * np.exp(logs), self.transport(logs)
        for parts, (mua, musp), transport in zip(*each, strict=True):
            at = np.flatnonzero(parts[0].diagonal())
            absorbed, spread = (((p[at] @ forward.T).T @ adjoint[:, at].T)[pairs] for p in parts)
            spread = spread / transport**2
            slopes.append([mua * (spread - absorbed), musp * spread])
        return np.array(slopes)

    def by_nodes(self, logs: Floats, nodes: Nodes) -> NodeSlopes:
        mass, stiffness = (each[nodes.numbers][:, nodes.numbers] for each in self._matrices(logs))
        return NodeSlopes(nodes.numbers, mass.sum(axis=1), stiffness)
