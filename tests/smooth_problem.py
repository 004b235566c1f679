"""A small inverse problem with its dense matrix."""

import numpy as np

from mcfmt import Greens, Grid, Jacobian, Measurements

GRID = Grid((4, 6, 5), 1.0)
TISSUE = np.ones(GRID.shape)
TISSUE[3], TISSUE[:, 4] = 0.5, 0  # partly filled voxels, and a gap that splits the body in two


def functions(count, x, seed):
    """Smooth kernels, like diffuse light from optodes on the plane `x`."""
    cx, cy, cz = GRID.centres()
    places = np.random.default_rng(seed).random((count, 2)) * (6, 5)
    distances = np.array(
        [np.sqrt((cx - x) ** 2 + (cy - y) ** 2 + (cz - z) ** 2) for y, z in places]
    )
    names = tuple(f"o{k}" for k in range(count))
    return Greens(
        names=names, values=np.exp(-0.3 * distances) / distances, grid=GRID, tissue=TISSUE
    )


EXCITATION, EMISSION = functions(18, -1, 1), functions(21, 5, 2)
JACOBIAN = Jacobian(EXCITATION, EMISSION)
DENSE = np.einsum("sxyz,dxyz,xyz->sdxyz", EXCITATION.values, EMISSION.values, TISSUE)
DENSE = DENSE.reshape(JACOBIAN.shape)
BODY = np.flatnonzero(TISSUE)
TRUTH = np.exp(-sum((c - m) ** 2 for c, m in zip(GRID.centres(), (2, 2, 2.5), strict=True)) / 3)
TRUTH = TRUTH * (TISSUE > 0)


def noisy(level, seed=1):
    clean = DENSE @ TRUTH.ravel()
    noise = level * clean.mean() * np.random.default_rng(seed).standard_normal(len(clean))
    return Measurements(JACOBIAN.pairs, clean + noise)
