"""TIFF stacks: one file of many pages, a folder with a file a frame, or an OME series."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from mcfmt import memory
from mcfmt.errors import InputError
from mcfmt.io.formats.images import ome
from mcfmt.text import natural_order, parsing

logger = logging.getLogger(__name__)

ENDINGS = (".tif", ".tiff", ".btf", ".tf2", ".tf8")
# tifffile's letters. I and Q are pages of which the file says nothing more.
_SLICES, _FRAMES = "ZIQ", "ZIQT"
_CUT_SHORT = "invalid page offset|invalid offset to|corrupted tag list"
_AXES = {"C": "channels", "S": "colours", "T": "time points", "Z": "slices", "E": "wavelengths"}


def in_folder(path: Path) -> list[Path]:
    """Ordered by the numbers in their names, so 2 comes before 10."""
    found = [f for f in path.iterdir() if f.suffix.lower() in ENDINGS and f.name[0] != "."]
    return sorted(found, key=lambda file: natural_order(file.name))


def files_of(path: Path) -> list[Path]:
    """Every file that is read, as far as those that are here tell."""
    import tifffile

    files, joined = _named(path), []
    for file in files:
        if file.suffix.lower() in ENDINGS and file.is_file() and file not in joined:
            with reading(file), tifffile.TiffFile(file) as stack:
                joined += ome.description(file, stack)[1]
    return list(dict.fromkeys(files + joined))


def _named(path: Path) -> list[Path]:
    if not (files := in_folder(path) if path.is_dir() else [path]):
        raise InputError(f"{path}: holds no TIFF file; check the path")
    return files


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """tifffile only logs that a file is cut short, and goes on with the pages that it has."""
    thread, damage = threading.get_ident(), []

    def hold(record: logging.LogRecord) -> bool:
        if record.thread == thread and re.search(_CUT_SHORT, record.getMessage()):
            damage.append(record)
        return record.thread != thread

    (log := logging.getLogger("tifffile")).addFilter(hold)
    try:
        with parsing(file, "TIFF"):
            yield
    finally:
        log.removeFilter(hold)
    if damage:
        raise InputError(f"{file}: is damaged or cut short; copy or save it again")


def stacks(path: Path) -> Iterator[tuple[Path, Any, Any]]:
    """Each file, open, with its OME description. One file stands for all of its OME series."""
    import tifffile

    joined: set[Path] = set()
    for file in _named(path):
        if file in joined:
            continue
        with reading(file), tifffile.TiffFile(file) as stack:
            root, others = ome.description(file, stack)
        if missing := [other.name for other in others if not other.is_file()]:
            raise InputError(f"{file}: its OME series lacks {missing[0]}; put that beside it")
        joined.update(others)
        xml = ElementTree.tostring(root, "unicode") if others else None
        with reading(file), tifffile.TiffFile(file, omexml=xml) as stack:
            yield file, stack, root


def read_frames(path: Path) -> NDArray[Any]:
    """A camera's pictures, as [frame, row, column]."""
    return _read(path, _FRAMES)


def read_slices(path: Path) -> NDArray[Any]:
    """A volume, as [z, y, x]."""
    return _read(path, _SLICES)


def frame_shape(path: Path) -> tuple[int, ...]:
    for file, stack, _ in stacks(path):
        with reading(file):
            series = _pictures(stack)[0]
            shape = series.keyframe.imagelength, series.keyframe.imagewidth
        break
    return shape


def _pictures(stack: Any) -> list[Any]:
    """Its series, without thumbnails."""
    return [series for series in stack.series if not series.keyframe.is_reduced] or stack.series


def _read(path: Path, allowed: str) -> NDArray[Any]:
    frames: list[NDArray[Any]] = []
    count = len(_named(path))
    for file, stack, root in stacks(path):
        with reading(file):
            pictures = _pictures(stack)
            is_joined = any(series.is_multifile for series in pictures)
            size = sum(series.nbytes for series in pictures) * (1 if is_joined else count)
            memory.require(4 * size, str(path), "crop or bin the frames")
            if allowed == _SLICES and root is not None and pictures[1:] and pictures[0].ndim > 2:
                raise InputError(f"{file}: holds {len(pictures)} images; save the one by itself")
            for series in pictures:
                frames += list(_planes(file, series, allowed))
            # A single frame that was split off may still bear its stack's description.
            promised = (stack.imagej_metadata or {}).get("images", 0)
            if allowed == _SLICES and file == path and len(frames) < promised:
                raise InputError(f"{file}: is cut short of its {promised} slices; save it again")
        if len(shapes := {frame.shape for frame in frames}) > 1:
            raise InputError(f"{file}: frames are of sizes {sorted(shapes)}; give one size")
    return np.array(frames)


def _planes(file: Path, series: Any, allowed: str) -> NDArray[Any]:
    sizes = zip(series.axes, series.shape, strict=True)
    others = [(axis, size) for axis, size in sizes if axis not in "YX" and size > 1]
    if allowed == _FRAMES and series.kind == "shaped" and series.axes == "SYX":
        # So tifffile stores any array of three or four frames, unless it is told otherwise.
        logger.warning("%s: its %d colour planes are taken as frames", file, series.shape[0])
    elif others[1:] or any(axis not in allowed for axis, _ in others):
        held = " × ".join(f"{size} {_AXES.get(axis, 'pages')}" for axis, size in others)
        wanted = "slices along z" if allowed == _SLICES else "slices or time points"
        raise InputError(
            f"{file}: holds {held}; save one grey channel, with its pages marked as {wanted}"
        )
    if series.kind == "ome" and any(page is None for page in series):
        raise InputError(f"{file}: lacks planes that its OME metadata promise; save it again")
    values = np.moveaxis(series.asarray(), [*map(series.axes.index, "YX")], (-2, -1))
    return values.reshape(-1, *values.shape[-2:])
