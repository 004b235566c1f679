"""Camera frames, binned into square detectors through an orthographic view of the surface."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mcfmt.errors import InputError
from mcfmt.formats.tiff import read_frames
from mcfmt.scene.optodes import Detector, check_count
from mcfmt.scene.placement import distance_to_tissue
from mcfmt.scene.vectors import Floats, Vector, point
from mcfmt.scene.volume import Volume


@dataclass(frozen=True)
class View:
    """`right` and `down` are the unit vectors along which columns and rows count up."""

    centre: Vector
    right: Vector
    down: Vector
    pixel: float
    binning: int
    na: float

    def detectors(
        self, volume: Volume, frame: tuple[int, ...], prefix: str
    ) -> dict[tuple[int, int], Detector]:
        """By (row, column), for the bins whose centre and four corners all see the body."""
        right, down, side = np.array(self.right), np.array(self.down), self.pixel * self.binning
        axis, grid = point("direction", np.cross(right, down)), volume.grid
        # Rays start in front of the whole volume, wherever along the view `centre` lies.
        clear = np.linalg.norm(np.subtract(self.centre, grid.origin)) + sum(grid.shape) * grid.voxel
        corner = (
            self.centre
            - clear * np.array(axis)
            - self.pixel / 2 * (frame @ np.array([down, right]))
        )

        def surface(row: float, column: float) -> Vector | None:
            start = point("start", corner + side * (row * down + column * right))
            try:
                return point(
                    "hit", start + distance_to_tissue(volume, start, axis) * np.array(axis)
                )
            except InputError:
                return None

        rows, columns = (size // self.binning for size in frame)
        check_count(rows * columns)
        found = {}
        for row, column in np.ndindex(rows, columns):
            corners = itertools.product((row + 1e-3, row + 0.999), (column + 1e-3, column + 0.999))
            if (hit := surface(row + 0.5, column + 0.5)) and all(surface(*c) for c in corners):
                name = f"{prefix}r{row + 1}c{column + 1}"
                found[row, column] = Detector(hit, axis, side=side, na=self.na, name=name)
        if not found:
            raise InputError("no bin lies wholly on the body; check centre, right, down and pixel")
        return found

    def binned(self, frame: Floats) -> Floats:
        k = self.binning
        rows, columns = (size // k for size in frame.shape)
        return frame[: rows * k, : columns * k].reshape(rows, k, columns, k).sum(axis=(1, 3))


def read_counts(
    view: View, frames: np.ndarray, dark: Path | None, saturation: float | None
) -> Floats:
    """Counts above the dark in each [frame, row, column] of bins; infinite where one saturated."""
    background = 0.0
    if dark:
        background = read_frames(dark).mean(axis=0)
        if np.shape(background) != frames.shape[1:]:
            raise InputError(f"{dark}: its frames are not {frames.shape[1:]}; give the same size")
    if saturation is None:
        saturation = np.iinfo(frames.dtype).max if frames.dtype.kind in "ui" else np.inf
    return np.array(
        [
            view.binned(np.where(f >= saturation, np.inf, f.astype(float) - background))
            for f in frames
        ]
    )
