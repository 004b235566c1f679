"""Fluence in MCX's files: .mc2 is float32 without a header, in Fortran order (x, y, z, gate)."""

import math
from pathlib import Path

import numpy as np

from mcfmt.atomic import replacing
from mcfmt.errors import InputError
from mcfmt.io.formats.mcx.scene import Scene
from mcfmt.io.formats.volumes import NIFTI, is_kind, write_nifti
from mcfmt.scene.vectors import Floats
from mcfmt.text import parsing


def write_output(path: Path, scene: Scene, fluence: Floats) -> None:
    """The quantity that the scene's OutputType names."""
    volume, seconds = scene.volume, scene.seconds
    values = fluence.reshape(*volume.grid.shape, -1)
    if scene.output == "fluence rate":
        values = values / seconds
    elif scene.output == "energy":
        mua = volume._per_voxel(lambda medium: medium.mua, np.float32)
        values = values * mua[..., None] * volume.grid.voxel**3
    if is_kind(path, NIFTI):
        write_nifti(path, values, volume.grid, f"simulated {scene.output}", seconds=seconds)
    else:
        with replacing(path) as scratch:
            scratch.write_bytes(values.astype("<f4").tobytes(order="F"))


def count_gates(path: Path, shape: tuple[int, ...]) -> int:
    with parsing(path, "an .mc2 file"):
        gates, rest = divmod(size := path.stat().st_size, 4 * math.prod(shape))
    if rest or not gates:
        raise InputError(
            f"{path}: its {size:,} bytes are no whole number of gates on the anatomy's "
            f"{list(shape)} voxels; run MCX on the same volume"
        )
    return gates


def read_mc2(path: Path, shape: tuple[int, ...]) -> Floats:
    """The sum over all gates."""
    shape = (*shape, count_gates(path, shape))
    total = np.memmap(path, "<f4", "r", shape=shape, order="F").sum(axis=-1, dtype=float)
    if not np.isfinite(total).all() or not (total > 0).any():
        raise InputError(f"{path}: holds no light, or values that are not finite; run MCX again")
    return np.asarray(total)
