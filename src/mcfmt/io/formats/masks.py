"""Masks and label images, as 3D Slicer and ITK-SNAP save them."""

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


def read_layers(
    path: Path, transform: nifti.Transform | None, spacing: Vector | None
) -> tuple[Image, list[Segment]]:
    """A segmentation as [x, y, z, layer] in its own world, and its segments or else its labels.

    A file without a frame takes `spacing`.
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
    layers = image.values.reshape(*image.values.shape[:3], -1)
    with concerning(path):
        if not (numbers := _labels_in(layers)):
            raise InputError("is empty; paint the region, and save it again")
    return Image(layers, image.affine), segments or [Segment("", 0, k) for k in numbers]


def read_segments(
    path: Path, wanted: Sequence[str], transform: nifti.Transform | None, spacing: Vector | None
) -> Image:
    """The union of the segments with these names or numbers. A lone one need not be named."""
    image, segments = read_layers(path, transform, spacing)
    with concerning(path):
        chosen = [_named(segments, name) for name in wanted] or [
            each for each in segments if not each.name or voxels_of(image.values, each).any()
        ]
        if not wanted and len(chosen) != 1:
            raise InputError(f"holds several regions; give segment as one of {_listed(chosen)}")
        inside = np.zeros(image.values.shape[:3], bool)
        for segment in chosen:
            if not (own := voxels_of(image.values, segment)).any():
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


def voxels_of(layers: NDArray[Any], segment: Segment) -> NDArray[np.bool_]:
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
