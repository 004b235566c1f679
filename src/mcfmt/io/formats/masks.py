"""One segment of a mask or a label image, as 3D Slicer and ITK-SNAP save them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError, concerning
from mcfmt.io.formats.images import nifti, nrrd
from mcfmt.io.formats.images.nrrd import Segment
from mcfmt.io.formats.volumes import NRRD, is_kind, read_image, require_one_frame, world_of
from mcfmt.scene.vectors import Vector
from mcfmt.scene.voxelise.resample import Image
from mcfmt.text import name_key

_MOST_LABELS, _MOST_LISTED = 255, 20
_ROUNDING = 1e-3  # how far from whole a label may lie after a passage through floats


def has_frame(path: Path) -> bool:
    """A file that is missing counts as having one, so that its reader names the fault."""
    if is_kind(path, NRRD):
        return nrrd.has_frame(path)
    return bool(world_of(path)) or not path.exists()


def read_segments(
    path: Path, wanted: Sequence[str], transform: nifti.Transform | None, spacing: Vector | None
) -> Image:
    """The union of the segments with these names or numbers, in the file's own world.

    A file with one segment needs none named. One without a frame takes `spacing`.
    """
    segments: list[Segment] = []
    if not has_frame(path):
        image = read_image(path, spacing=spacing)
    elif is_kind(path, NRRD) and (layered := nrrd.read_layers(path))[1]:
        image, segments = layered
    else:
        if not transform:
            require_one_frame(path, may_move=True)
        image = read_image(path, transform=transform)
    with concerning(path):
        layers = image.values.reshape(*image.values.shape[:3], -1)
        numbers = _labels_in(layers)
        if not numbers:
            raise InputError("is empty; paint the region, and save it again")
        segments = segments or [Segment("", 0, number) for number in numbers]
        filled = [each for each in segments if each.value in numbers]
        if not wanted and len(filled) > 1:
            filled = [each for each in filled if _voxels(layers, each).any()]
        if not wanted and len(filled) != 1:
            raise InputError(f"holds several regions; give segment as one of {_listed(filled)}")
        inside = np.zeros(layers.shape[:3], bool)
        for segment in [_named(segments, name) for name in wanted] or filled:
            if not (own := _voxels(layers, segment)).any():
                raise InputError(f"its segment {segment.name!r} is empty; paint it")
            inside |= own
        return Image(inside, image.affine)


def _labels_in(layers: NDArray[Any]) -> list[int]:
    """The numbers other than zero."""
    present = np.unique(layers[layers != 0]).astype(float)
    whole = np.rint(present)
    is_whole = np.isfinite(present).all() and np.allclose(present, whole, 0, _ROUNDING)
    numbers = np.unique(whole[whole != 0])
    if not is_whole or np.any(numbers < 0) or len(numbers) > _MOST_LABELS:
        raise InputError(
            f"is no mask: it holds {len(present):,} values from {present[0]:g} to {present[-1]:g}; "
            "give a segmentation, with 0 outside and a whole number for each region"
        )
    return [int(number) for number in numbers]


def _voxels(layers: NDArray[Any], segment: Segment) -> NDArray[np.bool_]:
    if segment.layer >= layers.shape[3]:
        raise InputError(f"lacks the layer of {segment.name!r}; save it again from Slicer")
    layer = layers[..., segment.layer]
    return (np.rint(layer) if layer.dtype.kind == "f" else layer) == segment.value


def _named(segments: Sequence[Segment], name: str) -> Segment:
    """By its exact name, or else by its name in any letter case, or else by its number."""
    found = (
        [each for each in segments if each.name == name]
        or [each for each in segments if each.name and name_key(each.name) == name_key(name)]
        or [each for each in segments if str(each.value) == name_key(name)]
    )
    if not found:
        raise InputError(f"has no segment {name!r}; give one of {_listed(segments)}")
    if found[1:]:
        raise InputError(f"{name!r} may be any of {_listed(found)}; choose it by a name of its own")
    return found[0]


def _listed(segments: Sequence[Segment]) -> str:
    names = [repr(each.name) if each.name else str(each.value) for each in segments]
    return ", ".join(names[:_MOST_LISTED]) + ", …" * (len(names) > _MOST_LISTED)
