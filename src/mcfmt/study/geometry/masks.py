"""A mask's file as voxels of the body, or the reason why it does not lie there."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mcfmt.errors import InputError, concerning
from mcfmt.io.formats.masks import has_frame, read_segments
from mcfmt.io.formats.volumes import NIFTI, World, is_kind, world_of
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats, show
from mcfmt.scene.volume import Labels
from mcfmt.scene.voxelise.masks import VoxelMask, cropped, resampled, volume_of
from mcfmt.scene.voxelise.resample import Image
from mcfmt.study.schema.amounts import Place
from mcfmt.study.schema.anatomy import ImageFile

_TURN = np.diag([-1.0, -1, 1, 1])  # between LPS and RAS
# Shares of a mask that lie in the body. A margin around a tumour in the skin leaves about half.
_TOO_LITTLE, _NEARLY_ALL = 0.25, 0.9


@dataclass(frozen=True)
class Canvas:
    """The body on which masks are laid. `source` returns the image that it was made from."""

    labels: Labels
    grid: Grid
    world: World | None
    source: Callable[[], Image]
    keys: ImageFile | None = None


def read_mask(place: Place, folder: Path, body: Canvas) -> VoxelMask:
    assert place.file
    path, keys = folder / place.file, body.keys
    if not has_frame(path):
        return _laid(path, [_on_the_source(path, place, body)], body)
    if keys and keys.scale != 1 and place.scale is None:
        raise InputError(
            f"{path}: the anatomy's header is scaled by {keys.scale:g}; give the mask that scale "
            "if it was drawn on that file, or a scale of 1 if its own header is in true mm"
        )
    inherited = keys.transform if keys and is_kind(path, NIFTI) else None
    mask = read_segments(path, place.segment or (), place.transform or inherited, None)
    mask.affine[:3] *= place.scale or 1
    turned = Image(mask.values, _TURN @ mask.affine)
    if body.world is None and world_of(path) == "LPS":
        # It may hold the study's own numbers, or have been drawn on our NIfTI, which is RAS.
        return _laid(path, [mask, turned], body)
    mask = mask if body.world in (None, world_of(path)) else turned
    _require_header(path, mask, body)
    return _laid(path, [mask], body)


def _on_the_source(path: Path, place: Place, body: Canvas) -> Image:
    """A file without a frame lies voxel for voxel on an anatomy that has none either."""
    cure = "save it as NIfTI or NRRD, with the header of the image on which it was drawn"
    if body.world:
        raise InputError(f"{path}: does not say where it lies; {cure}")
    source = body.source()
    dx, dy, dz = source.spacing
    values = read_segments(path, place.segment or (), None, (dx, dy, dz)).values
    if values.shape != source.values.shape:
        raise InputError(
            f"{path}: does not say where it lies, and has {_size(values)} voxels where the anatomy "
            f"has {_size(source.values)}; {cure}"
        )
    return Image(values, source.affine)


def _require_header(path: Path, mask: Image, body: Canvas) -> None:
    """A script that saves an array without its header leaves the first voxel at zero."""
    if mask.affine[:3, 3].any() or (source := body.source()).values.shape != mask.values.shape:
        return
    if np.abs(mask.bounds - source.bounds).max() > source.spacing.max():
        raise InputError(
            f"{path}: has the anatomy's {_size(mask.values)} voxels, but starts at zero and so "
            "lies elsewhere; save it with the anatomy's header"
        )


def _laid(path: Path, readings: list[Image], body: Canvas) -> VoxelMask:
    """The one reading of a mask that lies in the body."""
    found = [_in_body(cropped(mask), body) for mask in readings]
    fitting = [voxels for voxels, share in found if voxels and share >= _TOO_LITTLE]
    with concerning(path):
        if not fitting:
            raise _misplaced(cropped(readings[0]), found[0][1], body)
        if not np.array_equal(fitting[0].on(body.grid), fitting[-1].on(body.grid)):
            raise InputError(
                "is in LPS, and the anatomy does not say which way x and y point; save the mask "
                "as NIfTI, whose coordinates are taken as the study's"
            )
    return fitting[0]


def _in_body(mask: Image, body: Canvas) -> tuple[VoxelMask | None, float]:
    """The mask's voxels, and the share of it that lies in the body."""
    if not (voxels := resampled(mask, body.grid)):
        return None, 0.0
    inside = np.count_nonzero(voxels.on(body.grid) & (body.labels > 0))
    whole = max(volume_of(mask) / body.grid.voxel**3, float(voxels.values.sum()))
    # One that takes in the body may take in any amount of air.
    return voxels, float(inside) / min(whole, float(np.count_nonzero(body.labels)))


def _misplaced(mask: Image, share: float, body: Canvas) -> InputError:
    cure = "draw it on the anatomy's image, or register it to that and save it again"
    if _in_body(Image(mask.values, _TURN @ mask.affine), body)[1] > _NEARLY_ALL:
        cure = f"with x and y negated it lies inside, so LPS may have been taken for RAS; {cure}"
    whole = cropped(Image(body.labels, body.grid.affine()))
    return InputError(
        f"{1 - share:.0%} of it lies outside the body: it spans {_span(mask.bounds)}, and the "
        f"body {_span(whole.bounds)}; {cure}"
    )


def _span(bounds: Floats) -> str:
    return " to ".join(show(corner.round(1) + 0.0) for corner in bounds) + " mm"


def _size(values: np.ndarray) -> str:
    return " × ".join(map(str, values.shape))
