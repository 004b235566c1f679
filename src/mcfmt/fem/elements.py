"""Linear tetrahedral elements on cubic cells of k³ voxels.

The mesh need not follow the anatomy: each element's matrices are integrated exactly over the
voxels of tissue within it. That works because cutting cubes into six tetrahedra about their main
diagonal (Kuhn's triangulation) gives nested meshes, so a cell's functions are a voxel's too.

A cube has four main diagonals, and light would fade faster along the chosen one. So every matrix
is the mean over the four triangulations. Their stiffness still ties a node to its six nearest
neighbours only, and light would fade faster obliquely than along the axes. So two thirds of it come
from the two regular tetrahedra inscribed in the cell, which cancels that at leading order.
"""

import itertools
from collections.abc import Callable
from functools import cache

import numpy as np
import skfem
from numpy.typing import NDArray
from scipy import sparse
from skfem.models.poisson import laplace, mass

from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats

CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
STARTS = range(4)
FACES = [(axis, side) for axis in range(3) for side in (0, 1)]
_INSCRIBED_SHARE = 2 / 3


def _linear_basis(tetrahedra: NDArray[np.intp]) -> skfem.Basis:
    mesh = skfem.MeshTet(CORNERS.T.astype(float).copy(), tetrahedra.T.copy())
    return skfem.Basis(mesh, skfem.ElementTetP1())


@cache
def _unit_cube(start: int) -> skfem.Basis:
    """Cut about the diagonal from the corner `start`."""
    paths = [[0, 4 >> a, (4 >> a) + (4 >> b), 7] for a, b in itertools.permutations(range(3), 2)]
    return _linear_basis(np.array(paths) ^ start)


def _inscribed_stiffness() -> Floats:
    """Per unit volume, of the two tetrahedra on alternate corners of the unit cube."""
    basis = _linear_basis(np.array([[0, 3, 5, 6], [1, 2, 4, 7]]))
    return laplace.assemble(basis).toarray() / mass.assemble(basis).sum()


def corner_weights(local: Floats, start: int) -> Floats:
    """The eight basis functions of a cell at points [n, 3] of the unit cube."""
    local = np.abs(local - CORNERS[start])
    order = np.argsort(-local, axis=1)
    steps = -np.diff(np.take_along_axis(local, order, axis=1), axis=1, prepend=1, append=0)
    weights = np.zeros((len(local), 8))
    np.put_along_axis(weights, np.pad(np.cumsum(4 >> order, axis=1), [(0, 0), (1, 0)]), steps, 1)
    return weights[:, np.arange(8) ^ start]


class Mesh:
    """Cells of `factor`³ voxels over a grid. Values per voxel that are zero add nothing."""

    def __init__(self, grid: Grid, factor: int) -> None:
        self.grid, self.factor = grid, factor
        self._cells = -(-np.array(grid.shape) // factor)
        self.nodes = tuple(self._cells + 1)
        self.size = int(np.prod(self.nodes))
        # For each voxel of a cell: the cell's functions at that voxel's corners.
        places = np.array(list(np.ndindex(factor, factor, factor)))[:, None] + CORNERS
        local = places.reshape(-1, 3) / factor
        self._nesting = np.array([corner_weights(local, k).reshape(-1, 8, 8) for k in STARTS])
        nested, inscribed = self._nested(laplace.assemble), _inscribed_stiffness() / factor**2
        self._stiffness = (1 - _INSCRIBED_SHARE) * nested + _INSCRIBED_SHARE * inscribed
        self._mass = self._nested(mass.assemble)

    def stiffness(self, values: Floats) -> sparse.csr_array:
        return self._assemble(values, self._stiffness) * self.grid.voxel

    def mass(self, values: Floats) -> sparse.csr_array:
        return self._assemble(values, self._mass) * self.grid.voxel**3

    def surface(self, values: Floats, axis: int, side: int) -> sparse.csr_array:
        """The mass matrix over one face of each voxel."""

        def over_face(cube: skfem.Basis) -> sparse.csr_array:
            facets = cube.mesh.facets_satisfying(lambda x: x[axis] == side)
            return mass.assemble(cube.boundary(facets))

        return self._assemble(values, self._nested(over_face)) * self.grid.voxel**2

    def at_points(self, coordinates: Floats) -> sparse.csr_array:
        """Rows that evaluate a solution at points given in voxels from the origin."""
        cell = np.clip(coordinates // self.factor, 0, self._cells - 1).astype(int)
        local = np.clip(coordinates / self.factor - cell, 0, 1)
        weights = np.mean([corner_weights(local, start) for start in STARTS], axis=0)
        return self._rows(cell, weights)

    def voxel_means(self, index: NDArray[np.intp]) -> sparse.csr_array:
        """Rows that average a solution over the voxels [n, 3]."""
        sums = [mass.assemble(_unit_cube(start)).toarray().sum(axis=0) for start in STARTS]
        means = np.einsum("ka,kvai->vi", sums, self._nesting) / len(STARTS)
        cell, within = np.divmod(index, self.factor)
        return self._rows(cell, means[np.ravel_multi_index(tuple(within.T), (self.factor,) * 3)])

    def _corner_nodes(self, cells: NDArray[np.intp]) -> NDArray[np.intp]:
        corners = np.moveaxis(cells[:, None] + CORNERS, -1, 0)
        return np.ravel_multi_index(tuple(corners), self.nodes)

    def _rows(self, cells: NDArray[np.intp], weights: Floats) -> sparse.csr_array:
        entries = weights.ravel(), self._corner_nodes(cells).ravel(), 8 * np.arange(len(cells) + 1)
        return sparse.csr_array(entries, shape=(len(cells), self.size))

    def _nested(self, form: Callable[[skfem.Basis], sparse.csr_array]) -> Floats:
        """[k³, 8, 8]: what each voxel of a cell adds to the cell's matrix."""
        own = [form(_unit_cube(start)).toarray() for start in STARTS]
        return np.einsum("kvai,kab,kvbj->vij", self._nesting, own, self._nesting) / len(STARTS)

    def _assemble(self, values: Floats, per_voxel: Floats) -> sparse.csr_array:
        (nx, ny, nz), k = self._cells, self.factor
        padded = np.pad(values, [(0, -size % k) for size in self.grid.shape])
        blocks = padded.reshape(nx, k, ny, k, nz, k).transpose(0, 2, 4, 1, 3, 5)
        blocks = blocks.reshape(nx, ny, nz, k**3)
        used = blocks.any(axis=-1)
        entries = blocks[used] @ per_voxel.reshape(-1, 64)
        nodes = self._corner_nodes(np.argwhere(used))
        places = np.repeat(nodes, 8, axis=1).ravel(), np.tile(nodes, 8).ravel()
        matrix = sparse.csr_array((entries.ravel(), places), shape=(self.size, self.size))
        matrix.eliminate_zeros()
        return matrix
