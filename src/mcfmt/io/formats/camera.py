"""Camera frames as counts in each bin."""

from pathlib import Path

import numpy as np

from mcfmt.errors import InputError
from mcfmt.io.formats.images.tiff import read_frames
from mcfmt.scene.camera import View
from mcfmt.scene.vectors import Floats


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
