"""Whether dye is dense enough to absorb a share of its own excitation and emission."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mcfmt.inference import priors
from mcfmt.scene.grid import Grid
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume


class Absorption(NamedTuple):
    """The dye's μa for a unit of the image. Unless it `is_known`, it is only typical."""

    excitation: float
    emission: float
    is_known: bool = True

    def of(self, image: Floats) -> Floats:
        """[wavelength, x, y, z]."""
        return np.multiply.outer(self[:2], image)


USUAL_ABSORPTION = Absorption(
    priors.USUAL_ABSORPTION,
    priors.USUAL_ABSORPTION * priors.USUAL_DYE[1] / priors.USUAL_DYE[0],
    is_known=False,
)


def shadow_of_both(bands: Floats, tissue: Floats, grid: Grid, bodies: Sequence[Volume]) -> float:
    """The share of its light that dye absorbs, from its μa and the body at both wavelengths."""
    lost = [next(_lost(mua, tissue, grid, body)) for mua, body in zip(bands, bodies, strict=True)]
    return 1 - 1 / float(np.prod(np.add(1, lost)))


def uncollided_shadow(bands: Floats, tissue: Floats, grid: Grid, bodies: Sequence[Volume]) -> float:
    """The log of the further factor by which it dims itself before its light is diffuse."""
    lost = (_lost(mua, tissue, grid, body) for mua, body in zip(bands, bodies, strict=True))
    return float(sum(np.log1p(straight / (1 + diffuse)) for diffuse, straight in lost))


def _lost(absorption: Floats, tissue: Floats, grid: Grid, volume: Volume) -> Iterator[float]:
    """The dye's mean of ∫ μa(r′) G(r − r′) dV′, for dye of this μa in each bin.

    The first has diffusion's G for the tissue around it, and the second that of uncollided light.
    """
    if not (dye := np.maximum(absorption, 0) * tissue).any():
        yield from (0.0, 0.0)
        return
    mua, musp = (
        np.average(per_tissue(integrate(values, volume.grid, grid), tissue), weights=dye)
        for values in (volume._per_voxel(lambda m: m.mua), volume._per_voxel(lambda m: m.musp))
    )
    sizes, total = [2 * size for size in grid.shape], mua + musp
    steps = np.ix_(*(np.minimum(np.arange(n), n - np.arange(n)) * grid.voxel for n in sizes))
    distance = np.sqrt(sum(step**2 for step in steps))
    spectrum = np.fft.rfftn(dye, sizes, (0, 1, 2))

    def mean(green: Floats) -> float:
        lost = np.fft.irfftn(spectrum * np.fft.rfftn(green / (4 * np.pi)), sizes, (0, 1, 2))
        return float(np.average(lost[tuple(map(slice, grid.shape))], weights=dye))

    # Within one cube of unit side, the mean of 1/r is 1.88, and that of 1/r² is 2.37².
    r, s = (np.maximum(distance, grid.voxel / each) for each in (1.88, 2.37))
    yield mean(3 * total * np.exp(-np.sqrt(3 * mua * total) * r) / r)
    yield mean(np.exp(-total * s) / s**2)
