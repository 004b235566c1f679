"""The stages that make a Jacobian's two factors: from our photons, by diffusion, or from MCX."""

from collections.abc import Mapping, Sequence

import numpy as np

from mcfmt.analysis.rehearsal import Draw
from mcfmt.data.greens import Factors, Greens
from mcfmt.data.simulation import Simulation
from mcfmt.io.formats.mcx.output import read_mc2
from mcfmt.jobs.settings import InputFile
from mcfmt.progress import Progress
from mcfmt.scene.anatomy import Anatomy, Optodes
from mcfmt.scene.grid import Grid
from mcfmt.scene.optodes import Optode, names_of
from mcfmt.scene.region import integrate, per_tissue, tissue_volume
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume
from mcfmt.scene.voxelise.resample import Image
from mcfmt.study.plan import Frame
from mcfmt.transport.stacking import stack


def stack_functions(
    anatomy: Anatomy,
    optodes: Optodes,
    runs: Mapping[str, Sequence[Simulation]],
    exits: bool,
    draw: Draw | None,
) -> Factors:
    """`exits` says that the sources' runs tallied the light that left the body."""
    (_, lit, sources), (_, seen, detectors) = anatomy.placed(optodes)
    if draw:
        detectors = [draw.optode(seen, detector) for detector in optodes["detector"]]
    emission = stack(names_of(detectors), runs["detector"], seen)
    if not sources:
        return Factors(emission._none(), emission)
    return Factors(
        stack(names_of(sources), runs["source"], lit, detectors if exits else ()), emission
    )


def diffuse(
    anatomy: Anatomy,
    optodes: Optodes,
    region: Grid,
    *,
    ignored: Sequence[str],
    mesh_size: float,
    exits: bool,
    frequencies: Sequence[float] = (),
) -> Factors:
    from mcfmt.fem.solve import Diffusion, warn_of_broken_assumptions

    factors, equation, sides = [], None, list(anatomy.without(ignored).placed(optodes))
    for role, volume, placed in (side for side in sides if side[2]):
        if equation is None or equation.volume.media != volume.media:
            equation = Diffusion(volume, region, mesh_size)
            warn_of_broken_assumptions(volume, lambda k: f"tissue {anatomy.tissues[k - 1].name}")
        readers = sides[1][2] if role == "source" and exits else []
        progress = Progress(f"{role}s by diffusion", interval=15)
        factors.append(equation.greens(placed, readers, progress, frequencies))
    return Factors(factors[0] if factors[1:] else factors[0]._none(), factors[-1])


def _gain(volume: Volume, optode: Optode) -> Floats:
    """From an optode's fluence to its Green's function, in each voxel; zero outside."""
    return volume._per_voxel(lambda m: optode.gain(m.n, volume.n_outside))


def import_mc2(
    anatomy: Anatomy,
    optodes: Optodes,
    region: Grid,
    files: Mapping[str, Sequence[InputFile]],
    *,
    frame: Frame,
    to_fluence: float,
) -> Factors:
    factors = []
    for role, volume, placed in anatomy.placed(optodes):
        tissue, values = tissue_volume(volume, region), np.empty((len(placed), *region.shape), "f4")
        for row, (optode, file) in enumerate(zip(placed, files[role], strict=True)):
            light = Image(read_mc2(file.path, frame.shape), frame.affine).sampled(volume.grid)
            fluence = light * _gain(volume, optode) * to_fluence
            values[row] = per_tissue(integrate(fluence, volume.grid, region), tissue)
        factors.append(Greens(names=names_of(placed), values=values, grid=region, tissue=tissue))
    return Factors(*factors)
