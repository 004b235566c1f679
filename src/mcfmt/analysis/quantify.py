"""Numbers read off an image: each target's yield and place, and how linear the yields are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats


def centroid(grid: Grid, weights: Floats | Mask) -> Floats:
    """In mm; NaN where there is no weight."""
    if not weights.any():
        return np.full(3, np.nan)
    return np.array([(axis * weights).sum() for axis in grid.centres()]) / weights.sum()


def half_maximum_centroid(grid: Grid, image: Floats, tissue: Floats, within: Mask) -> Floats:
    """The centre of the yield in those voxels `within` that reach half of the peak there."""
    bright = within & (image >= image[within].max(initial=0) / 2)
    return centroid(grid, image * tissue * bright)


@dataclass(frozen=True)
class LinearFit:
    """concentration ≈ slope · yield + intercept, so `sse` is in concentration squared."""

    slope: float
    intercept: float
    sse: float
    r2: float


def linear_fit(yields: ArrayLike, concentrations: ArrayLike) -> LinearFit:
    """All NaN unless there are three points, and they differ."""
    x, y = np.asarray(yields, float), np.asarray(concentrations, float)
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return LinearFit(*[np.nan] * 4)
    dx, dy = x - x.mean(), y - y.mean()
    slope = float(dx @ dy / (dx @ dx))
    sse = float(np.sum((dy - slope * dx) ** 2))
    return LinearFit(slope, float(y.mean() - slope * x.mean()), sse, 1 - sse / float(dy @ dy))
