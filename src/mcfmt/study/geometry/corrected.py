"""Labels that mcfmt wrote and a user corrected, back in the anatomy's world."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mcfmt.errors import InputError, concerning
from mcfmt.io.formats.masks import has_frame, read_layers, voxels_of
from mcfmt.io.formats.volumes import World, world_of
from mcfmt.scene.voxelise.resample import Image
from mcfmt.text import name_key


def read_corrected(path: Path, names: Mapping[int, str], world: World | None) -> Image:
    """`names` has the tissue of each number in the file, and the result holds those numbers.

    Segments that are named after tissues go by their names, since Slicer renumbers them.
    """
    if not has_frame(path):
        raise InputError(f"{path}: does not say where it lies; save it as NIfTI or NRRD")
    image, segments = read_layers(path, None, None)
    by_name = {_key(name): number for number, name in names.items()}
    # Slicer's default names include bone.
    is_named = 2 * sum(_key(each.name) in by_name for each in segments) >= len(segments)
    numbered = [(by_name.get(_key(s.name), 0) if is_named else s.value, s) for s in segments]
    labels = np.zeros(image.values.shape[:3], np.uint8)
    with concerning(path):
        if unknown := [s.name or s.value for number, s in numbered if number not in names]:
            raise InputError(
                f"its segments {unknown[:12]} are no tissues of this anatomy; rename them, or "
                "add each to corrected.labels, as in {11: tumour}"
            )
        # Where segments overlap, an organ covers the body, which has the lowest number.
        for number, segment in sorted(numbered):
            labels[voxels_of(image.values, segment)] = number
    # Our NIfTI of a body without a world holds the study's coordinates.
    image.affine[:2] *= 1 if world_of(path) == (world or "RAS") else -1
    return Image(labels, image.affine)


def _key(name: str) -> str:
    return name_key(name.replace("_", " "))
