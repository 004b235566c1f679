"""Green's functions of the diffusion equation, in the units of Monte Carlo's.

Across a change of index it is u = Φ/n² that is continuous, so the equation is written for u:

    −∇·(n² D ∇u) + n² μa u = q,    D = 1 / 3(μa + μs′),    −D ∂u/∂ν = u / 2A on the surface.

For modulated light, the second term's μa gains iωn/c.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab, cg, splu

from mcfmt.data.greens import Greens, Transfer, over_steady
from mcfmt.errors import InputError, number
from mcfmt.fem.elements import FACES, Mesh
from mcfmt.fem.loads import transport_coefficient, weighted_points
from mcfmt.fem.slabs import Slabs, bytes_of_slabs
from mcfmt.scene.grid import Grid
from mcfmt.scene.medium import SPEED_OF_LIGHT
from mcfmt.scene.optodes import Detector, Optode, names_of
from mcfmt.scene.region import bin_of_each_voxel, per_tissue, tissue_volume
from mcfmt.scene.sensors import checked_frequencies
from mcfmt.scene.surface.boundary import escape
from mcfmt.scene.surface.normals import faces_of
from mcfmt.scene.surface.placement import place_all
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume

logger = logging.getLogger(__name__)

# Beyond this a factorisation needs gigabytes, and conjugate gradients take over.
MOST_NODES_TO_FACTOR = 80_000
_MOST_SLAB_BYTES = 2**28
_SOLVED_TOGETHER = 48  # they share one pass over the factors
# The usual conditions for diffusion: μs′ ≥ 10 μa, and a transport length small beside the body.
_LEAST_SCATTERING_OVER_ABSORPTION = 10
_LEAST_TRANSPORT_LENGTHS_ACROSS = 5

Solver = Callable[[Sequence[sparse.csr_array]], Iterator[Floats]]


def diffusion(
    volume: Volume,
    optodes: Sequence[Optode],
    *,
    region: Grid | None = None,
    detectors: Sequence[Detector] = (),
    frequencies: Sequence[float] = (),
    mesh_size: float = 1.0,
    progress: Callable[[int, int], None] | None = None,
) -> Greens:
    """As `monte_carlo`, but by the diffusion approximation on linear tetrahedral elements.

    The elements' edge is the largest whole number of voxels within `mesh_size` mm, or one voxel.
    It warns of tissues in which the approximation does not hold.
    """
    equation = Diffusion(volume, region, mesh_size)
    warn_of_broken_assumptions(volume, lambda label: f"label {label}")
    return equation.greens(optodes, detectors, progress, checked_frequencies(frequencies))


class Diffusion:
    """One body's equation, factored once for any optodes."""

    def __init__(self, volume: Volume, region: Grid | None, mesh_size: float) -> None:
        factor = max(1, int(number("mesh_size", mesh_size, above=0) / volume.grid.voxel + 1e-9))
        self.volume, self.grid, self.mesh = volume, region or volume.grid, Mesh(volume.grid, factor)
        self.tissue = tissue_volume(volume, self.grid)

    @cached_property
    def _solve(self) -> Solver:
        return _solver(_system(self.volume, self.mesh), self.mesh.nodes)

    @cached_property
    def integrals(self) -> dict[str, sparse.csr_array]:
        """Over each bin. A source's function is Φ = n² u; by symmetry, a detector's is u."""
        volume, size = self.volume, self.grid.size
        bins = bin_of_each_voxel(volume.grid, self.grid)
        voxels = np.nonzero((volume.labels > 0) & (bins < size))
        means, columns = self.mesh.voxel_means(np.transpose(voxels)), np.arange(len(voxels[0]))
        sums = sparse.csr_array(
            (np.full(len(columns), volume.grid.voxel**3), (bins[voxels], columns)),
            (size, len(columns)),
        )
        squares = sparse.diags_array(volume._per_voxel(lambda m: m.n**2)[voxels])
        return {"source": sums @ squares @ means, "detector": sums @ means}

    def greens(
        self,
        optodes: Sequence[Optode],
        detectors: Sequence[Detector],
        progress: Callable[[int, int], None] | None,
        frequencies: Sequence[float] = (),
    ) -> Greens:
        if not optodes:
            raise InputError("optodes is empty; give at least one source or detector")
        volume = self.volume
        loads, readers = (
            [_load(volume, self.mesh, optode) for optode in place_all(volume, group)]
            for group in (optodes, detectors)
        )
        roles = [optode.role for optode in optodes]
        values, collected = self._light(self._solve, roles, loads, readers, progress)
        steady = Greens(
            names=names_of(optodes),
            values=values,
            grid=self.grid,
            tissue=self.tissue,
            collected=collected if readers else None,
            detectors=names_of(detectors),
        )
        if not frequencies:
            return steady
        matrix, delay = _system(volume, self.mesh), delay_matrix(volume, self.mesh)
        each = (matrix + 2e-3j * np.pi * frequency * delay for frequency in frequencies)
        waves = [self._light(_solver(m, self.mesh.nodes), roles, loads, readers) for m in each]
        inside, leaving = (np.array(part) for part in zip(*waves, strict=True))
        transfer = over_steady(inside, values), over_steady(leaving, collected) if readers else None
        return replace(steady, _transfer=Transfer(tuple(frequencies), *transfer))

    def _light(
        self,
        solve: Solver,
        roles: Sequence[str],
        loads: Sequence[sparse.csr_array],
        readers: Sequence[sparse.csr_array],
        progress: Callable[[int, int], None] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """In each bin, and at each reader."""
        shape, per_volume = self.grid.shape, per_tissue(np.ones(self.grid.shape), self.tissue)
        for first in range(0, len(loads), _SOLVED_TOGETHER):
            for row, solution in enumerate(solve(loads[first:][:_SOLVED_TOGETHER]), first):
                if row == 0:
                    values = np.empty(
                        (len(loads), *shape), "c8" if np.iscomplexobj(solution) else "f4"
                    )
                    collected = np.empty((len(loads), len(readers)), solution.dtype)
                values[row] = (self.integrals[roles[row]] @ solution).reshape(shape) * per_volume
                collected[row] = [(reader @ solution)[0] for reader in readers]
                if progress:
                    progress(row + 1, len(loads))
        return values, collected


def _load(volume: Volume, mesh: Mesh, optode: Optode) -> sparse.csr_array:
    """One row: the optode's right-hand side, which for a detector also reads a solution."""
    pairs = list(weighted_points(volume, optode, mesh.factor * volume.grid.voxel / 2))
    if not pairs:
        raise InputError(f"optode {optode.name} is far wider than the body; make it smaller")
    points, weights = map(np.array, zip(*pairs, strict=True))
    return sparse.csr_array(weights[None]) @ mesh.at_points(volume.grid.coordinates(points))


def warn_of_broken_assumptions(volume: Volume, name_of: Callable[[int], str]) -> None:
    thickness = min(volume.grid.shape) * volume.grid.voxel
    for label in np.unique(volume.labels[volume.labels > 0]).tolist():
        medium = volume.media[label]
        if medium.musp * thickness < _LEAST_TRANSPORT_LENGTHS_ACROSS:
            reason = f"it scatters too little for a body {thickness:g} mm thick"
        elif medium.musp < _LEAST_SCATTERING_OVER_ABSORPTION * medium.mua:
            reason = "it scatters less than ten times as much as it absorbs"
        else:
            continue
        where = f"{name_of(label)} (mua {medium.mua:g}, musp {medium.musp:g} /mm)"
        logger.warning("diffusion theory is unreliable in %s: %s", where, reason)


def _system(volume: Volume, mesh: Mesh) -> sparse.csr_array:
    spread = mesh.stiffness(volume._per_voxel(lambda m: m.n**2 / (3 * transport_coefficient(m))))
    absorption = absorption_matrix(mesh, volume._per_voxel(lambda m: m.n**2 * m.mua))
    return spread + absorption + leak_matrix(volume, mesh)


def absorption_matrix(mesh: Mesh, values: Floats) -> sparse.csr_array:
    """With the consistent mass matrix light decays too fast, and with the lumped one too slowly,
    by equal amounts at leading order. Their mean keeps 1 mm elements accurate in dark tissue."""
    mass = mesh.mass(values)
    return (mass + sparse.diags_array(mass.sum(axis=1))) / 2


def delay_matrix(volume: Volume, mesh: Mesh) -> sparse.csr_array:
    """Times a rate s in 1/ns, it weights the light of each time t by exp(−st)."""
    return absorption_matrix(mesh, volume._per_voxel(lambda m: m.n**3 / SPEED_OF_LIGHT))


def leak_matrix(volume: Volume, mesh: Mesh) -> sparse.csr_array:
    leak = volume._per_voxel(lambda m: m.n**2 * escape(m.n / volume.n_outside))
    outside, matrix = np.pad(volume.labels, 1) == 0, sparse.csr_array((mesh.size, mesh.size))
    faces = faces_of(volume)
    for axis, side in FACES:
        areas, own = np.ones(outside.shape, np.float32), faces.axes == axis
        areas.flat[faces.cells[own] + (1 - side) * faces.strides[axis]] = faces.areas[own]
        exposed = (np.roll(outside, 1 - 2 * side, axis) * areas)[1:-1, 1:-1, 1:-1]
        matrix += mesh.surface(leak * exposed, axis, side)
    return matrix


def _solver(matrix: sparse.csr_array, shape: tuple[int, ...]) -> Solver:
    diagonal, real = matrix.diagonal().real, matrix.dtype.kind == "f"
    nodes = np.flatnonzero(diagonal > 1e-12 * diagonal.max())  # the others touch no tissue
    if (
        real
        and len(nodes) <= MOST_NODES_TO_FACTOR
        and bytes_of_slabs(matrix, shape) <= _MOST_SLAB_BYTES
    ):
        slabs = Slabs(matrix, shape)
        return lambda loads: iter(slabs.solve(sparse.vstack(loads).toarray()))
    scale = sparse.diags_array(diagonal[nodes] ** -0.5)
    scaled = scale @ matrix[nodes][:, nodes] @ scale
    factors = None
    if len(nodes) <= MOST_NODES_TO_FACTOR:
        symmetric = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
        factors = splu(scaled.tocsc(), permc_spec="MMD_AT_PLUS_A", **symmetric)

    def iterate(right: Floats) -> Floats:
        # Fluence spans many decades across a body, and the dimmest must be right too.
        found, failed = (cg if real else bicgstab)(scaled, right, rtol=1e-13)
        if failed:
            raise InputError("the diffusion solver did not converge; use a larger mesh_size")
        return found

    def solve(loads: Sequence[sparse.csr_array]) -> Iterator[Floats]:
        rights = (sparse.vstack(loads, "csr")[:, nodes] @ scale).toarray().astype(matrix.dtype)
        for found in factors.solve(rights.T).T if factors else map(iterate, rights):
            solution = np.zeros(len(diagonal), matrix.dtype)
            solution[nodes] = scale @ found
            yield solution

    return solve
