"""TIFF stacks: one file of many pages, or a folder with a file a frame."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcfmt import memory
from mcfmt.errors import InputError
from mcfmt.formats.text import natural_order, parsing
from mcfmt.scene.vectors import Vector

ENDINGS = (".tif", ".tiff")
_MM = {"mm": 1, "cm": 10, "um": 1e-3, "micron": 1e-3, "µm": 1e-3, "\\u00B5m": 1e-3}


def files_of(path: Path) -> list[Path]:
    """A folder's files are ordered by the numbers in their names, so 2 comes before 10."""
    if not path.is_dir():
        return [path]
    found = [f for f in path.iterdir() if f.suffix.lower() in ENDINGS and f.name[0] != "."]
    if not found:
        raise InputError(f"{path}: holds no TIFF file; check the path")
    return sorted(found, key=lambda file: natural_order(file.name))


def read_frames(path: Path) -> NDArray[Any]:
    """As [frame, row, column]."""
    import tifffile

    frames: list[NDArray[Any]] = []
    for file in (files := files_of(path)):
        with parsing(file, "TIFF"), tifffile.TiffFile(file) as stack:
            size = sum(series.nbytes for series in stack.series)
            memory.require(4 * size * len(files), str(path), "crop or bin the frames")
            for series in stack.series:
                if series.axes.endswith("S") or series.ndim > 3:
                    raise InputError(
                        f"{file}: has colours or a fourth axis; save plain grey frames"
                    )
                frames += list(series.asarray().reshape(-1, *series.shape[-2:]))
        if len(shapes := {frame.shape for frame in frames}) > 1:
            raise InputError(f"{file}: frames are of sizes {sorted(shapes)}; give one size")
    return np.array(frames)


def spacing(path: Path) -> Vector | None:
    """The voxel's sides in mm, where ImageJ has recorded them."""
    import tifffile

    file = files_of(path)[0]
    with parsing(file, "TIFF"), tifffile.TiffFile(file) as stack:
        facts = stack.imagej_metadata or {}
        if (unit := _MM.get(facts.get("unit", ""))) is None or path.is_dir():
            return None
        across, down = stack.pages.first.resolution
        y, z = (_MM.get(facts.get(key, ""), unit) for key in ("yunit", "zunit"))
        return unit / across, y / down, z * facts.get("spacing", 1)


def frame_shape(path: Path) -> tuple[int, ...]:
    import tifffile

    file = files_of(path)[0]
    with parsing(file, "TIFF"), tifffile.TiffFile(file) as stack:
        return stack.pages.first.imagelength, stack.pages.first.imagewidth
