"""NRRD through SimpleITK, and the layers in which 3D Slicer keeps segments that overlap."""

import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError
from mcfmt.io.formats.images import itk
from mcfmt.scene.voxelise.resample import Image
from mcfmt.text import parsing

logger = logging.getLogger(__name__)


class Segment(NamedTuple):
    """The voxels of one layer that hold `value`."""

    name: str
    layer: int
    value: int


def files_of(path: Path) -> list[Path]:
    field = path.is_file() and re.search(r"(?ims)^data ?file: +(.*?) *$(.*)", _header(path))
    return [path, *itk.data_files(path.parent, field[1], field[2])] if field else [path]


def has_frame(path: Path) -> bool:
    return bool(re.search(r"(?im)^(space ?directions|spacings): .*\d", _header(path)))


def read(path: Path) -> Image:
    image, segments = read_layers(path)
    if image.values.ndim == 4 and image.values.shape[3] > 1 and segments:
        with itk.reading(path, "NRRD"):
            return Image(_merged(path, segments, image.values), image.affine)
    return image


def read_layers(path: Path) -> tuple[Image, list[Segment]]:
    """The image with any layers last, and the segments that 3D Slicer has listed in it."""
    header = _header(path)
    itk.require_files(path, files_of(path))
    with itk.reading(path, "NRRD"):
        reader = itk.open_header(path, "NrrdImageIO")
        itk.require_memory(reader, path)
        image, segments = itk.load(reader), list(_segments(reader))
    # ITK turns RAS into LPS, but takes every unit for mm.
    for field, text in re.findall(r"(?im)^(space ?units|units): (.*)", header):
        units = [unit for unit in re.findall(r'"(.*?)"', text) if unit]
        lengths = [itk.unit_length(path, field, unit) for unit in units[:3]]
        if len(lengths) == 3:
            image.affine[:3] *= np.reshape(lengths, (3, 1))
            break
    return image, segments


def _header(path: Path) -> str:
    """For the fields that SimpleITK does not pass on."""
    with parsing(path, "NRRD"), path.open(encoding="utf-8", errors="surrogateescape") as file:
        return "".join(itertools.takewhile(str.strip, file))


def _segments(reader: Any) -> Iterator[Segment]:
    for k in itertools.count():
        if not (name := itk.tag(reader, f"Segment{k}_Name", itk.tag(reader, f"Segment{k}_ID"))):
            return
        # Older files give each segment a layer of its own, and state neither.
        layer = int(itk.tag(reader, f"Segment{k}_Layer", str(k)))
        yield Segment(name, layer, int(itk.tag(reader, f"Segment{k}_LabelValue", "1")))


def _merged(path: Path, segments: list[Segment], layers: NDArray[Any]) -> NDArray[Any]:
    """One label a voxel. A later segment covers an earlier one, as in Slicer's own export."""
    names, labels = [each.name for each in segments], [each.value for each in segments]
    if len(set(labels)) < len(labels):
        labels = list(range(1, len(labels) + 1))
        logger.warning(
            "%s: its layers share label values, so its segments are numbered in their order: %s",
            path,
            ", ".join(f"{label} {name}" for label, name in zip(labels, names, strict=True)),
        )
    merged = np.zeros(layers.shape[:3], np.min_scalar_type(max(labels)))
    sizes: dict[int, int] = {}
    for label, (name, layer, value) in reversed([*zip(labels, segments, strict=True)]):
        inside = layers[..., layer] == value
        covering = merged[inside]
        # Organs are meant to cover the body, but not the body an organ.
        lost = np.isin(covering, [k for k, size in sizes.items() if size >= covering.size])
        if covering.size and lost.mean() > 0.5:
            raise InputError(
                f"{path}: later segments cover {lost.mean():.0%} of {name!r}; "
                "move it down the list of segments"
            )
        if lost.any():
            logger.warning("%s: later segments cover %.2g%% of %r", path, 100 * lost.mean(), name)
        merged[inside & (merged == 0)], sizes[label] = label, covering.size
    return merged
